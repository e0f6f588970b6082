"""The journal: a file with one JSON event on each line, which wheelkit reads afterwards.

Nothing is buffered, since the process may die at any moment.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from types import FrameType

# These go to stderr, to be in order with the lazy calls that the hook (the native code that loads a
# repaired wheel's lazy libraries) prints there.
IMPORT_BEGINS = "wheelkit: import begins\n"
IMPORT_ENDS = "wheelkit: import ends\n"
_OWN_FOLDER = os.path.dirname(__file__)


class Journal:
    def __init__(self, path: str) -> None:
        self._file = open(path, "ab", buffering=0)  # noqa: SIM115
        self._stderr = os.dup(2)
        self._process = os.getpid()

    def write(self, event: str, **details: object) -> None:
        self._send(self._file.fileno(), json.dumps({"event": event, **details}) + "\n")

    def mark(self, line: str) -> None:
        """Write a line to the original stderr, even if the wheel has redirected that."""
        self._send(self._stderr, line)

    def _send(self, descriptor: int, text: str) -> None:
        # A process that the wheel forks inherits this journal, but its events do not count.
        if os.getpid() == self._process:
            os.write(descriptor, text.encode())


def describe_frames(frames: Iterable[tuple[FrameType, int]]) -> list[tuple[str, int, str]]:
    """Return each frame's file, line and function, leaving out this package and frozen modules."""
    return [
        (frame.f_code.co_filename, line or 0, frame.f_code.co_name)
        for frame, line in frames
        if not frame.f_code.co_filename.startswith((_OWN_FOLDER, "<frozen "))
    ]
