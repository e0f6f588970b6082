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
    """Returns the order that the symbols must have from `first_position` on, and the table."""
    bucket_count = max(1, len(names) // 2)
    hashes = {name: _gnu_hash(name) for name in names}
    order = sorted(names, key=lambda name: hashes[name] % bucket_count)
    bloom = [0] * (1 << (len(names) // 8).bit_length())
    buckets = [0] * bucket_count
    chain: list[int] = []
    for position, name in enumerate(order, first_position):
        value = hashes[name]
        first_bit = value % 64
        second_bit = (value >> _FILTER_SHIFT) % 64
        bloom[value // 64 % len(bloom)] |= (1 << first_bit) | (1 << second_bit)
        bucket = value % bucket_count
        if buckets[bucket]:
            chain[-1] &= ~1  # The low bit marks a bucket's last symbol.
        else:
            buckets[bucket] = position
        chain.append(value | 1)
    table = struct.pack("<4I", bucket_count, first_position, len(bloom), _FILTER_SHIFT)
    table += struct.pack(f"<{len(bloom)}Q", *bloom)
    table += struct.pack(f"<{bucket_count + len(chain)}I", *buckets, *chain)
    return order, table


def version_definitions(names: Sequence[str], strings: Blob) -> bytes:
    """The table that defines these versions, from index 1. The first is the file's own name."""
    definitions = []
    for index, name in enumerate(names, 1):
        definition = _VERDEF.pack(
            1,  # vd_version
            _VER_FLG_BASE if index == 1 else 0,  # vd_flags
            index,  # vd_ndx
            1,  # vd_cnt
            _sysv_hash(name),  # vd_hash
            _VERDAUX_OFFSET,  # vd_aux
            _VERDEF.size if index < len(names) else 0,  # vd_next
            strings.text(name),  # vda_name
            0,  # vda_next
        )
        definitions.append(definition)
    return b"".join(definitions)
