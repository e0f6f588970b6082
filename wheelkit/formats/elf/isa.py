"""What a file asks of the processor: an x86-64 level, or a version of 32-bit Arm."""

import re
import struct
from collections.abc import Iterator

from wheelkit.core.blob import align_up
from wheelkit.formats.elf import layout as elf
from wheelkit.formats.elf.image import Image

_NOTE, _PROPERTY = struct.Struct("<III"), struct.Struct("<II")
_NT_GNU_PROPERTY_TYPE_0, _X86_ISA_1_NEEDED = 5, 0xC0008002
_LARGEST_NOTES = 1 << 16
_SHT_ARM_ATTRIBUTES = 0x70000003
# In the file's own attributes, only texts come before it: a conformance and the CPU's names.
_CPU_ARCH = re.compile(rb"aeabi\0\x01....(?:[\x43\x04\x05][^\0]*\0)*\x06(.)", re.S)
# v6T2, which ARM1176 lacks, v7, and all after the v6 microcontrollers.
_AFTER_ARMV6 = (8, 10, *range(13, 64))


def isa_level(image: Image) -> int:
    """1 for the baseline, up to 4; 0 if the file does not say."""
    if image.header.machine != elf.EM_X86_64:
        return 0
    return max(
        (
            int.from_bytes(value, "little").bit_length()
            for kind, value in _properties(image)
            if kind == _X86_ISA_1_NEEDED and len(value) == 4
        ),
        default=0,
    )


def arm_version(image: Image) -> int:
    """From Tag_CPU_arch: 6 for ARMv6 or older, 7 for later ones; 0 if the file does not say."""
    for section in image.sections if image.header.machine == elf.EM_ARM else ():
        if section.type == _SHT_ARM_ATTRIBUTES:
            size = min(section.size, _LARGEST_NOTES, image.view.size - section.offset)
            content = image.view.read(section.offset, size, "its attributes") if size > 0 else b""
            if found := _CPU_ARCH.search(content):
                return 7 if found[1][0] in _AFTER_ARMV6 else 6
    return 0


def _properties(image: Image) -> Iterator[tuple[int, bytes]]:
    for segment in image.segments:
        # Property notes alone are aligned to 8, so linkers give them a segment of their own.
        if segment.type not in (elf.PT_NOTE, elf.PT_GNU_PROPERTY) or segment.align != 8:
            continue
        size = min(segment.filesz, _LARGEST_NOTES, image.view.size - segment.offset)
        notes = image.view.read(segment.offset, size, "its notes") if size > 0 else b""
        position = 0
        while position + _NOTE.size <= len(notes):
            name_size, body_size, kind = _NOTE.unpack_from(notes, position)
            position += _NOTE.size
            name = notes[position : position + name_size]
            start = align_up(position + name_size, 8)
            position = align_up(start + body_size, 8)
            if (name, kind) == (b"GNU\0", _NT_GNU_PROPERTY_TYPE_0):
                yield from _entries(notes[start : start + body_size])


def _entries(body: bytes) -> Iterator[tuple[int, bytes]]:
    position = 0
    while position + _PROPERTY.size <= len(body):
        kind, size = _PROPERTY.unpack_from(body, position)
        position += _PROPERTY.size
        yield kind, body[position : position + size]
        position += align_up(size, 8)
