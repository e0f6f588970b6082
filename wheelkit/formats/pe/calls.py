"""Proof that an import is a function, from the instructions that use its slot.

A call through the slot is proof. A jump is not, alone: an import library that does not know a
variable from a function links a dead jump thunk for it too.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from wheelkit.core.binary import SymbolId
from wheelkit.core.fileview import open_view
from wheelkit.formats.calls.instructions import branch_target
from wheelkit.formats.pe import arm64
from wheelkit.formats.pe import layout as pe
from wheelkit.formats.pe.image import Image
from wheelkit.formats.pe.read import export_addresses
from wheelkit.formats.x86 import loaded_addresses
from wheelkit.proxy.code import aarch64_jump_through

# Within a piece this small, the top two bytes of a slot's displacement take only a few values.
_PIECE = 1 << 16
_CALL, _JUMP = b"\xff\x15", b"\xff\x25"
_ARM_BRANCH_TO_REGISTER = re.compile(rb"[\x1f\x3f]\xd6")  # the top halves of br and blr
_ARM_BRANCH = re.compile(rb"[\x14-\x17\x94-\x97]")  # the top bytes of b and bl


def called_imports(path: Path, libraries: Collection[str]) -> set[tuple[str, SymbolId]]:
    """Which eager imports from `libraries` (in lower case) are proven to be functions."""
    with open_view(path) as view:
        image = Image(view)
        imports = _slots(image, libraries)
        prove = _called_on_arm if image.arch == "aarch64" else _called_on_x86
        return {imports[slot] for slot in prove(image, imports)} if imports else set()


def addressed_imports(path: Path, library: str) -> set[SymbolId]:
    """The eager imports whose slot is read, not only called or jumped through. Not for ARM64."""
    return {symbol for symbol, used in _uses(path, library).items() if used - {_CALL, _JUMP}}


def jumped_imports(path: Path, library: str) -> set[SymbolId]:
    """The eager imports whose slot is jumped through. Not for ARM64."""
    return {symbol for symbol, used in _uses(path, library).items() if _JUMP in used}


def _uses(path: Path, library: str) -> dict[SymbolId, set[bytes]]:
    with open_view(path) as view:
        image = Image(view)
        imports = _slots(image, [library.lower()])
        uses = _uses_on_x86(image, imports) if imports and image.arch != "aarch64" else {}
        return {imports[slot][1]: used for slot, used in uses.items()}


def addressed_exports(path: Path, symbols: Collection[SymbolId]) -> set[SymbolId]:
    """Which of these exports the file takes the address of itself."""
    with open_view(path) as view:
        image = Image(view)
        wanted = {s: address for s, address in export_addresses(image).items() if s in symbols}
        taken = set()
        for start, code in _code(image, 8) if image.arch == "x86_64" else ():
            taken |= set(wanted.values()).intersection(loaded_addresses(code, start))
        for _, content in _code(image, 8, pe.SECTION_READ):
            taken |= {a for a in wanted.values() if image.pointer.pack(image.base + a) in content}
        return {symbol for symbol, address in wanted.items() if address in taken}


def _slots(image: Image, libraries: Collection[str]) -> dict[int, tuple[str, SymbolId]]:
    return {
        slot: (entry.library.lower(), symbol)
        for entry in image.imports
        if not entry.delayed and entry.library.lower() in libraries
        for slot, symbol in entry.slots.items()
    }


def _code(
    image: Image, overlap: int, flag: int = pe.SECTION_EXECUTE
) -> Iterator[tuple[int, bytes]]:
    for section in image.sections:
        if section.characteristics & flag:
            for start in range(0, section.raw_size, _PIECE):
                size = min(_PIECE + overlap, section.raw_size - start)
                code = image.view.read(section.raw_offset + start, size, "its code")
                yield section.address + start, code


def _called_on_x86(image: Image, slots: Collection[int]) -> set[int]:
    """A jump counts when no instruction reads the slot, as one must to reach a variable."""
    uses = _uses_on_x86(image, slots)
    return {slot for slot, used in uses.items() if _CALL in used or used == {_JUMP}}


def _uses_on_x86(image: Image, slots: Collection[int]) -> dict[int, set[bytes]]:
    """The two bytes before each operand that is the slot."""
    opcodes: dict[int, set[bytes]] = defaultdict(set)
    ranges = {slot >> 12 << 12 for slot in slots}
    for address, code in _code(image, overlap=5):
        # An operand is the slot's address on x86, and its distance from the next byte on x64.
        bias, reach = (image.base, 0) if image.arch == "i686" else (-address - 4, len(code))
        tops = {
            top & 0xFFFF
            for start in ranges
            for top in range(start + bias - reach >> 16, (start + bias + 0xFFF >> 16) + 1)
        }
        for top in tops:
            pattern = pe.U16.pack(top)
            found = code.find(pattern, 4)
            while found >= 0:
                operand = found - 2
                slot = pe.U32.unpack_from(code, operand)[0] - bias + (operand if reach else 0)
                is_memory_operand = code[operand - 1] & 0xC7 == 5 or not reach
                if slot & 0xFFFFFFFF in slots and is_memory_operand:
                    opcodes[slot & 0xFFFFFFFF].add(code[operand - 2 : operand])
                found = code.find(pattern, found + 1)
    return opcodes


def _called_on_arm(image: Image, slots: Collection[int]) -> set[int]:
    """A jump counts unless it has a thunk's form and nothing branches to that thunk."""
    called, thunks = set(), {}
    for address, code in _code(image, arm64.LOOK_BACK):
        for match in _ARM_BRANCH_TO_REGISTER.finditer(code):
            branch = match.end() - 4
            if branch % 4 == 0 and (slot := arm64.slot_behind(code, address, branch)) in slots:
                start = address + branch - 8
                if code[branch - 8 : branch + 4] == aarch64_jump_through(start, slot):
                    thunks[start] = slot
                else:
                    called.add(slot)
    for address, code in _code(image, 0) if set(thunks.values()) - called else ():
        for match in _ARM_BRANCH.finditer(code[3::4]):
            position = 4 * match.start()
            target = branch_target(pe.U32.unpack_from(code, position)[0], address + position)
            if target in thunks:
                called.add(thunks[target])
    return called
