"""CUDA's fat binaries. NVIDIA does not document them, so tests compare with nvcc and cuobjdump."""

import mmap
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from wheelkit.core.blob import align_up
from wheelkit.core.errors import BadBinaryError, VerificationError
from wheelkit.core.fileview import LARGEST_TABLE, FileView
from wheelkit.formats.kernels.records import Container, Entry

_MAGIC = struct.pack("<I", 0xBA55ED50)
# A container's header has the magic, the version, its own size, and the size of all entries.
CONTAINER = struct.Struct("<4sHHQ")
_ENTRY = struct.Struct("<HHIQI8sI8sQ8sQ")
_ENTRY_VERSION = 0x101
# An entry holds PTX, machine code (SASS), or code for link-time optimisation.
_PTX, _CUBIN, _LTO = 1, 2, 8
# nvcc's -gencode spells these kinds so.
_PREFIXES = {_CUBIN: "sm", _PTX: "compute", _LTO: "lto"}
# These are bits of an entry's flags.
_ARCHITECTURE_SPECIFIC, _FAMILY_SPECIFIC = 1 << 20, 1 << 21
_LZ4, _ZSTD = 0x2000, 0x8000
_ENCODINGS = 0x1F000
_SEARCH_STEP = 1 << 12


class _Header(NamedTuple):
    kind: int
    version: int
    size: int
    # This includes the padding to a multiple of 8 bytes.
    payload_size: int
    compressed_size: int
    options: bytes
    architecture: int
    identifier: bytes
    flags: int
    key: bytes
    plain_size: int

    @property
    def name(self) -> str:
        """The architecture's name, such as "sm_90a"; empty for an unknown kind of entry."""
        if self.kind not in _PREFIXES:
            return ""
        name = f"{_PREFIXES[self.kind]}_{self.architecture}"
        if self.flags & _ARCHITECTURE_SPECIFIC:
            return name + "a"
        if self.flags & _FAMILY_SPECIFIC:
            return name + "f"
        return name


def containers(view: FileView, section: range) -> Iterator[Container]:
    """The fat binaries in a section. One that cannot be read is yielded empty, and not editable."""
    offset = section.start
    while offset + CONTAINER.size <= section.stop:
        magic, version, header_size, size = view.unpack(CONTAINER, offset, "a fat binary")
        start = offset + header_size
        if magic == _MAGIC and header_size >= CONTAINER.size and start + size <= section.stop:
            entries, is_whole = _entries(view, range(start, start + size))
            is_known = is_whole and (version, header_size) == (1, CONTAINER.size)
            yield Container("nvidia", range(offset, start + size), entries, is_known)
            offset = start + size
            continue
        if magic == _MAGIC:
            yield Container("nvidia", range(offset, offset), (), is_editable=False)
        # Linkers leave padding between the objects' containers.
        ahead = view.read(offset + 1, min(_SEARCH_STEP, section.stop - offset - 1), "a fat binary")
        distance = ahead.find(_MAGIC)
        if distance < 0:
            distance = len(ahead) - len(_MAGIC)  # The magic may straddle the end of this piece.
        offset = align_up(offset + 1 + distance, 4)


def _entries(view: FileView, extent: range) -> tuple[tuple[Entry, ...], bool]:
    """Returns a container's entries, and whether they are of the known version and fill it."""
    offset = extent.start
    entries = []
    is_known = True
    while offset + _ENTRY.size <= extent.stop:
        header = _Header(*view.unpack(_ENTRY, offset, "a fat binary"))
        end = offset + header.size + header.payload_size
        if header.size < _ENTRY.size or end > extent.stop:
            break
        entries.append(Entry(header.name, range(offset, end), bool(header.flags & _ZSTD)))
        is_known &= header.version == _ENTRY_VERSION and (end - offset) % 8 == 0
        offset = end
    return tuple(entries), is_known and offset == extent.stop


def plain_size(start: bytes) -> int:
    """The decompressed size of the entry that starts with these bytes."""
    header = _Header(*_ENTRY.unpack_from(start))
    return header.plain_size or header.payload_size


def recompressed(entry: bytes, level: int) -> bytes:
    """The entry compressed with zstd, as nvcc's --compress-mode writes it.

    It is returned as it is if that saves nothing, or if its encoding is unknown.
    """
    import zstandard

    header = _Header(*_ENTRY.unpack_from(entry))
    plain = _plain(header, memoryview(entry)[header.size :])
    if plain is None:
        return entry
    frame = zstandard.ZstdCompressor(level).compress(plain)
    padded = align_up(len(frame), 8)
    if padded >= header.payload_size:
        return entry
    _verify_frame(frame, plain)
    header = header._replace(
        payload_size=padded,
        compressed_size=len(frame),
        flags=header.flags & ~_LZ4 | _ZSTD,
        plain_size=len(plain),
    )
    return _ENTRY.pack(*header) + entry[_ENTRY.size : header.size] + frame.ljust(padded, b"\0")


def _verify_frame(frame: bytes, plain: bytes | memoryview) -> None:
    """Checks that the frame decompresses to `plain`, a piece at a time to save memory."""
    import zstandard

    matched = 0
    for piece in zstandard.ZstdDecompressor().read_to_iter(frame):
        if bytes(plain[matched : matched + len(piece)]) == piece:
            matched += len(piece)
    if matched != len(plain):
        raise VerificationError("A recompressed kernel does not read back.")


def _plain(header: _Header, payload: memoryview) -> bytes | memoryview | None:
    """The entry's code, decompressed; None if it is obfuscated or has an unknown encoding."""
    if header.kind not in (_PTX, _CUBIN) or header.plain_size > LARGEST_TABLE:
        return None
    encoding = header.flags & _ENCODINGS
    if encoding in (_LZ4, _ZSTD):
        return _decompressed(header, payload[: header.compressed_size], encoding)
    if encoding or header.compressed_size:
        return None
    whole = bytes(payload)
    # PTX is text that is padded with zeros, of which only the first belongs to it.
    if header.kind == _PTX and 0 in whole:
        return whole[: whole.index(0) + 1]
    return whole


def _decompressed(header: _Header, stream: memoryview, encoding: int) -> memoryview:
    import cramjam
    import zstandard

    # Unlike the heap, a mapping goes back to the system as soon as it is dropped.
    plain = mmap.mmap(-1, header.plain_size + 1)
    size = 0
    with suppress(cramjam.DecompressionError, zstandard.ZstdError):
        if encoding == _LZ4:
            size = cramjam.lz4.decompress_block_into(stream, plain, header.plain_size)
        else:
            size = zstandard.ZstdDecompressor().stream_reader(stream).readinto(plain)
    if not size or size != header.plain_size:
        raise BadBinaryError(f"its compressed code for {header.name} is damaged")
    return memoryview(plain)[:size]
