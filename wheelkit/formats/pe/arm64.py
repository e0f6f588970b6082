"""Just enough ARM64 decoding to see where a branch goes."""

from wheelkit.formats.calls import arm
from wheelkit.formats.pe import layout as pe

# At most this many bytes may lie between the load of an import's address and its call.
LOOK_BACK = 256


def slot_behind(code: bytes, address: int, branch: int) -> int:
    """The import slot that the `br` or `blr` at offset `branch` goes through, or -1 if unclear.

    It follows the branch's register back through `adrp; [add;] ldr`. `code` starts at `address`.
    """
    register = arm.source(pe.U32.unpack_from(code, branch)[0])
    has_seen_load = False
    offset_in_page = 0
    for position in range(branch - 4, max(branch - LOOK_BACK, 0) - 4, -4):
        (instruction,) = pe.U32.unpack_from(code, position)
        if not _may_change(instruction, register):
            continue
        if arm.destination(instruction) != register:
            break
        if not has_seen_load and arm.is_ldr(instruction):
            has_seen_load = True
            offset_in_page = 8 * arm.immediate(instruction)
        elif has_seen_load and arm.is_add(instruction):
            offset_in_page += arm.immediate(instruction)
        elif has_seen_load and arm.is_adrp(instruction):
            return arm.adrp_page(instruction, address + position) + offset_in_page
        else:
            break
        register = arm.source(instruction)
    return -1


def _may_change(instruction: int, register: int) -> bool:
    """Whether the register's value may come from this instruction, or from a path through it."""
    if instruction >> 26 == arm.BL or instruction >> 21 == 0x6B1:  # bl, blr
        return not 19 <= register <= 28  # A callee must preserve these.
    if instruction >> 26 == arm.B or instruction >> 25 == 0x6B:  # b, br, ret
        return True
    if instruction & 0x0A000000 == 0x08000000:  # loads and stores
        is_vector = instruction >> 26 & 1
        is_load = instruction >> 22 & 1
        is_pair = instruction & 0x38000000 == 0x28000000
        is_plain = instruction & 0x3B800000 == 0x39000000  # unsigned offset, no sign extension
        if is_vector or ((is_pair or is_plain) and not is_load):
            return False
        if is_pair and instruction >> 10 & 31 == register:
            return True
    return instruction & 31 == register
