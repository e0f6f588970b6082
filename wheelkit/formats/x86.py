"""The little of x86-64 code that more than one format reads."""

import re
from collections.abc import Iterator

# lea with a 64-bit register, and an operand that is relative to the next instruction.
_LOAD_ADDRESS = re.compile(rb"[\x48\x4c]\x8d[\x05\x0d\x15\x1d\x25\x2d\x35\x3d](?=(....))", re.S)


def loaded_addresses(code: bytes, address: int) -> Iterator[int]:
    """Yields the address that each `lea` in the code loads. The code starts at `address`.

    Nothing is decoded, so bytes that only look like the instruction count too.
    """
    for found in _LOAD_ADDRESS.finditer(code):
        yield address + found.end() + 4 + int.from_bytes(found[1], "little", signed=True)
