"""What a file asks of the processor: an x86-64 level, or a version of 32-bit Arm."""

import re
import struct
from collections.abc import Iterator

from wheelkit.core.blob import align_up
from wheelkit.formats.elf import layout as elf
from wheelkit.formats.elf.image import Image

_NOTE = struct.Struct("<III")
_PROPERTY = struct.Struct("<II")
_NT_GNU_PROPERTY_TYPE_0 = 5
_X86_ISA_1_NEEDED = 0xC0008002
_LARGEST_NOTES = 1 << 16
_SHT_ARM_ATTRIBUTES = 0x70000003
# This finds Tag_CPU_arch. Only text attributes precede it: the conformance and the CPU's names.
_CPU_ARCH = re.compile(rb"aeabi\0\x01....(?:[\x43\x04\x05][^\0]*\0)*\x06(.)", re.S)
# Its values for v6T2 (which ARM1176 lacks), for v7, and for all after the v6 microcontrollers.
_AFTER_ARMV6 = (8, 10, *range(13, 64))


def isa_level(image: Image) -> int:
    """The x86-64 level that the file needs, from 1 (the baseline) to 4; 0 if it does not say."""
    if image.header.machine != elf.EM_X86_64:
        return 0
    level = 0
    for kind, value in _properties(image):
        if kind == _X86_ISA_1_NEEDED and len(value) == 4:
            level = max(level, int.from_bytes(value, "little").bit_length())
    return level


def arm_version(image: Image) -> int:
    """6 if the file is for ARMv6 or older, 7 if it is for a later Arm; 0 if it does not say."""
    if image.header.machine != elf.EM_ARM:
        return 0
    for section in image.sections:
        if section.type != _SHT_ARM_ATTRIBUTES:
            continue
        attributes = _read_available(image, section.offset, section.size, "its attributes")
        if found := _CPU_ARCH.search(attributes):
            return 7 if ord(found[1]) in _AFTER_ARMV6 else 6
    return 0


def _read_available(image: Image, offset: int, size: int, what: str) -> bytes:
    """Reads as much of the range as the file has, up to a limit."""
    size = min(size, _LARGEST_NOTES, image.view.size - offset)
    return image.view.read(offset, size, what) if size > 0 else b""


def _properties(image: Image) -> Iterator[tuple[int, bytes]]:
    """The type and value of each GNU property in the file's notes."""
    for segment in image.segments:
        # Property notes alone are aligned to 8, so linkers give them a segment of their own.
        if segment.type not in (elf.PT_NOTE, elf.PT_GNU_PROPERTY) or segment.align != 8:
            continue
        notes = _read_available(image, segment.offset, segment.filesz, "its notes")
        position = 0
        while position + _NOTE.size <= len(notes):
            name_size, body_size, kind = _NOTE.unpack_from(notes, position)
            position += _NOTE.size
            name = notes[position : position + name_size]
            start = align_up(position + name_size, 8)
            position = align_up(start + body_size, 8)
            if name == b"GNU\0" and kind == _NT_GNU_PROPERTY_TYPE_0:
                yield from _entries(notes[start : start + body_size])


def _entries(body: bytes) -> Iterator[tuple[int, bytes]]:
    position = 0
    while position + _PROPERTY.size <= len(body):
        kind, size = _PROPERTY.unpack_from(body, position)
        position += _PROPERTY.size
        yield kind, body[position : position + size]
        position += align_up(size, 8)
