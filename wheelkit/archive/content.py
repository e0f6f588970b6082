"""The new content of a changed member, readable by range without being assembled."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from wheelkit.archive.changes import Spliced, Written
from wheelkit.errors import UsageError
from wheelkit.splice import in_order

_CHUNK = 1 << 20


class Segment(NamedTuple):
    """`length` bytes at `start` of the new content, found at `origin_offset` of `origin`."""

    start: int
    length: int
    origin: bytes | Path
    origin_offset: int = 0


@dataclass(frozen=True)
class Content:
    segments: tuple[Segment, ...]
    size: int

    @classmethod
    def of(cls, change: Spliced | Written) -> Content:
        if isinstance(change, Spliced):
            return cls._spliced(change)
        origin = change.content
        size = file_size(origin) if isinstance(origin, Path) else len(origin)
        return cls((Segment(0, size, origin),), size)

    @classmethod
    def _spliced(cls, change: Spliced) -> Content:
        original_size = file_size(change.original)
        segments = []
        old = new = 0
        for splice in in_order(change.splices, original_size):
            segments.append(Segment(new, splice.offset - old, change.original, old))
            new += splice.offset - old
            segments.append(Segment(new, len(splice.data), splice.data))
            new += len(splice.data)
            old = splice.offset + splice.length
        segments.append(Segment(new, original_size - old, change.original, old))
        return cls(tuple(part for part in segments if part.length), new + original_size - old)

    def chunks(self, start: int, stop: int) -> Iterator[bytes]:
        for segment in self.segments:
            first, last = max(start, segment.start), min(stop, segment.start + segment.length)
            if first < last:
                offset = segment.origin_offset + first - segment.start
                yield from _origin_chunks(segment.origin, offset, offset + last - first)


def file_size(path: Path) -> int:
    with _reading(path):
        return path.stat().st_size


def _origin_chunks(origin: bytes | Path, start: int, stop: int) -> Iterator[bytes]:
    if not isinstance(origin, Path):
        for offset in range(start, stop, _CHUNK):
            yield origin[offset : min(offset + _CHUNK, stop)]
        return
    with _reading(origin), origin.open("rb") as file:
        file.seek(start)
        while start < stop:
            chunk = file.read(min(_CHUNK, stop - start))
            if not chunk:
                raise OSError("it shrank while it was being read")
            start += len(chunk)
            yield chunk


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(
            f"Cannot put {path} in the wheel: {error.strerror or error}.",
            "Make sure that it is a readable file and that nothing else is writing to it.",
        ) from error
