import pytest

pytest.register_assert_rewrite("tests.check.rig")

from tests.check.rig import Wheels  # noqa: E402


@pytest.fixture
def wheels(tmp_path, monkeypatch) -> Wheels:
    """It also leaves the repository, whose pyproject.toml would configure the check."""
    monkeypatch.chdir(tmp_path)
    return Wheels(tmp_path)
