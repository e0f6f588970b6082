"""Tells whether a file is still what it was."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple


class Stamp(NamedTuple):
    path: Path
    size: int
    # A copy may keep the size and the time of modification, but not the inode and its own time.
    identity: tuple[int, int, int]

    @classmethod
    def of(cls, path: Path) -> Stamp:
        status = path.stat()
        return cls(path, status.st_size, (status.st_ino, status.st_mtime_ns, status.st_ctime_ns))

    def require_unchanged(self) -> None:
        if self != Stamp.of(self.path):
            raise OSError("it changed while it was being read")
