"""Runs the programs of a build, and collects what they print."""

import os
import queue
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import IO

from wheelkit.backend.stopping import CREATION_FLAGS, stopped_on_failure
from wheelkit.core.errors import BuildError

# Takes each line of the backend's output as it arrives.
Log = Callable[[str], None]
_SECONDS_TO_END = 2.0


class Output:
    def __init__(self, log: Log | None) -> None:
        self._log = log
        self._lines: list[str] = []

    def run(
        self,
        cmd: Sequence[str],
        cwd: str | None = None,
        extra_environ: Mapping[str, str] | None = None,
    ) -> None:
        process = subprocess.Popen(
            cmd,
            cwd=cwd,
            env={**os.environ, "PYTHONUNBUFFERED": "1", **(extra_environ or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            creationflags=CREATION_FLAGS,
        )
        # On Windows, no signal interrupts the read of a pipe or a wait without a limit.
        lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        reader = threading.Thread(target=_read, args=(process.stdout, lines), daemon=True)
        try:
            with stopped_on_failure(process):
                reader.start()
                while reader.is_alive() or not lines.empty() or process.poll() is None:
                    with suppress(queue.Empty):
                        self.add(lines.get(timeout=0.02))
        finally:
            # The pipe closes when the last child has gone, and then none can write a scratch file.
            if reader.is_alive():
                reader.join(_SECONDS_TO_END)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, cmd)

    def add(self, text: str | bytes | None) -> None:
        decoded = text.decode(errors="replace") if isinstance(text, bytes) else text or ""
        for line in decoded.splitlines():
            (self._log or self._lines.append)(line)

    def failure(self, message: str) -> BuildError:
        error = BuildError(message, "The build's output says why.")
        error.output = "\n".join(self._lines)
        return error


def _read(pipe: IO[bytes], lines: queue.SimpleQueue[bytes]) -> None:
    with pipe:
        for line in pipe:
            lines.put(line)
