"""Runs a program, and passes on each line that it prints on stdout or stderr.

A program runs in one of two ways. `run_detached` is for a program that may hang, such as a wheel
under test. `run_attached` is for a build, which may take any time and may prompt the user.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from wheelkit.host import stopping

# It is called on another thread, with each line and its line ending.
OnLine = Callable[[str], None]

_LONGEST_LINE = 1 << 16
_SECONDS_TO_DUMP_STACKS = 3
# On Windows, Ctrl-C does not interrupt a wait, so a long wait is made of short ones.
_SECONDS_PER_WAIT = 0.02


class Ending(NamedTuple):
    # It is negative if a signal ended the program.
    status: int
    timed_out: bool


def run_detached(
    command: Sequence[str],
    on_line: OnLine,
    *,
    variables: Mapping[str, str],
    folder: Path | None,
    timeout: float,
    ask_for_stacks: bool = False,
) -> Ending:
    """Run a program with a time limit, and then kill every process that it left behind.

    With `ask_for_stacks`, a program that runs out of time is first sent SIGUSR2.
    Raises OSError if the program cannot start.
    """
    output = _OutputPipe(on_line)
    try:
        with _start(command, output, variables, folder, is_detached=True) as process:
            try:
                return _wait_with_limit(process, output, timeout, ask_for_stacks)
            finally:
                stopping.kill_group(process)
    finally:
        # A daemon, such as Wine's server, may keep the pipe open for ever.
        output.finish_now()


def run_attached(
    command: Sequence[str], on_line: OnLine, *, variables: Mapping[str, str], folder: Path | None
) -> int:
    """Run a program in wheelkit's own terminal session, and return its exit status.

    The processes that it started are stopped only if wheelkit is interrupted or `on_line` raises.
    Raises OSError if the program cannot start.
    """
    output = _OutputPipe(on_line)
    try:
        process = _start(command, output, variables, folder, is_detached=False)
    finally:
        output.close_own_end()
    try:
        with stopping.stopped_on_failure(process):
            while not output.wait_for_end(_SECONDS_PER_WAIT):
                output.raise_if_failed()
            output.raise_if_failed()
            return _wait(process, output, timeout=float("inf"))
    finally:
        # The pipe closes when the last child has gone, and then none can write a scratch file.
        output.wait_for_end(stopping.SECONDS_TO_END)


def capture(
    command: Sequence[str], *, variables: Mapping[str, str], folder: Path | None, timeout: float
) -> tuple[bool, str]:
    """Run a helper program. Return whether it succeeded, and its output or why it did not start."""
    lines: list[str] = []
    try:
        ending = run_detached(
            command, lines.append, variables=variables, folder=folder, timeout=timeout
        )
    except OSError as error:
        return False, error.strerror or str(error)
    if ending.timed_out:
        lines.append(f"It did not end within {timeout:g} seconds.")
    return ending.status == 0, "".join(lines).strip()


def last_line(output: str) -> str:
    """Return the last line of a program's output, in a form that can end a sentence."""
    line = output.rpartition("\n")[2]
    return line.strip().rstrip(".") or "it printed nothing"


class _OutputPipe:
    """A pipe for a program's output, and a thread that passes each of its lines to `on_line`."""

    def __init__(self, on_line: OnLine) -> None:
        self._on_line = on_line
        self._read_end, self.write_end = os.pipe()
        self._end_mark = f"{os.urandom(16).hex()}\n".encode()
        self._failure: BaseException | None = None
        # Before Python 3.13, a `join` that a signal has interrupted would not wait a second time.
        self._has_ended = threading.Event()
        threading.Thread(target=self._read_to_end, daemon=True).start()

    def close_own_end(self) -> None:
        """Let the pipe end as soon as every program that writes to it has gone."""
        os.close(self.write_end)

    def wait_for_end(self, seconds: float) -> bool:
        """Wait until every line has been passed on, and return whether that happened in time."""
        return self._has_ended.wait(seconds)

    def finish_now(self) -> None:
        """Pass on what has been written so far, without waiting for the writers to exit."""
        os.write(self.write_end, b"\n" + self._end_mark)
        self.close_own_end()
        self._has_ended.wait()
        self.raise_if_failed()

    def raise_if_failed(self) -> None:
        """Raise, on the caller's thread, whatever `on_line` raised on the reader's."""
        if self._failure is not None:
            raise self._failure

    def _read_to_end(self) -> None:
        try:
            self._read()
        finally:
            self._has_ended.set()

    def _read(self) -> None:
        with os.fdopen(self._read_end, "rb") as pipe:
            while line := pipe.readline(_LONGEST_LINE):
                if line.endswith(self._end_mark):
                    return
                # After a failure the pipe is still emptied, or else its writers would block.
                if self._failure is None:
                    self._pass_on(line)

    def _pass_on(self, line: bytes) -> None:
        try:
            self._on_line(line.decode(errors="replace").replace("\r\n", "\n"))
        except BaseException as error:
            self._failure = error


def _start(
    command: Sequence[str],
    output: _OutputPipe,
    variables: Mapping[str, str],
    folder: Path | None,
    is_detached: bool,
) -> subprocess.Popen[bytes]:
    # The program gets no input. Python under Wine needs a pipe for that, not the null device.
    process = subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=output.write_end,
        stderr=output.write_end,
        env=variables,
        cwd=folder,
        start_new_session=is_detached,
        creationflags=0 if is_detached else stopping.CREATION_FLAGS,
    )
    assert process.stdin is not None
    process.stdin.close()
    return process


def _wait(process: subprocess.Popen[bytes], output: _OutputPipe, timeout: float) -> int:
    """Return the program's exit status, or raise TimeoutExpired."""
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        output.raise_if_failed()
        with suppress(subprocess.TimeoutExpired):
            return process.wait(_SECONDS_PER_WAIT)
    return process.wait(0)


def _wait_with_limit(
    process: subprocess.Popen[bytes], output: _OutputPipe, timeout: float, ask_for_stacks: bool
) -> Ending:
    with suppress(subprocess.TimeoutExpired):
        return Ending(_wait(process, output, timeout), timed_out=False)
    if sys.platform != "win32" and ask_for_stacks:
        process.send_signal(signal.SIGUSR2)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_SECONDS_TO_DUMP_STACKS)
    return Ending(1, timed_out=True)
