"""Find where deflate blocks start, using nothing but an ordinary inflater.

Python's bindings lack zlib's Z_BLOCK, which would stop at each block. But two kinds of header can
be noticed from outside: a dynamic one is a stretch of input that gives no output, and a stored one
holds a length and its complement. Each suspected place is then tested: a copy of the inflater gets
hand-made blocks from that bit on, and must decode them correctly. Fixed blocks have no such sign
and are passed over, which only costs some recompression.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from wheelkit.archive.deflate.blocks import (
    DYNAMIC_TYPE,
    EMPTY_DYNAMIC,
    STORED_TYPE,
    Bits,
    then_stored,
)
from wheelkit.archive.deflate.codec import zlib
from wheelkit.archive.deflate.decompress import Checkpoint, Checkpoints
from wheelkit.archive.zip.members import Member
from wheelkit.archive.zip.source import Source

# A stream is searched this many bytes at a time. Checkpoints (saved inflaters) lie on multiples of
# it, so the result does not depend on which checkpoint a search starts from.
STRETCH = 1 << 12
# The inflater is fed this many bytes at a time. That is longer than any symbol (48 bits), and at
# most half of any usual dynamic header.
_STRIDE = 8
_LONGEST_END_CODE = 15
# On the way to where a search starts, the stream is inflated this many bytes at a time.
_LEAP = 8 * STRETCH
# Content that is passed over is held in memory at most this many bytes at a time.
_MOST_SKIPPED_AT_ONCE = 1 << 18
# This many inflaters from earlier searches are kept, as starting points for the next.
_RECENT_KEPT = 16
# A backward search covers this many bytes of content in each step.
_LOOK_BACK = 1 << 16
_MARKER = b"wheelkit: a block starts here"


class Boundary(NamedTuple):
    """A block starts at `bit` of the stream, and its content at `position` of the member."""

    bit: int
    position: int


class _Stretch(NamedTuple):
    """A piece of a stream, and the inflater that is about to read it."""

    start: Checkpoint
    data: bytes

    def boundaries(self) -> list[Boundary]:
        consumed, produced, inflater = self.start
        found = boundaries_in(self.data, inflater.copy())
        return [Boundary(consumed * 8 + bit, produced + offset) for bit, offset in found]


class BoundaryFinder:
    """Searches a deflated member whose stream is known to be valid."""

    def __init__(self, source: Source, member: Member, checkpoints: Checkpoints) -> None:
        self.source = source
        self.member = member
        self._checkpoints = checkpoints
        # Edits often lie close together, so a search may start near where an earlier one did.
        self._recent: deque[Checkpoint] = deque(maxlen=_RECENT_KEPT)

    def first_between(self, low: int, high: int) -> Boundary | None:
        """The first boundary whose position in the content is from `low` to `high`."""
        for stretch in self._stretches(low, high):
            for boundary in stretch.boundaries():
                if low <= boundary.position <= high:
                    return boundary
        return None

    def last_between(self, low: int, high: int) -> Boundary | None:
        """The last boundary whose position in the content is from `low` to `high`."""
        # A stream can only be read forwards, so this steps back a few stretches at a time.
        unsearched_end = high
        while unsearched_end > low:
            start = max(low, unsearched_end - _LOOK_BACK)
            stretches = list(self._stretches(start, unsearched_end))
            for stretch in reversed(stretches):
                for boundary in reversed(stretch.boundaries()):
                    if low <= boundary.position <= high:
                        return boundary
            # The first stretch may begin before `start`, and all of it has been searched.
            unsearched_end = min(start, stretches[0].start.produced)
        return None

    def _stretches(self, low: int, high: int) -> Iterator[_Stretch]:
        """Yields the stretches that may have a boundary at a position from `low` to `high`."""
        consumed, produced, inflater = self._start_before(low)
        for data in self._stream_from(consumed, STRETCH):
            start = Checkpoint(consumed, produced, inflater.copy())
            consumed += len(data)
            produced += len(inflater.decompress(data))
            if produced >= low:
                yield _Stretch(start, data)
            if produced > high:
                return

    def _start_before(self, position: int) -> Checkpoint:
        """An inflater that has produced less than `position`, and is within a leap of it."""
        earlier = [recent for recent in self._recent if recent.produced < position]
        nearest = max([self._checkpoints.before(position), *earlier], key=attrgetter("consumed"))
        for data in self._stream_from(nearest.consumed, _LEAP):
            inflater = nearest.inflater.copy()
            produced = nearest.produced + _skip(inflater, data)
            if produced >= position:
                break
            nearest = Checkpoint(nearest.consumed + len(data), produced, inflater)
            self._recent.append(nearest)
        return nearest._replace(inflater=nearest.inflater.copy())

    def _stream_from(self, offset: int, step: int) -> Iterator[bytes]:
        """The member's compressed data from `offset` to its end, `step` bytes at a time."""
        remaining = self.member.compressed_size - offset
        return self.source.chunks(self.member.data_offset + offset, remaining, step)


def _skip(inflater: zlib._Decompress, data: bytes) -> int:
    """Inflates the data and returns the length of its content."""
    # The content can be a thousand times as large as the data, so it is dropped in parts.
    length = 0
    while content := inflater.decompress(data, _MOST_SKIPPED_AT_ONCE):
        length += len(content)
        data = inflater.unconsumed_tail
    return length


def boundaries_in(data: bytes, inflater: zlib._Decompress) -> Iterator[Boundary]:
    """Yields the block starts in `data`, which `inflater` is about to read.

    Both the bit and the position count from the start of `data`, not of the stream.
    """
    suspects = {*_dynamic_suspects(data, inflater.copy()), *_stored_suspects(data)}
    consumed = produced = 0
    for bit in sorted(suspects):
        index = bit // 8
        produced += len(inflater.decompress(data[consumed:index]))
        consumed = index
        gained = prove_boundary(inflater, data[index], bit % 8)
        if gained is not None:
            yield Boundary(bit, produced + gained)


def _dynamic_suspects(data: bytes, inflater: zlib._Decompress) -> Iterator[int]:
    """Yields the bits where a dynamic block may start, as the input after them gives no output."""
    was_silent = False
    for start in range(0, len(data), _STRIDE):
        silent = not inflater.decompress(data[start : start + _STRIDE])
        if silent and not was_silent:
            # The previous block's last symbol ended in the stride before; its end code follows.
            bits = range((start - _STRIDE) * 8, start * 8 + _LONGEST_END_CODE + 1)
            yield from _with_block_type(data, bits, DYNAMIC_TYPE)
        was_silent = silent


def _stored_suspects(data: bytes) -> Iterator[int]:
    """Yields the bits where a stored block may start, as a length and its complement follow."""
    # Each byte is XORed with the one two places on, so a length and its complement give FF FF.
    number = int.from_bytes(data, "little")
    differences = (number ^ (number >> 16)).to_bytes(len(data), "little")
    start = -1
    while (start := differences.find(b"\xff\xff", start + 1, len(data) - 2)) >= 0:
        # Three header bits and up to seven of padding come before the length.
        yield from _with_block_type(data, range(start * 8 - 10, start * 8 - 2), STORED_TYPE)


def _with_block_type(data: bytes, bits: range, block_type: int) -> Iterator[int]:
    """Yields those of the bits at which a block header would have this type."""
    for bit in bits:
        if 0 <= bit < len(data) * 8:
            index, shift = divmod(bit, 8)
            header = int.from_bytes(data[index : index + 2], "little") >> shift
            # The type is the two bits after the flag of the final block.
            if (header >> 1) & 3 == block_type:
                yield bit


def prove_boundary(inflater: zlib._Decompress, byte: int, bit: int) -> int | None:
    """Tests whether a block starts at `bit` of `byte`, which the inflater is about to read.

    Returns how many bytes of content the bits before it give, or None if no block starts there.
    """
    probe = then_stored(Bits.lowest(byte, bit).then(EMPTY_DYNAMIC), _MARKER, final=True)
    trial = inflater.copy()
    try:
        output = trial.decompress(probe)
    except zlib.error:
        return None
    if not trial.eof or trial.unused_data or not output.endswith(_MARKER):
        return None
    # Inside a block, the probe itself would have come out as content.
    content = output[: -len(_MARKER)]
    real_content = inflater.copy().decompress(bytes([byte]))
    return len(content) if real_content.startswith(content) else None
