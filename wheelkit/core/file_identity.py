"""Tells whether a file has changed since it was first looked at."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple


class Stamp(NamedTuple):
    path: Path
    size: int
    # The inode, mtime and ctime. A file put in its place may have the same size and mtime, but not
    # the same inode and ctime.
    identity: tuple[int, int, int]

    @classmethod
    def of(cls, path: Path) -> Stamp:
        status = path.stat()
        return cls(path, status.st_size, (status.st_ino, status.st_mtime_ns, status.st_ctime_ns))

    def require_unchanged(self) -> None:
        if self != Stamp.of(self.path):
            raise OSError("it changed while it was being read")
