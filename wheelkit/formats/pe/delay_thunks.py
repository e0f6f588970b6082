"""Redirects a linker-made delay import to a proxy, wheelkit's stand-in for the DLL.

Until its first call, a delay import's slot points at a "thunk", a few instructions that call the
linker's helper. That thunk becomes a jump through a new, eager import of the proxy. The delay
tables, the relocations and the Control Flow Guard tables stay as they are.
"""

import struct

from wheelkit.core.errors import RefusedError
from wheelkit.core.splice import Splice
from wheelkit.formats.calls import arm
from wheelkit.formats.pe.image import Image
from wheelkit.proxy.code import aarch64_jump_through


def redirect_thunk(image: Image, delay_slot: int, new_slot: int, symbol: str) -> Splice:
    """Returns the edit that makes the thunk behind `delay_slot` jump through `new_slot`."""
    (pointer,) = image.pointer.unpack(image.read_at(delay_slot, image.pointer.size, "a delay slot"))
    thunk = pointer - image.base
    code = image.read_at(thunk, 10 if image.arch == "i686" else 12, "a delay thunk")
    if _slot_loaded_by(image, thunk, code) != delay_slot:
        raise RefusedError(
            f"the delay-load thunk of {symbol} has a form that wheelkit does not know"
        )
    if image.arch == "x86_64":
        jump = struct.pack("<2si", b"\xff\x25", new_slot - (thunk + 6))  # jmp [slot]
    elif image.arch == "i686":
        # mov eax, [slot]; jmp eax. The address stays where the thunk's relocation expects it.
        jump = struct.pack("<cI2s", b"\xa1", image.base + new_slot, b"\xff\xe0")
    else:
        jump = aarch64_jump_through(thunk, new_slot)
    return Splice.overwrite(image.offset_of(thunk, "a delay thunk"), jump)


def _slot_loaded_by(image: Image, thunk: int, code: bytes) -> int | None:
    """The slot that a delay thunk belongs to; None if the code has an unknown form.

    MSVC's and lld's thunks put the slot's address in a register and jump.
    """
    if image.arch == "x86_64" and code[:3] == b"\x48\x8d\x05" and code[7] in b"\xe9\xeb":
        # lea rax, [slot]; jmp
        return thunk + 7 + int.from_bytes(code[3:7], "little", signed=True)
    if image.arch == "i686" and code[0] == 0xB8 and code[5] in b"\xe9\xeb":
        # mov eax, slot; jmp
        return int.from_bytes(code[1:5], "little") - image.base
    if image.arch == "aarch64":
        adrp, add, branch = struct.unpack("<3I", code)
        if arm.is_adrp(adrp) and arm.is_add(add) and branch >> 26 == arm.B:
            return arm.adrp_page(adrp, thunk) + arm.immediate(add)
    return None
