"""Hand-made deflate blocks (RFC 1951) that join bit streams without adding content."""

from __future__ import annotations

import struct
from typing import NamedTuple

STORED_TYPE = 0
FIXED_TYPE = 1
DYNAMIC_TYPE = 2


class Bits(NamedTuple):
    """A string of bits, the first in the lowest place, as deflate packs them."""

    value: int
    length: int

    @classmethod
    def lowest(cls, byte: int, length: int) -> Bits:
        return cls(byte & ((1 << length) - 1), length)

    def then(self, *others: Bits) -> Bits:
        """Returns these bits followed by the others."""
        value, length = self
        for other in others:
            value |= other.value << length
            length += other.length
        return Bits(value, length)

    def padded(self) -> bytes:
        return self.value.to_bytes((self.length + 7) // 8, "little")


def _header(block_type: int, *, final: bool = False) -> Bits:
    return Bits(block_type << 1 | final, 3)


def _empty_dynamic_block() -> Bits:
    """An empty dynamic block of 95 bits. Its codes are complete, as some inflaters insist."""
    code_length_order = (16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15)
    # Only two symbols have a code: 1 (a code length of one) and 18 (a run of 11 or more zeros).
    length_one = Bits(0, 1)
    zero_run = Bits(1, 1)
    return _header(DYNAMIC_TYPE).then(
        Bits(257 - 257, 5),  # literal and length codes
        Bits(2 - 1, 5),  # distance codes
        Bits(len(code_length_order) - 4, 4),
        *(Bits(int(symbol in (1, 18)), 3) for symbol in code_length_order),
        length_one,  # literal 0
        zero_run.then(Bits(138 - 11, 7)),
        zero_run.then(Bits(117 - 11, 7)),
        length_one,  # end of block
        length_one,  # distance 0
        length_one,  # distance 1
        Bits(1, 1),  # the block's content: its end
    )


EMPTY_FIXED = _header(FIXED_TYPE).then(Bits(0, 7))
EMPTY_DYNAMIC = _empty_dynamic_block()


def then_stored(bits: Bits, data: bytes, *, final: bool = False) -> bytes:
    """`bits` and then a stored block, which ends on a byte boundary."""
    header = bits.then(_header(STORED_TYPE, final=final)).padded()
    return header + struct.pack("<HH", len(data), len(data) ^ 0xFFFF) + data


def lead_in(byte: int, first_bit: int) -> bytes:
    """Returns the bytes that start a copy of blocks whose first bit is `first_bit` of `byte`.

    Empty blocks fill the bits before it. The copied blocks thus keep their position within a byte,
    which matters because a stored block is padded to a byte boundary.
    """
    # A fixed block moves the position by two bits; only the dynamic one moves it by an odd number.
    bits = EMPTY_DYNAMIC if first_bit % 2 else Bits(0, 0)
    while bits.length % 8 != first_bit:
        bits = bits.then(EMPTY_FIXED)
    return bits.then(Bits(byte >> first_bit, 8 - first_bit)).padded()
