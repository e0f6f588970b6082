"""Edits to a file as a list of replaced ranges, so that a writer knows what did not change."""

from __future__ import annotations

import io
from bisect import bisect_right
from collections.abc import Iterable
from typing import Any, BinaryIO, NamedTuple


class Splice(NamedTuple):
    """Replace `length` bytes at `offset` of the original file with `data`."""

    offset: int
    length: int
    data: bytes

    @classmethod
    def overwrite(cls, offset: int, data: bytes) -> Splice:
        return cls(offset, len(data), data)

    @classmethod
    def insert(cls, offset: int, data: bytes) -> Splice:
        return cls(offset, 0, data)


def in_order(splices: Iterable[Splice], file_size: int) -> tuple[Splice, ...]:
    """Sort splices by offset. Raises ValueError if two overlap or one passes the end."""
    ordered = tuple(sorted(splices, key=lambda splice: (splice.offset, splice.length)))
    position = 0
    for splice in ordered:
        if splice.offset < position:
            raise ValueError(f"two edits overlap at offset {splice.offset:#x}")
        position = splice.offset + splice.length
    if position > file_size:
        raise ValueError(f"an edit ends at offset {position:#x}, past the end of the file")
    return ordered


class SplicedFile(io.RawIOBase):
    """The edited file, for reading, without writing it out. `splices` must be in order."""

    def __init__(self, original: BinaryIO, splices: Iterable[Splice]) -> None:
        self._original = original
        self._position = 0
        # Each piece is new bytes or an offset in the original; `_starts` ends with the size.
        self._pieces: list[bytes | int] = []
        self._starts = [0]
        copied = 0
        # An empty splice at the end brings in the rest of the original.
        original_size = original.seek(0, io.SEEK_END)
        for splice in [*splices, Splice.insert(original_size, b"")]:
            self._pieces += [copied, splice.data]
            self._starts.append(self._starts[-1] + splice.offset - copied)
            self._starts.append(self._starts[-1] + len(splice.data))
            copied = splice.offset + splice.length

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._starts[-1])[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        number = bisect_right(self._starts, self._position) - 1
        if not 0 <= number < len(self._pieces):
            return 0
        piece = self._pieces[number]
        skip = self._position - self._starts[number]
        size = min(len(buffer), self._starts[number + 1] - self._position)
        if isinstance(piece, int):
            self._original.seek(piece + skip)
            buffer[:size] = self._original.read(size)
        else:
            buffer[:size] = piece[skip : skip + size]
        self._position += size
        return size
