"""Fixtures for `check --run`."""

import pytest

from tests.support.cache import CACHE


@pytest.fixture(autouse=True)
def isolation(monkeypatch: pytest.MonkeyPatch, tmp_path_factory: pytest.TempPathFactory) -> None:
    """An empty folder has no pyproject.toml to configure wheelkit."""
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))
    monkeypatch.setenv("WINEPREFIX", str(CACHE / "wine"))
