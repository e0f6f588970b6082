"""Fixtures for every test folder."""

import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support.interpreters import Python, python_for  # noqa: E402
from tests.support.targets import HOST, PYTHON_TARGETS, Target  # noqa: E402


@pytest.fixture(scope="module", params=PYTHON_TARGETS, ids=str)
def target(request: pytest.FixtureRequest) -> Target:
    """Each platform whose CPython this host can run. `only_on` narrows it."""
    return request.param


@pytest.fixture(scope="module")
def python(target: Target) -> Python:
    return python_for(target)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "only_on(*targets): applies to these values of the `target` fixture alone"
    )
    config.addinivalue_line("markers", "on_host(*targets): needs the tools of one of these hosts")


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Drop the cases that do not exist, such as fork on Windows, so a skip always means trouble."""

    def applies(item: pytest.Item) -> bool:
        if any(HOST not in mark.args for mark in item.iter_markers("on_host")):
            return False
        marks = item.iter_markers("only_on")
        return all(item.callspec.params["target"] in mark.args for mark in marks)

    items[:] = filter(applies, items)
