"""Compress an edited member by copying the deflate blocks that no edit touches."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from wheelkit.archive.deflate.blocks import Bits, lead_in, then_stored
from wheelkit.archive.deflate.boundaries import Boundary, BoundaryFinder
from wheelkit.archive.deflate.codec import WINDOW
from wheelkit.archive.deflate.compress import Piece, deflate_pieces
from wheelkit.archive.deflate.content import Content, Segment
from wheelkit.archive.zip.source import Excerpt

# Finding two boundaries takes about as long as compressing this much.
_WORTH_KEEPING = 1 << 18
# Searching is slower than compressing, so only a sixteenth of a long segment is searched at each
# end.
_SEARCHED_SHARE = 16


class _Run(NamedTuple):
    """Blocks to copy. With no `end`, they run to the end of the stream."""

    start: Boundary
    end: Boundary | None


def spliced_pieces(
    finder: BoundaryFinder, content: Content, level: int
) -> Iterator[Piece | Excerpt]:
    """Yields the deflate stream of `content`, copying the old member's blocks where it can.

    The segments that come from a file must hold the unpacked bytes of `finder.member`.
    """
    done = 0
    for segment in content.segments:
        run = _reusable_run(finder, segment, content.size)
        if run is None:
            continue
        moved_by = segment.start - segment.origin_offset
        yield from _compressed(content, done, run.start.position + moved_by, level, final=False)
        yield from _copied(finder, run)
        if run.end is None:
            return
        done = run.end.position + moved_by
    yield from _compressed(content, done, content.size, level, final=True)


def _reusable_run(finder: BoundaryFinder, segment: Segment, new_size: int) -> _Run | None:
    """The blocks of the old stream that hold only bytes of this segment, if enough are found."""
    if not isinstance(segment.origin, Path) or segment.length < _WORTH_KEEPING:
        return None
    low = segment.origin_offset
    high = low + segment.length
    reach = max(_WORTH_KEEPING * 4, segment.length // _SEARCHED_SHARE)

    start: Boundary | None = Boundary(0, 0)
    # A block may refer to the WINDOW bytes before it, which an edit may have changed. So copying
    # starts that far into the segment, unless the segment starts the old content.
    if low > 0:
        start = finder.first_between(low + WINDOW, min(high, low + reach))
    if start is None:
        return None
    ends_old_content = high == finder.member.size
    ends_new_content = segment.start + segment.length == new_size
    if ends_old_content and ends_new_content:
        return _Run(start, None)
    end = finder.last_between(max(start.position + 1, high - reach), high)
    return _Run(start, end) if end else None


def _compressed(
    content: Content, start: int, stop: int, level: int, *, final: bool
) -> Iterator[Piece]:
    """Compresses a range of the new content afresh."""
    preceding = b"".join(content.chunks(max(0, start - WINDOW), start))
    return deflate_pieces(content.chunks(start, stop), level, preceding=preceding, final=final)


def _copied(finder: BoundaryFinder, run: _Run) -> Iterator[bytes | Excerpt]:
    """The run's bits, with empty blocks around them so that both ends are on byte boundaries."""
    source = finder.source
    base = finder.member.data_offset
    first, first_bit = divmod(run.start.bit, 8)
    last, last_bit = divmod(run.end.bit, 8) if run.end else (finder.member.compressed_size, 0)
    first_byte = source.read(base + first, 1)[0]
    yield lead_in(first_byte, first_bit)
    yield Excerpt(source, base + first + 1, last - first - 1)
    if last_bit:
        last_byte = source.read(base + last, 1)[0]
        yield then_stored(Bits.lowest(last_byte, last_bit), b"")
