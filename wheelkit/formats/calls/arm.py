"""Recognises the few ARM64 instructions that name an address."""

# The top six bits of the direct branches.
B, BL = 0x05, 0x25


def is_adrp(instruction: int) -> bool:
    return instruction & 0x9F000000 == 0x90000000


def is_add(instruction: int) -> bool:
    """Whether it adds a constant to a 64-bit register."""
    return instruction & 0xFFC00000 == 0x91000000


def is_ldr(instruction: int) -> bool:
    """Whether it loads 64 bits from a constant distance after the address in a register."""
    return instruction & 0xFFC00000 == 0xF9400000


def destination(instruction: int) -> int:
    return instruction & 31


def source(instruction: int) -> int:
    return instruction >> 5 & 31


def immediate(instruction: int) -> int:
    """The constant of an add or an ldr. That of an ldr counts in units of 8 bytes."""
    return instruction >> 10 & 0xFFF


def branch_target(instruction: int, address: int) -> int:
    """Where the b or bl at that address goes."""
    return address + 4 * _signed(instruction & 0x3FFFFFF, bits=26)


def adrp_page(instruction: int, address: int) -> int:
    """The address of the page that the adrp at that address puts in its register."""
    high_bits = instruction >> 5 & 0x7FFFF
    low_bits = instruction >> 29 & 3
    pages = _signed(high_bits << 2 | low_bits, bits=21)
    return (address & ~0xFFF) + (pages << 12)


def _signed(value: int, bits: int) -> int:
    sign = 1 << (bits - 1)
    return (value ^ sign) - sign
