"""The machine code of a proxy, the small library that stands in for a lazily loaded one.

Each function has a *stub*, the exported address, which jumps through a pointer called its *slot*.
The slot starts out pointing at a *thunk*, which passes the function's *record* in the proxy's table
to the hook, the shared native code that loads the real library.
"""

import struct
from collections.abc import Sequence
from typing import NamedTuple

_PIECE = 16
_ENDBR64 = bytes.fromhex("f30f1efa")
_BTI_C = 0xD503245F


class CodeLayout(NamedTuple):
    """Where the code lies: the jump to the hook, a stub per function, then a thunk per record."""

    address: int
    function_count: int

    @staticmethod
    def size_for(function_count: int) -> int:
        return _PIECE * (2 * function_count + 2)

    def stub(self, index: int) -> int:
        return self.address + _PIECE * (1 + index)

    def thunk(self, index: int) -> int:
        return self.stub(self.function_count + index)

    @property
    def attach(self) -> int:
        """The thunk of the proxy's constructor, whose record comes last."""
        return self.thunk(self.function_count)


def write_code(
    arch: str, layout: CodeLayout, slots: Sequence[int], records: Sequence[int], hook_slot: int
) -> bytes:
    """The code for these addresses. Only i686's holds absolute ones: see `absolute_fields`."""
    jump_through, pass_record, filler = _GENERATORS[arch]
    pieces = [jump_through(layout.address, hook_slot, to_hook=True)]
    for index, slot in enumerate(slots):
        pieces.append(jump_through(layout.stub(index), slot, to_hook=False))
    for index, record in enumerate(records):
        pieces.append(pass_record(layout.thunk(index), record, layout.address))
    return b"".join(piece.ljust(_PIECE, filler) for piece in pieces)


def absolute_fields(arch: str, layout: CodeLayout) -> list[int]:
    """Where the code holds an address that the loader must relocate."""
    if arch != "i686":
        return []
    jumps = [layout.address, *map(layout.stub, range(layout.function_count))]
    thunks = map(layout.thunk, range(layout.function_count + 1))
    # The address follows the opcode, which is two bytes for jmp and one for push.
    return [jump + 2 for jump in jumps] + [thunk + 1 for thunk in thunks]


def _x86_64_jump(here: int, slot: int, to_hook: bool) -> bytes:
    return _ENDBR64 + struct.pack("<2si", b"\xff\x25", slot - (here + 10))  # jmp [slot]


def _x86_64_thunk(here: int, record: int, to: int) -> bytes:
    # lea r11, [record]; jmp to
    return _ENDBR64 + struct.pack(
        "<3sici", b"\x4c\x8d\x1d", record - (here + 11), b"\xe9", to - (here + 16)
    )


def _i686_jump(here: int, slot: int, to_hook: bool) -> bytes:
    return struct.pack("<2sI", b"\xff\x25", slot)  # jmp [slot]


def _i686_thunk(here: int, record: int, to: int) -> bytes:
    return struct.pack("<cIci", b"\x68", record, b"\xe9", to - (here + 10))  # push record; jmp to


def _adrp(register: int, here: int, target: int) -> int:
    pages = (target >> 12) - (here >> 12)
    low_bits = pages & 3
    high_bits = pages >> 2 & 0x7FFFF
    return 0x90000000 | low_bits << 29 | high_bits << 5 | register


def aarch64_jump_through(here: int, slot: int, register: int = 16) -> bytes:
    """The code at address `here` that jumps to the address in the slot: adrp; ldr; br."""
    word_in_page = (slot & 0xFFF) >> 3
    load = 0xF9400000 | word_in_page << 10 | register << 5 | register
    branch = 0xD61F0000 | register << 5
    return struct.pack("<3I", _adrp(register, here, slot), load, branch)


def _aarch64_jump(here: int, slot: int, to_hook: bool) -> bytes:
    register = 17 if to_hook else 16  # x16 carries the record to the hook
    return struct.pack("<I", _BTI_C) + aarch64_jump_through(here + 4, slot, register)


def _aarch64_thunk(here: int, record: int, to: int) -> bytes:
    # adrp x16, record; add x16, x16, record; b to
    add = 0x91000000 | (record & 0xFFF) << 10 | 16 << 5 | 16
    distance_in_words = (to - (here + 12)) >> 2
    branch = 0x14000000 | (distance_in_words & 0x3FFFFFF)
    return struct.pack("<4I", _BTI_C, _adrp(16, here + 4, record), add, branch)


# For each architecture: the writer of jumps, the writer of thunks, and the byte that pads them.
_GENERATORS = {
    "x86_64": (_x86_64_jump, _x86_64_thunk, b"\xcc"),
    "i686": (_i686_jump, _i686_thunk, b"\xcc"),
    "aarch64": (_aarch64_jump, _aarch64_thunk, b"\0"),
}
