"""Edits to a file as a list of replaced ranges, so that a writer knows what did not change."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

_CHUNK = 1 << 20


@dataclass(frozen=True)
class Splice:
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


def spliced_chunks(original: Path, splices: Iterable[Splice]) -> Iterator[bytes]:
    """Stream the edited file. `splices` must be in order."""
    with original.open("rb") as file:
        for splice in splices:
            while (remaining := splice.offset - file.tell()) > 0:
                chunk = file.read(min(remaining, _CHUNK))
                if not chunk:
                    raise ValueError(f"an edit at offset {splice.offset:#x} is past the end")
                yield chunk
            yield splice.data
            file.seek(splice.offset + splice.length)
        while chunk := file.read(_CHUNK):
            yield chunk
