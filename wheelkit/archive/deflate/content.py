"""The new content of a changed member, readable by range without being assembled."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from wheelkit.archive.changes import Written
from wheelkit.core.errors import UsageError
from wheelkit.core.file_identity import Stamp
from wheelkit.core.splice import in_order

_CHUNK = 1 << 19


class Segment(NamedTuple):
    """`length` bytes at `start` of the new content, found at `origin_offset` of `origin`."""

    start: int
    length: int
    origin: bytes | Path
    origin_offset: int = 0


class Content(NamedTuple):
    """A member's new bytes, as a list of ranges of the original and of the splices' data."""

    segments: tuple[Segment, ...]
    size: int
    # The state of the content's file when the segments were laid out. It is None for bytes.
    stamp: Stamp | None

    @classmethod
    def of(cls, change: Written) -> Content:
        origin = change.content
        if isinstance(origin, Path):
            with _reading(origin):
                stamp = Stamp.of(origin)
            origin_size = stamp.size
        else:
            stamp = None
            origin_size = len(origin)

        segments = []
        origin_offset = 0
        size = 0
        for splice in in_order(change.splices, origin_size):
            kept = splice.offset - origin_offset
            segments.append(Segment(size, kept, origin, origin_offset))
            size += kept
            segments.append(Segment(size, len(splice.data), splice.data))
            size += len(splice.data)
            origin_offset = splice.offset + splice.length
        kept = origin_size - origin_offset
        segments.append(Segment(size, kept, origin, origin_offset))
        size += kept
        return cls(tuple(segment for segment in segments if segment.length), size, stamp)

    def chunks(self, start: int, stop: int) -> Iterator[bytes]:
        for segment in self.segments:
            first = max(start, segment.start)
            last = min(stop, segment.start + segment.length)
            if first < last:
                offset = segment.origin_offset + first - segment.start
                yield from _origin_chunks(segment.origin, offset, offset + last - first)

    def check_unchanged(self) -> None:
        """Raises if the file has changed, since it is read once to hash and again to compress."""
        if self.stamp:
            with _reading(self.stamp.path):
                self.stamp.require_unchanged()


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
