"""Removes debug information and the symbol table, without moving a byte that is loaded."""

from pathlib import Path
from typing import BinaryIO

from wheelkit.core.binary import Removable
from wheelkit.core.blob import align_up
from wheelkit.core.fileview import open_view, zero_out
from wheelkit.formats.elf import layout as elf
from wheelkit.formats.elf.image import Image
from wheelkit.formats.elf.layout import NULL_SECTION, Header, Section

_DEBUG_PREFIXES = (".debug_", ".zdebug_", ".gdb_index", ".stab")
_USERS_OF_SYMBOLS = (elf.SHT_REL, elf.SHT_RELA, elf.SHT_SYMTAB_SHNDX)
_LARGEST_ALIGNMENT = 64


def removable(path: Path) -> list[Removable]:
    with open_view(path) as view:
        return list(_removable_sections(Image(view)).values())


def strip(original: Path, copy: Path) -> None:
    """Strips `copy`, which starts out with the bytes of `original`.

    A section that lies before a loaded byte, or before data that a tool appended, cannot be cut
    out, so it becomes zeros.
    """
    with open_view(original) as view, copy.open("r+b") as file:
        image = Image(view)
        removed = _removable_sections(image)
        # A removed section leaves a null header, so that the others keep their numbers.
        sections = []
        for number, section in enumerate(image.sections):
            if number in removed:
                section = NULL_SECTION
            elif section.link in removed:
                section = section._replace(link=0)
            sections.append(section)
        for _, extent in removed.values():
            zero_out(file, extent)

        header = image.header
        if not image.trailer():
            header = _shorten(image, file, sections)
        file.seek(header.shoff)
        file.write(b"".join(image.layout.section.pack(*section) for section in sections))
        file.seek(0)
        file.write(image.layout.header.pack(*header))


def reseal(path: Path) -> None:
    """Does nothing, as an ELF file has no checksum."""


def _removable_sections(image: Image) -> dict[int, Removable]:
    """What can be removed, by section number. Nothing can if any of it overlaps what stays."""
    sections = image.sections
    names_number = image.header.shstrndx
    if not 0 < names_number < len(sections) or not image.loads:
        return {}
    names_section = sections[names_number]
    names = image.view.read(names_section.offset, names_section.size, "its section names")
    symbol_sections = _symbol_sections(image)
    found = {}
    for number, section in enumerate(sections):
        name = image.view.names.at(names, section.name, "a section's name")
        is_debug = name.startswith(_DEBUG_PREFIXES)
        if not is_debug and number not in symbol_sections:
            continue
        extent = _extent(section)
        image.view.require(extent.start, extent.stop - extent.start, "a section")
        if not section.flags & elf.SHF_ALLOC and number != names_number:
            found[number] = Removable("debug information" if is_debug else "symbols", extent)
    return {} if _overlaps_what_stays(image, found) else found


def _symbol_sections(image: Image) -> set[int]:
    """The numbers of the symbol tables, of their strings, and of the sections that use them."""
    sections = image.sections
    tables = {number for number, section in enumerate(sections) if section.type == elf.SHT_SYMTAB}
    strings = {sections[number].link for number in tables} - {0, image.header.shstrndx}
    users = {
        number
        for number, section in enumerate(sections)
        if section.type in _USERS_OF_SYMBOLS and section.link in tables
    }
    return tables | strings | users


def _overlaps_what_stays(image: Image, removed: dict[int, Removable]) -> bool:
    headers_end = image.header.program_headers_end
    staying = [range(image.layout.header.size), range(headers_end - 1, headers_end)]
    for segment in image.segments:
        staying.append(range(segment.offset, segment.offset + segment.filesz))
    for number, section in enumerate(image.sections):
        if number not in removed:
            staying.append(_extent(section))
    for _, extent in removed.values():
        for kept in staying:
            if max(extent.start, kept.start) < min(extent.stop, kept.stop):
                return True
    return False


def _extent(section: Section) -> range:
    size = 0 if section.type == elf.SHT_NOBITS else section.size
    return range(section.offset, section.offset + size)


def _shorten(image: Image, file: BinaryIO, sections: list[Section]) -> Header:
    """Closes the gaps after the last loaded byte, and truncates the file.

    Updates `sections` to match, and returns the new ELF header.
    """
    end = _loaded_end(image, sections)
    image.view.require(0, end, "what it loads")
    names_number = _drop_last_null_sections(sections, image.header.shstrndx)
    later = [number for number, section in enumerate(sections) if _extent(section).stop > end]
    for number in sorted(later, key=lambda number: sections[number].offset):
        section = sections[number]
        old = _extent(section)
        alignment = min(max(section.addralign, 1), _LARGEST_ALIGNMENT)
        offset = min(old.start, align_up(end, alignment))
        file.seek(offset)
        file.write(image.view.read(old.start, old.stop - old.start, "a section"))
        sections[number] = section._replace(offset=offset)
        end = max(end, file.tell())
    file.truncate(end)
    return image.header._replace(shoff=align_up(end, 8), shnum=len(sections), shstrndx=names_number)


def _loaded_end(image: Image, sections: list[Section]) -> int:
    segment_ends = [segment.offset + segment.filesz for segment in image.segments]
    section_ends = [_extent(section).stop for section in sections if section.flags & elf.SHF_ALLOC]
    return max(image.header.program_headers_end, *segment_ends, *section_ends)


def _drop_last_null_sections(sections: list[Section], names_number: int) -> int:
    """Drops the null headers from the end of the list. Returns the new number of the names' table.

    That table usually comes after them, so it moves up. No other section changes its number.
    """
    names_section = sections[names_number]
    sections[names_number] = NULL_SECTION
    while len(sections) > 1 and sections[-1] == NULL_SECTION:
        sections.pop()
    if names_number < len(sections):
        sections[names_number] = names_section
        return names_number
    sections.append(names_section)
    return len(sections) - 1
