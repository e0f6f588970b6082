"""clang's offload bundles, plain and compressed, as its ClangOffloadBundler manual has them."""

import hashlib
import re
import struct
import zlib
from collections.abc import Callable, Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from wheelkit.core.blob import align_up
from wheelkit.core.errors import BadBinaryError
from wheelkit.core.fileview import LARGEST_TABLE, FileView
from wheelkit.formats.kernels.records import Container, Entry

_PLAIN, _COMPRESSED = b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB"
_COUNT, _ROW = struct.Struct("<Q"), struct.Struct("<QQQ")
# By version: magic, version, method, total size, plain size, and the start of the plain MD5.
_HEADERS = {2: struct.Struct("<4sHHII8s"), 3: struct.Struct("<4sHHQQ8s")}
_ZSTD = 1
_SKIPPABLE = struct.Struct("<II")
_ALIGNMENT = 1 << 12
_LARGEST_INDEX = 1 << 14
_LEVEL = 19


class _Row(NamedTuple):
    offset: int
    size: int
    id: bytes

    @property
    def name(self) -> str:
        found = re.search(rb"-(gfx[\w:+-]+)$", self.id)
        return found[1].decode() if found else ""


def containers(view: FileView, section: range) -> Iterator[Container]:
    offset = section.start
    while offset + 32 <= section.stop:
        magic, found = view.read(offset, len(_PLAIN), "a bundle"), None
        if magic == _PLAIN or magic.startswith(_COMPRESSED):
            start = view.read(offset, min(1 << 18, section.stop - offset), "a bundle")
            read = _plain_container if magic == _PLAIN else _compressed_container
            found = read(start, range(offset, section.stop))
            yield found or Container("amd", range(offset, offset), (), is_editable=False)
        end = found.extent.stop if found else offset + 1
        offset = section.start + align_up(end - section.start, _ALIGNMENT)


def _rows(bundle: bytes, size: int) -> list[_Row] | None:
    """`bundle` may be only the start of one that has at most `size` bytes."""
    rows, position = [], len(_PLAIN) + _COUNT.size
    try:
        for _ in range(_COUNT.unpack_from(bundle, len(_PLAIN))[0]):
            offset, length, id_length = _ROW.unpack_from(bundle, position)
            position += _ROW.size + id_length
            rows.append(_Row(offset, length, bundle[position - id_length : position]))
    except (struct.error, OverflowError):
        return None
    edges = [position, *(e for r in sorted(rows) if r.size for e in (r.offset, sum(r[:2]))), size]
    return rows if rows and bundle.startswith(_PLAIN) and edges == sorted(edges) else None


def _plain_container(start: bytes, room: range) -> Container | None:
    if (rows := _rows(start, len(room))) is None or not any(row.size for row in rows):
        return None
    entries = tuple(Entry(row.name, room[row.offset :][: row.size]) for row in rows if row.size)
    return Container("amd", range(room.start, max(e.extent.stop for e in entries)), entries)


def _compressed_container(start: bytes, room: range) -> Container | None:
    if (layout := _HEADERS.get(int.from_bytes(start[4:6], "little"))) is None:
        return None
    _, _, method, total, plain_size, _ = layout.unpack_from(start)
    rows = _rows(_inflated(start[layout.size :], method, _LARGEST_INDEX), plain_size)
    if rows is None or not layout.size < total <= len(room):
        return None
    rows = [row for row in rows if row.size]
    edges = (total * each // plain_size for each in accumulate((r.size for r in rows), initial=0))
    entries = (Entry(r.name, room[a:b]) for r, (a, b) in zip(rows, pairwise(edges), strict=True))
    is_editable = method == _ZSTD and plain_size <= LARGEST_TABLE
    return Container("amd", room[:total], tuple(entries), is_editable)


def _inflated(stream: bytes, method: int, most: int) -> bytes:
    import zstandard

    try:
        if method == _ZSTD:
            return zstandard.ZstdDecompressor().stream_reader(stream).read(most)
        return zlib.decompressobj().decompress(stream, most)
    except (zstandard.ZstdError, zlib.error):
        return b""


def pruned(bundle: bytes, keeps: Callable[[str], bool]) -> bytes:
    """Zeros are to fill the rest of its place. The code that stays keeps its offset."""
    if bundle.startswith(_PLAIN):
        return _without(bundle, keeps)
    import zstandard

    layout = _HEADERS[int.from_bytes(bundle[4:6], "little")]
    *start, _, plain_size, digest = layout.unpack_from(bundle)
    plain = _inflated(bundle[layout.size :], _ZSTD, plain_size)
    if _digest(plain) != digest:
        raise BadBinaryError("a compressed bundle of its GPU code is damaged")
    plain = _without(plain, keeps)
    # As clang does: the architectures' code is alike, and lies far apart.
    for level in (3, _LEVEL):
        far = zstandard.ZstdCompressionParameters.from_level(
            level, source_size=len(plain), enable_ldm=True, window_log=27
        )
        frame = zstandard.ZstdCompressor(compression_params=far).compress(plain)
        # Some readers ignore the total size, so the rest is a frame that zstd skips.
        if (rest := len(bundle) - layout.size - len(frame) - _SKIPPABLE.size) >= 0:
            header = layout.pack(*start, len(bundle), len(plain), _digest(plain))
            return header + frame + _SKIPPABLE.pack(0x184D2A50, rest)
    raise BadBinaryError("a bundle of its GPU code would not fit its place once pruned")


def _digest(plain: bytes) -> bytes:
    return hashlib.md5(plain, usedforsecurity=False).digest()[:8]


def _without(bundle: bytes, keeps: Callable[[str], bool]) -> bytes:
    if (rows := _rows(bundle, len(bundle))) is None:
        raise BadBinaryError("a bundle of its GPU code is damaged")
    kept, new = [row for row in rows if keeps(row.name)], bytearray(len(bundle))
    index = b"".join(_ROW.pack(row.offset, row.size, len(row.id)) + row.id for row in kept)
    index = _PLAIN + _COUNT.pack(len(kept)) + index
    new[: len(index)] = index
    for offset, size, _ in kept:
        new[offset : offset + size] = bundle[offset : offset + size]
    return bytes(new)
