"""Proof that an import is a function: some instruction calls or jumps through its slot."""

from __future__ import annotations

import re
import struct
from collections.abc import Collection, Iterator
from pathlib import Path

from wheelkit.binary import SymbolId
from wheelkit.fileview import open_view
from wheelkit.pe import layout as pe
from wheelkit.pe.image import Image

_CHUNK = 4 << 20
_LOOK_BACK = 64  # instructions, on Arm
_OVERLAP = 4 * _LOOK_BACK
# Jumps, then calls: the linker's few jump thunks often prove every import, and end the search.
_X86_OPCODES = (b"\xff\x25", b"\xff\x15")
_ARM_OPCODES = (b"\x1f\xd6", b"\x3f\xd6")  # the top halves of br and blr


def called_imports(path: Path, libraries: Collection[str]) -> set[tuple[str, SymbolId]]:
    """Which eager imports from `libraries` (in lower case) the file's code calls."""
    with open_view(path) as view:
        image = Image(view)
        unproven = {
            slot: (entry.library.lower(), symbol)
            for entry in image.imports
            if not entry.delayed and entry.library.lower() in libraries
            for slot, symbol in entry.slots.items()
        }
        called = set()
        for opcode in _ARM_OPCODES if image.arch == "aarch64" else _X86_OPCODES:
            for address, code in _code_chunks(image):
                if not unproven:
                    return called
                for slot in unproven.keys() & _slots_used(image, address, code, opcode):
                    called.add(unproven.pop(slot))
        return called


def _code_chunks(image: Image) -> Iterator[tuple[int, bytes]]:
    for section in image.sections:
        if section.characteristics & pe.SECTION_EXECUTE:
            for start in range(0, section.raw_size, _CHUNK):
                size = min(_CHUNK + _OVERLAP, section.raw_size - start)
                code = image.view.read(section.raw_offset + start, size, "its code")
                yield section.address + start, code


def _slots_used(image: Image, address: int, code: bytes, opcode: bytes) -> set[int]:
    ends = [match.end() for match in re.finditer(re.escape(opcode), code)]
    if image.arch == "aarch64":
        return {_arm_slot(code, address, end - 4) for end in ends if end % 4 == 0}
    ends = [end for end in ends if end + 4 <= len(code)]
    if image.arch == "i686":
        return {pe.U32.unpack_from(code, end)[0] - image.base for end in ends}
    displacement = struct.Struct("<i").unpack_from
    return {address + end + 4 + displacement(code, end)[0] for end in ends}


def adrp_page(instruction: int, address: int) -> int:
    pages = (instruction >> 5 & 0x7FFFF) << 2 | instruction >> 29 & 3
    return (address & ~0xFFF) + ((pages ^ 1 << 20) - (1 << 20) << 12)


def _arm_slot(code: bytes, address: int, branch: int) -> int:
    """Follow the branch's register back through `adrp; [add;] ldr`. Anything else gives -1."""
    register = pe.U32.unpack_from(code, branch)[0] >> 5 & 31
    loaded, slot = False, 0
    for position in range(branch - 4, max(branch - _OVERLAP, 0) - 4, -4):
        (instruction,) = pe.U32.unpack_from(code, position)
        if not _may_change(instruction, register):
            continue
        if instruction & 31 != register:
            break
        immediate = instruction >> 10 & 0xFFF
        if not loaded and instruction & 0xFFC00000 == 0xF9400000:  # ldr
            loaded, slot = True, 8 * immediate
        elif loaded and instruction & 0xFFC00000 == 0x91000000:  # add
            slot += immediate
        elif loaded and instruction & 0x9F000000 == 0x90000000:  # adrp
            return slot + adrp_page(instruction, address + position)
        else:
            break
        register = instruction >> 5 & 31
    return -1


def _may_change(instruction: int, register: int) -> bool:
    """Whether the register's value may come from this instruction, or from a path through it."""
    if instruction >> 26 == 0x25 or instruction >> 21 == 0x6B1:  # bl, blr
        return not 19 <= register <= 28
    if instruction >> 26 == 0x05 or instruction >> 25 == 0x6B:  # b, br, ret
        return True
    if instruction & 0x0A000000 == 0x08000000:  # loads and stores
        is_vector, is_load = instruction >> 26 & 1, instruction >> 22 & 1
        is_pair = instruction & 0x38000000 == 0x28000000
        is_plain = instruction & 0x3B800000 == 0x39000000  # unsigned offset, no sign extension
        if is_vector or ((is_pair or is_plain) and not is_load):
            return False
        if is_pair and instruction >> 10 & 31 == register:
            return True
    return instruction & 31 == register
