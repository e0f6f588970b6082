"""Just enough ARM64 decoding to see where a branch goes."""

from wheelkit.formats.calls.instructions import adrp_page
from wheelkit.formats.pe import layout as pe

LOOK_BACK = 256  # bytes between the load of an import's address and its call


def slot_behind(code: bytes, address: int, branch: int) -> int:
    """Follow the branch's register back through `adrp; [add;] ldr`. Anything else gives -1."""
    register = pe.U32.unpack_from(code, branch)[0] >> 5 & 31
    loaded, slot = False, 0
    for position in range(branch - 4, max(branch - LOOK_BACK, 0) - 4, -4):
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
