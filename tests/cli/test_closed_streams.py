"""A caller may close the program's output streams, as `>&-` does."""

import sys

import pytest

from tests.execution.running import pure_wheel
from tests.support.processes import run
from tests.support.targets import LINUX


@pytest.mark.on_host(LINUX)
@pytest.mark.parametrize("closing", [">&-", "2>&-", ">&- 2>&-"])
def test_a_repair_needs_neither_stream(tmp_path, closing):
    wheel = pure_wheel(tmp_path / "dist")
    command = [sys.executable, "-m", "wheelkit", "repair", wheel]

    run(["sh", "-c", f'"$@" {closing}', "sh", *command], cwd=tmp_path).succeeded()

    assert (tmp_path / "wheelhouse" / wheel.name).is_file()
