"""A program's processes do not outlive the reason for running it."""

import os
import sys

import psutil
import pytest

from wheelkit.host.processes import run_attached, run_detached

# It starts a process, prints that one's id, and waits for it.
PARENT = """
import subprocess, sys
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
print(child.pid, flush=True)
child.wait()
"""
COMMAND = [sys.executable, "-c", PARENT]


def is_gone(pid: int) -> bool:
    try:
        psutil.Process(pid).wait(5)
    except psutil.NoSuchProcess:
        return True
    except psutil.TimeoutExpired:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize(
    ("run", "options"), [(run_attached, {}), (run_detached, {"timeout": 60})], ids=["build", "run"]
)
def test_a_failure_to_pass_output_on_is_raised_and_stops_every_process(run, options):
    lines = []

    def closed_terminal(line: str) -> None:
        lines.append(line)
        raise BrokenPipeError

    with pytest.raises(BrokenPipeError):
        run(COMMAND, closed_terminal, variables=os.environ, folder=None, **options)

    (line,) = lines
    assert is_gone(int(line))
