"""Finds what must move for the program header table of an ELF file to grow where it is.

GNU strip breaks a file whose table has moved. What follows the table is usually notes or symbol
tables. Only headers point to those, so they can move instead. Code and data never move.
"""

from wheelkit.formats.elf import layout as elf
from wheelkit.formats.elf.image import Image
from wheelkit.formats.elf.layout import Section

TABLE_ALIGNMENT = 8
MOVABLE_SEGMENTS = (elf.PT_NOTE, elf.PT_GNU_PROPERTY, elf.PT_INTERP)
# The types of table that may move, with the dynamic tag that points to each.
MOVABLE_TABLES = {
    elf.SHT_HASH: elf.DT_HASH,
    elf.SHT_GNU_HASH: elf.DT_GNU_HASH,
    elf.SHT_DYNSYM: elf.DT_SYMTAB,
    elf.SHT_GNU_VERSYM: elf.DT_VERSYM,
    elf.SHT_GNU_VERDEF: elf.DT_VERDEF,
    elf.SHT_GNU_VERNEED: elf.DT_VERNEED,
}


def offsets_to_move(image: Image, headers_size: int) -> range | None:
    """The file offsets that must move for the table to have that size; None if it cannot grow."""
    displaced = _displaced_by_headers(image, headers_size)
    if not displaced:
        return displaced
    # patchelf before 0.18 makes room for its own headers by moving sections in table order,
    # and stops at the first that lies further on. So leave room for its headers too.
    spare_headers = 2 + sum(section.type == elf.SHT_NOTE for section in image.sections)
    spare_size = spare_headers * image.layout.segment.size
    return _displaced_by_headers(image, headers_size + spare_size) or displaced


def loaded_sections(image: Image) -> dict[int, Section]:
    """The sections that have content and are loaded into memory, by section number."""
    return {
        number: section
        for number, section in enumerate(image.sections)
        if section.flags & elf.SHF_ALLOC and section.size and section.type != elf.SHT_NOBITS
    }


def is_string_table(image: Image, section: Section) -> bool:
    return section.type == elf.SHT_STRTAB and section.addr == image.tags[elf.DT_STRTAB]


def _displaced_by_headers(image: Image, headers_size: int) -> range | None:
    header = image.header
    first_load = image.loads[0]
    growth = range(header.program_headers_end, header.phoff + headers_size)
    if growth.stop <= growth.start:
        return range(0)
    sections = list(loaded_sections(image).values())
    if not sections:
        return None  # Nothing says what follows the table.
    has_usual_layout = header.phoff == header.ehsize and first_load.offset == 0
    if not has_usual_layout or growth.stop > first_load.filesz:
        return None

    displaced = _pieces_in_the_way(image, sections, growth)
    for section in sections:
        if section.offset in displaced and not _can_move(image, section):
            return None
    if displaced.start < growth.start or displaced.stop > first_load.filesz:
        return None
    if not _sections_agree(image, range(growth.start, displaced.stop)):
        return None
    return displaced or range(0)


def _pieces_in_the_way(image: Image, sections: list[Section], growth: range) -> range:
    """The offsets of the whole sections and segments that `growth` runs into.

    If there are none, the result is an empty range at the end of `growth`.
    """
    pieces = []
    for section in sections:
        # The string table is always written anew, so its old bytes may be overwritten.
        if not is_string_table(image, section):
            pieces.append((section.offset, section.offset + section.size))
    for segment in image.segments:
        if segment.type in MOVABLE_SEGMENTS:
            pieces.append((segment.offset, segment.offset + segment.filesz))

    start = end = growth.stop
    for piece_start, piece_end in sorted(pieces):
        if piece_start < end and piece_end > growth.start:
            start = min(start, piece_start)
            end = max(end, piece_end)
    return range(start, end)


def _can_move(image: Image, section: Section) -> bool:
    if section.addralign > TABLE_ALIGNMENT:
        return False
    if section.type == elf.SHT_NOTE or is_string_table(image, section):
        return True
    tag = MOVABLE_TABLES.get(section.type)
    if tag is not None and image.tags.get(tag) == section.addr:
        return True
    interpreter = image.segment(elf.PT_INTERP)
    return interpreter is not None and interpreter.offset == section.offset


def _sections_agree(image: Image, offsets: range) -> bool:
    """Whether the section headers and the dynamic table agree on what lies at these offsets.

    No loader reads section headers, so they can be wrong in a file that works.
    """
    base = image.loads[0].vaddr
    # The keys are a section's type and the file offset that its address implies.
    sections = {
        (section.type, section.addr - base): section for section in loaded_sections(image).values()
    }
    for section_type, tag in MOVABLE_TABLES.items():
        if tag not in image.tags:
            continue
        offset = image.tags[tag] - base
        if offset not in offsets:
            continue
        section = sections.get((section_type, offset))
        if section is None or section.offset != offset:
            return False
        needs = image.version_needs if tag == elf.DT_VERNEED else []
        if any(need.offset not in offsets for need in needs):
            return False
    for (_, offset), section in sections.items():
        if section.offset in offsets and section.offset != offset:
            return False
    return True
