"""The hash and version tables through which a loader finds a proxy's exports."""

import struct
from collections.abc import Sequence

from wheelkit.core.blob import Blob, encode_text

_FILTER_SHIFT = 6
_VERDEF = struct.Struct("<4H3I2I")  # with its one Verdaux
_VERDAUX_OFFSET = 20
_VER_FLG_BASE = 1


def _gnu_hash(name: str) -> int:
    value = 5381
    for byte in encode_text(name)[:-1]:
        value = (value * 33 + byte) & 0xFFFFFFFF
    return value


def _sysv_hash(name: str) -> int:
    value = 0
    for byte in encode_text(name)[:-1]:
        value = (value << 4) + byte
        value = (value ^ (value >> 24 & 0xF0)) & 0x0FFFFFFF
    return value


def gnu_hash_table(names: Sequence[str], first_position: int) -> tuple[list[str], bytes]:
    """The order that the symbol table must have from `first_position` on, and the table."""
    bucket_count = max(1, len(names) // 2)
    hashed = sorted(((_gnu_hash(name), name) for name in names), key=lambda e: e[0] % bucket_count)
    bloom = [0] * (1 << (len(names) // 8).bit_length())
    buckets = [0] * bucket_count
    chain: list[int] = []
    for position, (value, _) in enumerate(hashed, first_position):
        bloom[value // 64 % len(bloom)] |= 1 << value % 64 | 1 << (value >> _FILTER_SHIFT) % 64
        if buckets[value % bucket_count]:
            chain[-1] &= ~1  # the low bit marks a bucket's last symbol
        else:
            buckets[value % bucket_count] = position
        chain.append(value | 1)
    table = struct.pack(
        f"<4I{len(bloom)}Q{bucket_count + len(chain)}I",
        *(bucket_count, first_position, len(bloom), _FILTER_SHIFT, *bloom, *buckets, *chain),
    )
    return [name for _, name in hashed], table


def version_definitions(names: Sequence[str], strings: Blob) -> bytes:
    """Version `names[n]` gets index n + 1. The first is the file's own name."""
    return b"".join(
        _VERDEF.pack(
            *(1, _VER_FLG_BASE if index == 1 else 0, index, 1, _sysv_hash(name), _VERDAUX_OFFSET),
            *(_VERDEF.size if index < len(names) else 0, strings.text(name), 0),
        )
        for index, name in enumerate(names, 1)
    )
