"""Progress bars appear for long work on a terminal, and nowhere else."""

import json
import os
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.support import fakes
from tests.support.cli import wheelkit
from tests.support.targets import HOST
from tests.support.wheels import build_wheel


@pytest.fixture(scope="module")
def large_wheel(tmp_path_factory):
    padded = fakes.cublas_caller(HOST).read_bytes() + os.urandom(17 << 20)
    return build_wheel(tmp_path_factory.mktemp("large"), HOST, {fakes.module_path(HOST): padded})


def test_no_bar_reaches_a_pipe(large_wheel, tmp_path):
    assert wheelkit("repair", large_wheel, "-w", tmp_path).succeeded().stderr == ""


if sys.platform != "win32":

    def test_bars_go_to_a_terminal_and_leave_stdout_alone(large_wheel, tmp_path):
        screen, terminal = os.openpty()
        command = [sys.executable, "-m", "wheelkit", "repair", large_wheel, "--format", "json"]
        variables = {**os.environ, "TERM": "xterm"}
        with subprocess.Popen(
            command, cwd=tmp_path, env=variables, stdout=subprocess.PIPE, stderr=terminal
        ) as process:
            os.close(terminal)
            shown = b""
            # Linux reports the end of a terminal as an error.
            with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as file:
                while chunk := file.read(4096):
                    shown += chunk
            assert json.load(process.stdout)["ok"]

        assert b"Reading" in shown
        assert b"Writing" in shown
        hide_cursor, show_cursor = b"\x1b[?25l", b"\x1b[?25h"
        assert shown.rindex(show_cursor) > shown.rindex(hide_cursor)
