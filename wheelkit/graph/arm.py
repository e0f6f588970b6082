"""32-bit Arm has two calling conventions under one machine number, and they do not mix."""

from __future__ import annotations

from pathlib import Path

from wheelkit.binary import Binary

_SOFT_FLOAT = 0x200


def is_soft_float(file: Path, binary: Binary) -> bool:
    """A static program meets no other code, so its convention does not count."""
    if binary.arch != "armv7l" or (binary.executable and not binary.needed):
        return False
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    with file.open("rb") as stream:
        try:
            return bool(ELFFile(stream)["e_flags"] & _SOFT_FLOAT)
        except ELFError:
            return False
