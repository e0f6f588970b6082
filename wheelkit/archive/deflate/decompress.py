"""Stream a member's content in bounded chunks, checking its size and CRC."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from wheelkit.archive.deflate.codec import RAW, zlib
from wheelkit.archive.problems import ArchiveError, ProblemKind, member_error
from wheelkit.archive.zip import zipformat as zf
from wheelkit.archive.zip.members import Member
from wheelkit.archive.zip.source import Source

if TYPE_CHECKING:
    from bz2 import BZ2Decompressor
    from lzma import LZMADecompressor

# A member's "head" is its first bytes, which are enough to tell what kind of file it is.
HEAD_SIZE = 64

_READ_STEP = 1 << 18
_HEAD_READ_STEP = 1 << 10
# A chunk of content has at most this many bytes, unless the caller asks for another size.
_USUAL_CHUNK = 1 << 19
# A member that is large enough is read in at least this many steps.
_FEWEST_READS = 16
# A saved inflater takes about 40 KB, so their number is bounded for the whole wheel.
_CHECKPOINTS_PER_WHEEL = 128
_LZMA_HEADER = struct.Struct("<4xBL")
_LARGEST_LZMA_DICTIONARY = 64 << 20


class Checkpoint(NamedTuple):
    """An inflater that has taken `consumed` bytes of a stream and given `produced` bytes."""

    consumed: int
    produced: int
    inflater: zlib._Decompress


class Checkpoints:
    """Copies of the inflater, saved at intervals while one member is unpacked.

    With them, a later search of the member's deflate stream can start in the middle.
    """

    def __init__(self, spacing: int) -> None:
        self.spacing = spacing
        self.saved: list[Checkpoint] = []

    @classmethod
    def for_wheel(cls, source: Source) -> Checkpoints:
        return cls(max(_READ_STEP, source.size // _CHECKPOINTS_PER_WHEEL))

    def offer(self, consumed: int, produced: int, inflater: zlib._Decompress) -> None:
        """Saves a copy of the inflater, if it is far enough past the last checkpoint."""
        last_saved = self.saved[-1].consumed if self.saved else 0
        if consumed - last_saved >= self.spacing:
            self.saved.append(Checkpoint(consumed, produced, inflater.copy()))

    def before(self, position: int) -> Checkpoint:
        """A private copy of the last checkpoint that has produced less than `position`."""
        for checkpoint in reversed(self.saved):
            if checkpoint.produced < position:
                return checkpoint._replace(inflater=checkpoint.inflater.copy())
        return Checkpoint(0, 0, zlib.decompressobj(RAW))


def content_chunks(
    source: Source,
    member: Member,
    checkpoints: Checkpoints | None = None,
    largest: int = _USUAL_CHUNK,
) -> Iterator[bytes]:
    """Yields the member's content, and raises if its size or CRC is wrong.

    If `checkpoints` is given, copies of the inflater are saved there along the way.
    """
    size = crc = 0
    for chunk in _decoded(source, member, _read_step(member, largest), largest, checkpoints):
        size += len(chunk)
        if size > member.size:
            raise _corrupt(member, f"it unpacks to more than the stated {member.size} bytes")
        crc = zlib.crc32(chunk, crc)
        yield chunk
    if size != member.size:
        raise _corrupt(member, f"it unpacks to {size} bytes, not the stated {member.size}")
    if crc != member.crc:
        raise _corrupt(member, "it fails its CRC check")


def _read_step(member: Member, largest: int) -> int:
    """How much to read for a chunk of at most `largest` bytes. It is a multiple of `_READ_STEP`."""
    # A member that deflate has made larger counts as one that it has left the same size.
    compressed = min(member.compressed_size, member.size)
    input_per_chunk = largest * compressed // (member.size or 1)
    # A checkpoint can be saved only between two reads, so a small member gets short ones.
    step = min(input_per_chunk, member.compressed_size // _FEWEST_READS)
    whole_steps = max(step // _READ_STEP, 1)
    return whole_steps * _READ_STEP


def content_head(source: Source, member: Member) -> bytes:
    """Returns the member's first HEAD_SIZE bytes, without inflating or checking the rest."""
    head = b""
    for chunk in _decoded(source, member, _HEAD_READ_STEP, HEAD_SIZE, None):
        head += chunk
        if len(head) >= HEAD_SIZE:
            break
    return head[:HEAD_SIZE]


def _decoded(
    source: Source, member: Member, step: int, largest: int, checkpoints: Checkpoints | None
) -> Iterator[bytes]:
    """The member's content, unchecked. It reads `step` bytes and decodes `largest` at a time."""
    packed = source.chunks(member.data_offset, member.compressed_size, step)
    if member.method == zf.STORED:
        return packed
    if member.method == zf.DEFLATED:
        return _inflated(member, packed, largest, checkpoints)
    return _bzip2_or_lzma_decoded(source, member, step, largest)


def _inflated(
    member: Member, packed: Iterator[bytes], largest: int, checkpoints: Checkpoints | None
) -> Iterator[bytes]:
    inflater = zlib.decompressobj(RAW)
    consumed = produced = 0
    for data in packed:
        consumed += len(data)
        while True:
            try:
                chunk = inflater.decompress(data, largest)
            except zlib.error as error:
                raise _corrupt(member, "its deflate stream is invalid") from error
            produced += len(chunk)
            yield chunk
            if inflater.eof:
                if inflater.unused_data or consumed < member.compressed_size:
                    raise _corrupt(member, "bytes follow its deflate stream")
                return
            data = inflater.unconsumed_tail
            if not data and len(chunk) < largest:
                break
        if checkpoints:
            checkpoints.offer(consumed, produced, inflater)
    raise _corrupt(member, "its deflate stream is cut short")


def _bzip2_or_lzma_decoded(
    source: Source, member: Member, step: int, largest: int
) -> Iterator[bytes]:
    try:
        import bz2
        import lzma
    except ImportError as error:
        raise member_error(
            ProblemKind.COMPRESSION_METHOD, member.name, f"needs Python's {error.name} module"
        ) from error

    try:
        decoder: BZ2Decompressor | LZMADecompressor
        if member.method == zf.BZIP2:
            skip = 0
            decoder = bz2.BZ2Decompressor()
        else:
            skip = _LZMA_HEADER.size
            settings = _lzma_settings(source.read(member.data_offset, skip))
            decoder = lzma.LZMADecompressor(
                lzma.FORMAT_RAW, filters=[{"id": lzma.FILTER_LZMA1, **settings}]
            )
        for data in source.chunks(member.data_offset + skip, member.compressed_size - skip, step):
            yield decoder.decompress(data, largest)
            while not (decoder.needs_input or decoder.eof):
                yield decoder.decompress(b"", largest)
    except (OSError, EOFError, lzma.LZMAError) as error:
        raise _corrupt(member, "its compressed stream is invalid") from error


def _lzma_settings(header: bytes) -> dict[str, int]:
    """The decoder's settings from an LZMA header (APPNOTE 5.8.8).

    The decoder allocates the whole dictionary up front, so its size is capped.
    """
    packed, dictionary_size = _LZMA_HEADER.unpack(header)
    return {
        "lc": packed % 9,
        "lp": packed // 9 % 5,
        "pb": packed // 45,
        "dict_size": min(dictionary_size, _LARGEST_LZMA_DICTIONARY),
    }


def _corrupt(member: Member, cause: str) -> ArchiveError:
    return member_error(ProblemKind.CORRUPT_DATA, member.name, f"is damaged: {cause}")
