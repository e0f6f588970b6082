import pytest

from tests.platforms.macos.mac import Mac


@pytest.fixture
def mac(wheels, tmp_path, monkeypatch) -> Mac:
    for name in ("MACOSX_DEPLOYMENT_TARGET", "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH"):
        monkeypatch.delenv(name, raising=False)
    return Mac(wheels, tmp_path)
