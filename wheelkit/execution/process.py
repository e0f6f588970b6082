"""Runs a program with a time limit, and leaves none of its processes behind."""

import os
import signal
import subprocess
import sys
import threading
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_LONGEST_LINE = 1 << 16
_SECONDS_TO_DUMP_STACKS = 3


class Ending(NamedTuple):
    # Negative for a signal.
    status: int
    timed_out: bool


def run_process(
    command: Sequence[str],
    on_line: Callable[[str], None],
    *,
    variables: Mapping[str, str],
    folder: Path | None,
    timeout: float,
    ask_for_stacks: bool = False,
) -> Ending:
    """`on_line` gets both output streams, on another thread. Raises OSError if it cannot start."""
    read_end, write_end = os.pipe()
    # A daemon, such as Wine's server, may hold the pipe open, so the end is marked in it.
    last_line = f"{uuid.uuid4()}\n".encode()

    def read() -> None:
        with os.fdopen(read_end, "rb") as pipe:
            while not (line := pipe.readline(_LONGEST_LINE)).endswith(last_line) and line:
                on_line(line.decode(errors="replace").replace("\r\n", "\n"))

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    try:
        # Python under Wine needs pipes on all three handles.
        with subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=write_end,
            stderr=write_end,
            env=variables,
            cwd=folder,
            start_new_session=True,
        ) as process:
            try:
                return _wait(process, timeout, ask_for_stacks)
            finally:
                _kill(process)
    finally:
        os.write(write_end, b"\n" + last_line)
        os.close(write_end)
        reader.join()


def capture(
    command: Sequence[str], *, variables: Mapping[str, str], folder: Path | None, timeout: float
) -> tuple[bool, str]:
    """Whether a helper program succeeded, and what it or the system said."""
    lines: list[str] = []
    try:
        end = run_process(
            command, lines.append, variables=variables, folder=folder, timeout=timeout
        )
    except OSError as error:
        return False, error.strerror or str(error)
    if end.timed_out:
        lines.append(f"It did not end within {timeout:g} seconds.")
    return end.status == 0, "".join(lines).strip()


def last_line(output: str) -> str:
    return output.rpartition("\n")[2].strip().rstrip(".") or "it printed nothing"


def _wait(process: subprocess.Popen[bytes], timeout: float, ask_for_stacks: bool) -> Ending:
    assert process.stdin is not None
    process.stdin.close()
    with suppress(subprocess.TimeoutExpired):
        return Ending(process.wait(timeout), timed_out=False)
    if sys.platform != "win32" and ask_for_stacks:
        process.send_signal(signal.SIGUSR2)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_SECONDS_TO_DUMP_STACKS)
    return Ending(1, timed_out=True)


def _kill(process: subprocess.Popen[bytes]) -> None:
    """On Windows, the jobs of the venv launcher and of the child take the descendants along."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
