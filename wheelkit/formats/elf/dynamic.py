"""Writes an edited file's dynamic table."""

from wheelkit.core.splice import Splice
from wheelkit.formats.elf import layout as elf
from wheelkit.formats.elf.image import Image
from wheelkit.formats.elf.layout import Segment

Entries = list[tuple[int, int]]


def dynamic_segment(image: Image) -> Segment:
    segment = image.segment(elf.PT_DYNAMIC)
    assert segment is not None  # the string table was found through it
    return segment


def fits(image: Image, entries: Entries) -> bool:
    """GNU ld leaves a few spare entries; other linkers leave none."""
    return (len(entries) + 1) * image.layout.dynamic.size <= dynamic_segment(image).filesz


def packed(image: Image, entries: Entries, at_least: int = 0) -> bytes:
    closing = [(elf.DT_NULL, 0)] * (1 + max(0, at_least - len(entries)))
    return b"".join(image.layout.dynamic.pack(*entry) for entry in entries + closing)


def in_place(image: Image, entries: Entries) -> Splice:
    offset = image.offset_of(dynamic_segment(image).vaddr, "its dynamic table")
    return Splice.overwrite(offset, packed(image, entries, len(image.dynamic)))
