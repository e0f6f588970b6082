"""The input file, read by position from any thread."""

import os
import stat
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from wheelkit.archive.problems import ProblemKind, archive_error
from wheelkit.core.errors import BadWheelError


class Source:
    """An open archive file, from which any thread can read ranges of bytes.

    One handle serves the whole run, so replacing the file meanwhile cannot mix two wheels.
    """

    def __init__(self, path: Path) -> None:
        try:
            # Opening a named pipe would wait for a writer.
            if not stat.S_ISREG(path.stat().st_mode):
                raise OSError("it is not a regular file")
            self._file = path.open("rb")
        except OSError as error:
            raise BadWheelError(
                f"Cannot open {path}: {error.strerror or error}.", "Pass the path of a .whl file."
            ) from error
        self.path = path
        self._opened = os.fstat(self._file.fileno())
        self._lock = threading.Lock()
        self.size = self._opened.st_size

    def close(self) -> None:
        self._file.close()

    def read(self, offset: int, length: int) -> bytes:
        data = b""
        if 0 <= offset <= self.size - length:
            try:
                data = self._read_at(offset, length)
            except OSError as error:
                raise archive_error(
                    ProblemKind.UNREADABLE, f"Reading failed: {error.strerror or error}."
                ) from error
        if len(data) != length:
            raise archive_error(
                ProblemKind.UNREADABLE, f"The archive is cut short: offset {offset} is outside it."
            )
        return data

    def _read_at(self, offset: int, length: int) -> bytes:
        if sys.platform != "win32":
            return os.pread(self._file.fileno(), length, offset)
        # Windows has no pread, so threads take turns at moving the file's position.
        with self._lock:
            self._file.seek(offset)
            return self._file.read(length)

    def chunks(self, offset: int, length: int, step: int) -> Iterator[bytes]:
        end = offset + length
        for start in range(offset, end, step):
            yield self.read(start, min(step, end - start))

    def is_at(self, path: Path) -> bool:
        """Whether `path` is this file, under any name or link."""
        return path.exists() and os.path.samestat(self._opened, path.stat())

    def check_unchanged(self) -> None:
        now = os.fstat(self._file.fileno())
        if (now.st_size, now.st_mtime_ns) != (self.size, self._opened.st_mtime_ns):
            raise archive_error(ProblemKind.UNREADABLE, "The file changed while it was being read.")


class Excerpt(NamedTuple):
    """A range of an input file, which is read only when it is copied to the output."""

    source: Source
    offset: int
    length: int
