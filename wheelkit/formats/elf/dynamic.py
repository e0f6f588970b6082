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
    """Whether the entries fit in the old table. GNU ld leaves spare room; other linkers don't."""
    return (len(entries) + 1) * image.layout.dynamic.size <= dynamic_segment(image).filesz


def packed(image: Image, entries: Entries, at_least: int = 0) -> bytes:
    """The table's bytes: the entries, padded to `at_least` of them, and a closing DT_NULL."""
    padding_count = max(0, at_least - len(entries))
    nulls = [(elf.DT_NULL, 0)] * (padding_count + 1)
    return b"".join(image.layout.dynamic.pack(*entry) for entry in entries + nulls)


def in_place(image: Image, entries: Entries) -> Splice:
    """The splice that writes the entries over the old table."""
    offset = image.offset_of(dynamic_segment(image).vaddr, "its dynamic table")
    return Splice.overwrite(offset, packed(image, entries, len(image.dynamic)))
