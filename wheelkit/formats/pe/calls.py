"""Proves that an import is a function, from the instructions that use its slot.

A "slot" is the pointer that the loader fills with the import's address. A call through it is proof.
A jump alone is not: an import library that cannot tell a variable from a function adds an unused
jump for the variable too.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from wheelkit.core.binary import SymbolId
from wheelkit.core.fileview import open_view
from wheelkit.formats.calls.arm import branch_target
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
        if not imports:
            return set()
        find_called = _called_on_arm if image.arch == "aarch64" else _called_on_x86
        return {imports[slot] for slot in find_called(image, imports)}


def addressed_imports(path: Path, library: str) -> set[SymbolId]:
    """The eager imports whose slot is read, not only called or jumped through; none on ARM64."""
    return {symbol for symbol, used in _uses(path, library).items() if used - {_CALL, _JUMP}}


def jumped_imports(path: Path, library: str) -> set[SymbolId]:
    """The eager imports whose slot is jumped through; none on ARM64."""
    return {symbol for symbol, used in _uses(path, library).items() if _JUMP in used}


def _uses(path: Path, library: str) -> dict[SymbolId, set[bytes]]:
    with open_view(path) as view:
        image = Image(view)
        imports = _slots(image, [library.lower()])
        if not imports or image.arch == "aarch64":
            return {}
        uses = _uses_on_x86(image, imports)
        return {imports[slot][1]: used for slot, used in uses.items()}


def addressed_exports(path: Path, symbols: Collection[SymbolId]) -> set[SymbolId]:
    """Those of the exports whose address the file itself takes."""
    with open_view(path) as view:
        image = Image(view)
        exports = export_addresses(image)
        wanted = {symbol: address for symbol, address in exports.items() if symbol in symbols}
        addresses = set(wanted.values())
        taken = set()
        if image.arch == "x86_64":
            for start, code in _pieces(image, overlap=8):
                taken |= addresses.intersection(loaded_addresses(code, start))
        for _, content in _pieces(image, overlap=8, flag=pe.SECTION_READ):
            for address in addresses:
                if image.pointer.pack(image.base + address) in content:
                    taken.add(address)
        return {symbol for symbol, address in wanted.items() if address in taken}


def _slots(image: Image, libraries: Collection[str]) -> dict[int, tuple[str, SymbolId]]:
    """The library and symbol of each eager import from these libraries, by its slot's address."""
    slots = {}
    for entry in image.imports:
        library = entry.library.lower()
        if not entry.delayed and library in libraries:
            for slot, symbol in entry.slots.items():
                slots[slot] = (library, symbol)
    return slots


def _pieces(
    image: Image, overlap: int, flag: int = pe.SECTION_EXECUTE
) -> Iterator[tuple[int, bytes]]:
    """Yields the sections that have the flag in pieces, each with its address.

    A piece runs `overlap` bytes into the next, so that no instruction is missed for being cut.
    """
    for section in image.sections:
        if section.characteristics & flag:
            for start in range(0, section.raw_size, _PIECE):
                size = min(_PIECE + overlap, section.raw_size - start)
                code = image.view.read(section.raw_offset + start, size, "its code")
                yield section.address + start, code


def _called_on_x86(image: Image, slots: Collection[int]) -> set[int]:
    """The slots that are called through, or that are jumped through and never read.

    Code must read a slot to reach a variable, so a slot that is never read holds a function.
    """
    uses = _uses_on_x86(image, slots)
    return {slot for slot, used in uses.items() if _CALL in used or used == {_JUMP}}


def _uses_on_x86(image: Image, slots: Collection[int]) -> dict[int, set[bytes]]:
    """For each slot, the two bytes before every operand that refers to it, such as `_CALL`.

    Decoding all code would be slow, so this searches for the upper half of such an operand.
    """
    opcodes: dict[int, set[bytes]] = defaultdict(set)
    slot_pages = {slot & ~0xFFF for slot in slots}
    # An operand is the slot's address on x86, and its distance from the next byte on x64.
    is_relative = image.arch != "i686"
    for address, code in _pieces(image, overlap=5):
        # An operand at the very start of the piece would be the slot plus this.
        bias = -(address + 4) if is_relative else image.base
        spread = len(code) if is_relative else 0
        for upper_half in _upper_halves(slot_pages, bias, spread):
            pattern = pe.U16.pack(upper_half)
            found = code.find(pattern, 4)
            while found >= 0:
                operand = found - 2
                slot = pe.U32.unpack_from(code, operand)[0] - bias
                if is_relative:
                    slot += operand
                slot &= 0xFFFFFFFF
                # On x64, the ModRM byte before a relative operand has a form of its own.
                if slot in slots and (not is_relative or code[operand - 1] & 0xC7 == 5):
                    opcodes[slot].add(code[operand - 2 : operand])
                found = code.find(pattern, found + 1)
    return opcodes


def _upper_halves(slot_pages: set[int], bias: int, spread: int) -> set[int]:
    """The values that the top 16 bits of an operand can have if it refers to one of the pages.

    The operand is a slot plus `bias`, less up to `spread` for its place in the code.
    """
    halves = set()
    for page in slot_pages:
        lowest = page + bias - spread
        highest = page + bias + 0xFFF
        for half in range(lowest >> 16, (highest >> 16) + 1):
            halves.add(half & 0xFFFF)
    return halves


def _called_on_arm(image: Image, slots: Collection[int]) -> set[int]:
    """The slots that are branched through, other than by a thunk that nothing branches to."""
    called = set()
    # The slot that each thunk jumps through, by the thunk's address.
    thunks = {}
    for address, code in _pieces(image, overlap=arm64.LOOK_BACK):
        for match in _ARM_BRANCH_TO_REGISTER.finditer(code):
            branch = match.end() - 4
            if branch % 4:
                continue
            slot = arm64.slot_behind(code, address, branch)
            if slot not in slots:
                continue
            thunk = address + branch - 8
            if code[branch - 8 : branch + 4] == aarch64_jump_through(thunk, slot):
                thunks[thunk] = slot
            else:
                called.add(slot)
    if not called.issuperset(thunks.values()):
        called.update(thunks[thunk] for thunk in _branched_to(image, thunks))
    return called


def _branched_to(image: Image, addresses: Collection[int]) -> Iterator[int]:
    """Yields each of the addresses whenever an ARM64 `b` or `bl` goes to it."""
    for start, code in _pieces(image, overlap=0):
        top_bytes = code[3::4]
        for match in _ARM_BRANCH.finditer(top_bytes):
            position = 4 * match.start()
            target = branch_target(pe.U32.unpack_from(code, position)[0], start + position)
            if target in addresses:
                yield target
