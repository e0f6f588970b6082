"""clang's offload bundles, plain and compressed, as its ClangOffloadBundler manual has them."""

import hashlib
import re
import struct
import zlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

from wheelkit.core.blob import align_up
from wheelkit.core.errors import BadBinaryError
from wheelkit.core.fileview import LARGEST_TABLE, FileView
from wheelkit.formats.kernels.records import Container, Entry

_PLAIN = b"__CLANG_OFFLOAD_BUNDLE__"
_COMPRESSED = b"CCOB"
_COUNT = struct.Struct("<Q")
_ROW = struct.Struct("<QQQ")
# The header of a compressed bundle, by version. It has the magic, the version, the method, the
# total size, the plain size, and the start of the plain bundle's MD5.
_HEADERS = {2: struct.Struct("<4sHHII8s"), 3: struct.Struct("<4sHHQQ8s")}
_ZSTD = 1
_SKIPPABLE = struct.Struct("<II")
_SKIPPABLE_MAGIC = 0x184D2A50
_ALIGNMENT = 1 << 12
_SMALLEST_BUNDLE = 32
# This much is read of each bundle to find its index.
_HEAD_SIZE = 1 << 18
_LARGEST_INDEX = 1 << 14
# The slow level is tried only if the fast one's result does not fit.
_LEVELS = (3, 19)


class _Row(NamedTuple):
    """An entry of a bundle's index. Its offset counts from the start of the plain bundle."""

    offset: int
    size: int
    id: bytes

    @property
    def name(self) -> str:
        found = re.search(rb"-(gfx[\w:+-]+)$", self.id)
        return found[1].decode() if found else ""


def containers(view: FileView, section: range) -> Iterator[Container]:
    """The bundles in a section. One that cannot be read is yielded empty, and not editable."""
    offset = section.start
    while offset + _SMALLEST_BUNDLE <= section.stop:
        magic = view.read(offset, len(_PLAIN), "a bundle")
        end = offset + 1
        if magic == _PLAIN or magic.startswith(_COMPRESSED):
            room = range(offset, section.stop)
            head = view.read(offset, min(_HEAD_SIZE, len(room)), "a bundle")
            read = _plain_container if magic == _PLAIN else _compressed_container
            if container := read(head, room):
                yield container
                end = container.extent.stop
            else:
                yield Container("amd", range(offset, offset), (), is_editable=False)
        offset = section.start + align_up(end - section.start, _ALIGNMENT)


def _rows(bundle: bytes, size: int) -> list[_Row] | None:
    """Reads the index of a plain bundle of at most `size` bytes; None if it is damaged.

    `bundle` may be only the start of the bundle.
    """
    rows = []
    position = len(_PLAIN) + _COUNT.size
    try:
        for _ in range(_COUNT.unpack_from(bundle, len(_PLAIN))[0]):
            offset, length, id_length = _ROW.unpack_from(bundle, position)
            position += _ROW.size + id_length
            rows.append(_Row(offset, length, bundle[position - id_length : position]))
    except (struct.error, OverflowError):
        return None
    if not rows or not bundle.startswith(_PLAIN):
        return None
    # The entries must follow the index without overlapping, and end inside the bundle.
    end = position
    for row in sorted(rows):
        if not row.size:
            continue
        if row.offset < end:
            return None
        end = row.offset + row.size
    return rows if end <= size else None


def _plain_container(head: bytes, room: range) -> Container | None:
    """Describes the bundle that starts with `head`, and lies within the file offsets `room`."""
    rows = _rows(head, len(room))
    if rows is None:
        return None
    entries = [
        Entry(row.name, room[row.offset : row.offset + row.size]) for row in rows if row.size
    ]
    if not entries:
        return None
    end = max(entry.extent.stop for entry in entries)
    return Container("amd", range(room.start, end), tuple(entries))


def _compressed_container(head: bytes, room: range) -> Container | None:
    layout = _HEADERS.get(_version(head))
    if layout is None:
        return None
    _, _, method, total, plain_size, _ = layout.unpack_from(head)
    index = _inflated(head[layout.size :], method, _LARGEST_INDEX)
    rows = _rows(index, plain_size)
    if rows is None or not layout.size < total <= len(room):
        return None
    # Each entry gets a share of the compressed bytes in proportion to its plain size.
    entries = []
    plain_offset = 0
    for row in rows:
        if row.size:
            share_start = total * plain_offset // plain_size
            plain_offset += row.size
            share_end = total * plain_offset // plain_size
            entries.append(Entry(row.name, room[share_start:share_end]))
    is_editable = method == _ZSTD and plain_size <= LARGEST_TABLE
    return Container("amd", room[:total], tuple(entries), is_editable)


def _version(compressed_bundle: bytes) -> int:
    return int.from_bytes(compressed_bundle[4:6], "little")


def _inflated(stream: bytes, method: int, most: int) -> bytes:
    """Decompresses at most `most` bytes. A damaged stream gives none."""
    import zstandard

    try:
        if method == _ZSTD:
            return zstandard.ZstdDecompressor().stream_reader(stream).read(most)
        return zlib.decompressobj().decompress(stream, most)
    except (zstandard.ZstdError, zlib.error):
        return b""


def pruned(bundle: bytes, keeps: Callable[[str], bool]) -> bytes:
    """The bundle with only the architectures that `keeps` accepts, each at its old offset.

    The result may be shorter, and the caller must then fill the rest of its place with zeros.
    """
    if bundle.startswith(_PLAIN):
        return _pruned_plain(bundle, keeps)
    layout = _HEADERS[_version(bundle)]
    magic, version, method, _, plain_size, digest = layout.unpack_from(bundle)
    plain = _inflated(bundle[layout.size :], _ZSTD, plain_size)
    if _digest(plain) != digest:
        raise BadBinaryError("a compressed bundle of its GPU code is damaged")
    plain = _pruned_plain(plain, keeps)
    for level in _LEVELS:
        frame = _compressed(plain, level)
        rest = len(bundle) - layout.size - len(frame) - _SKIPPABLE.size
        if rest >= 0:
            header = layout.pack(magic, version, method, len(bundle), len(plain), _digest(plain))
            # Some readers ignore the total size, so the rest is a frame that zstd skips.
            return header + frame + _SKIPPABLE.pack(_SKIPPABLE_MAGIC, rest)
    raise BadBinaryError("a bundle of its GPU code would not fit its place once pruned")


def _compressed(plain: bytes, level: int) -> bytes:
    import zstandard

    # clang too matches over long distances: the architectures' code is alike, but lies far apart.
    parameters = zstandard.ZstdCompressionParameters.from_level(
        level, source_size=len(plain), enable_ldm=True, window_log=27
    )
    return zstandard.ZstdCompressor(compression_params=parameters).compress(plain)


def _digest(plain: bytes) -> bytes:
    return hashlib.md5(plain, usedforsecurity=False).digest()[:8]


def _pruned_plain(bundle: bytes, keeps: Callable[[str], bool]) -> bytes:
    if (rows := _rows(bundle, len(bundle))) is None:
        raise BadBinaryError("a bundle of its GPU code is damaged")
    kept = [row for row in rows if keeps(row.name)]
    new = bytearray(len(bundle))
    index = b"".join(_ROW.pack(row.offset, row.size, len(row.id)) + row.id for row in kept)
    index = _PLAIN + _COUNT.pack(len(kept)) + index
    new[: len(index)] = index
    for offset, size, _ in kept:
        new[offset : offset + size] = bundle[offset : offset + size]
    return bytes(new)
