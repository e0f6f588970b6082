"""A command that neither runs nor builds a wheel does not load what only those need."""

import sys

from tests.support.processes import run

SLOW = {"build", "importlib.metadata", "installer", "packaging.markers", "psutil", "resolvelib"}


def test_importing_the_commands_loads_no_slow_package():
    code = "import sys, wheelkit.commands.build, wheelkit.commands.repair; print(*sys.modules)"

    loaded = run([sys.executable, "-c", code]).stdout.split()

    assert "wheelkit.execution.run" in loaded
    assert SLOW.isdisjoint(loaded)
