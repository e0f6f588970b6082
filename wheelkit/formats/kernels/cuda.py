"""CUDA's fat binaries. NVIDIA does not document them, so tests compare with nvcc and cuobjdump."""

import mmap
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from wheelkit.core.blob import align_up
from wheelkit.core.errors import BadBinaryError, VerificationError
from wheelkit.core.fileview import LARGEST_TABLE, FileView
from wheelkit.formats.kernels.records import Container, Entry

_MAGIC = struct.pack("<I", 0xBA55ED50)
# Magic, version, header size and the size of all entries.
CONTAINER = struct.Struct("<4sHHQ")
_ENTRY = struct.Struct("<HHIQI8sI8sQ8sQ")
_ENTRY_VERSION = 0x101
# As nvcc's -gencode spells machine code (SASS), PTX and code for link-time optimisation.
_PTX, _CUBIN = 1, 2
_PREFIXES = {_CUBIN: "sm", _PTX: "compute", 8: "lto"}
_ARCHITECTURE_SPECIFIC, _FAMILY_SPECIFIC = 1 << 20, 1 << 21
_LZ4, _ZSTD = 0x2000, 0x8000
_ENCODINGS = 0x1F000
_SEARCH_STEP = 1 << 12


class _Header(NamedTuple):
    kind: int
    version: int
    size: int
    # Padded to 8 bytes.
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
        suffix = "f" * bool(self.flags & _FAMILY_SPECIFIC)
        suffix = "a" if self.flags & _ARCHITECTURE_SPECIFIC else suffix
        return (
            f"{_PREFIXES[self.kind]}_{self.architecture}{suffix}" if self.kind in _PREFIXES else ""
        )


def containers(view: FileView, section: range) -> Iterator[Container]:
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
        offset = align_up(offset + 1 + (distance if distance >= 0 else len(ahead) - 4), 4)


def _entries(view: FileView, extent: range) -> tuple[tuple[Entry, ...], bool]:
    """With whether they are of the known version and fill the container."""
    offset, entries, is_known = extent.start, [], True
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
    """Of the entry that starts with these bytes, once it is decompressed."""
    header = _Header(*_ENTRY.unpack_from(start))
    return header.plain_size or header.payload_size


def recompressed(entry: bytes, level: int) -> bytes:
    """With zstd, as nvcc's --compress-mode writes it; as it is if that saves nothing."""
    import zstandard

    header = _Header(*_ENTRY.unpack_from(entry))
    if (plain := _plain(header, memoryview(entry)[header.size :])) is None:
        return entry
    frame = zstandard.ZstdCompressor(level).compress(plain)
    padded = align_up(len(frame), 8)
    if padded >= header.payload_size:
        return entry
    position = 0
    for piece in zstandard.ZstdDecompressor().read_to_iter(frame):
        position += len(piece) * (bytes(plain[position : position + len(piece)]) == piece)
    if position != len(plain):
        raise VerificationError("A recompressed kernel does not read back.")
    header = header._replace(
        payload_size=padded,
        compressed_size=len(frame),
        flags=header.flags & ~_LZ4 | _ZSTD,
        plain_size=len(plain),
    )
    return _ENTRY.pack(*header) + entry[_ENTRY.size : header.size] + frame.ljust(padded, b"\0")


def _plain(header: _Header, payload: memoryview) -> Any:
    """None for what is obfuscated, or is encoded in a way that is not known."""
    import cramjam
    import zstandard

    encoding, stream = header.flags & _ENCODINGS, payload[: header.compressed_size]
    if header.kind not in (_PTX, _CUBIN) or header.plain_size > LARGEST_TABLE:
        return None
    if not (encoding or header.compressed_size):
        whole = bytes(payload)
        # PTX is text, padded with zeros.
        return whole[: whole.find(0) + 1] or whole if header.kind == _PTX else whole
    if encoding not in (_LZ4, _ZSTD):
        return None
    # Unlike the heap, a mapping goes back to the system as soon as it is dropped.
    plain, size = mmap.mmap(-1, header.plain_size + 1), 0
    with suppress(cramjam.DecompressionError, zstandard.ZstdError):
        if encoding == _LZ4:
            size = cramjam.lz4.decompress_block_into(stream, plain, header.plain_size)
        else:
            size = zstandard.ZstdDecompressor().stream_reader(stream).readinto(plain)
    if not size or size != header.plain_size:
        raise BadBinaryError(f"its compressed code for {header.name} is damaged")
    return memoryview(plain)[:size]
