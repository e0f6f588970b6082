"""Removes the debug sections and COFF symbols that MinGW leaves. MSVC keeps its own in a .pdb."""

from pathlib import Path
from typing import BinaryIO

from wheelkit.core.binary import Removable
from wheelkit.core.blob import align_up, encode_text
from wheelkit.core.fileview import open_view, zero_out
from wheelkit.formats.pe import layout as pe
from wheelkit.formats.pe.checksum import checksum_of_file
from wheelkit.formats.pe.facts import COFF_SYMBOL_SIZE, section_name
from wheelkit.formats.pe.image import Image
from wheelkit.formats.pe.layout import Field, Section

# The COFF string table starts with its own size, in this many bytes.
_STRINGS_HEAD = 4
_MOST_PADDING = 1 << 16


def _debug_sections(image: Image) -> list[Section]:
    """The sections of debug information that nothing else depends on."""
    used = set()
    for number in range(pe.DIRECTORY_COUNT):
        if number != pe.CERTIFICATES:  # That one holds a file offset, not an address.
            address, _ = image.directory(number)
            used.add(image.section_at(address))
    found = []
    for section in image.sections:
        is_debug = section_name(image, section).startswith((".debug_", ".zdebug_"))
        is_unused = section.characteristics & pe.SECTION_DISCARDABLE and section not in used
        if is_debug and is_unused and not _shares_bytes(image, section):
            found.append(section)
    return found


def _shares_bytes(image: Image, section: Section) -> bool:
    """Whether the section overlaps the headers or another section in the file."""
    if section.raw_offset < image.field(Field.HEADERS_SIZE):
        return True
    for other in image.sections:
        if other is section:
            continue
        if section.raw_offset in other.file_extent or other.raw_offset in section.file_extent:
            return True
    return False


def _content_end(sections: list[Section]) -> int:
    return max((section.file_extent.stop for section in sections), default=0)


def _symbols(image: Image) -> range:
    """The file offsets of the COFF symbols and their strings; empty if missing or damaged."""
    start = image.header.symbol_table
    strings = start + image.header.symbol_count * COFF_SYMBOL_SIZE
    if start < _content_end(image.sections) or strings + _STRINGS_HEAD > image.view.size:
        return range(0)
    (strings_size,) = image.view.unpack(pe.U32, strings, "its symbols")
    end = strings + strings_size
    if strings_size < _STRINGS_HEAD or end > image.view.size:
        return range(0)
    return range(start, end)


def removable(path: Path) -> list[Removable]:
    with open_view(path) as view:
        image = Image(view)
        # Without symbols, the strings are only the names of sections.
        symbols = _symbols(image) if image.header.symbol_count else range(0)
        found = []
        for section in _debug_sections(image):
            if section.raw_size:
                found.append(Removable("debug information", section.file_extent))
        if symbols:
            found.append(Removable("symbols", symbols))
        return found


def strip(original: Path, copy: Path) -> None:
    """Strips `copy`, which starts out with the bytes of `original`.

    What lies before other data cannot be cut out, so it becomes zeros.
    """
    with open_view(original) as view, copy.open("r+b") as file:
        image = Image(view)
        debug = _debug_sections(image)
        symbols = _symbols(image)
        sections, long_names = _remaining_sections(image, debug, loses_strings=bool(symbols))
        for section in debug:
            zero_out(file, section.file_extent)
        zero_out(file, symbols)

        strings_offset = symbols.start
        if _is_only_padding_after(image, max(symbols.stop, _content_end(image.sections))):
            strings_offset = max(image.field(Field.HEADERS_SIZE), _content_end(sections))
            file.truncate(strings_offset)
        if long_names:
            file.seek(strings_offset)
            file.write(pe.U32.pack(_STRINGS_HEAD + len(long_names)) + long_names)

        header = image.header._replace(section_count=len(sections))
        if symbols:
            symbol_table = strings_offset if long_names else 0
            header = header._replace(symbol_table=symbol_table, symbol_count=0)
        _write_headers(image, file, header, sections)


def _remaining_sections(
    image: Image, debug: list[Section], loses_strings: bool
) -> tuple[list[Section], bytes]:
    """Returns the new section headers, and the long names that need a new string table.

    Sections must follow each other in memory, so only the last ones can lose their headers.
    """
    kept = list(image.sections)
    while len(kept) > 1 and kept[-1] in debug:
        kept.pop()
    sections = []
    long_names = b""
    for section in kept:
        if section in debug:
            sections.append(section._replace(name=b".removed", raw_size=0, raw_offset=0))
        elif loses_strings and section.name.startswith(b"/"):
            sections.append(section._replace(name=b"/%d" % (_STRINGS_HEAD + len(long_names))))
            long_names += encode_text(section_name(image, section))
        else:
            sections.append(section)
    return sections, long_names


def _is_only_padding_after(image: Image, offset: int) -> bool:
    size = image.view.size - offset
    return size < _MOST_PADDING and not any(image.view.read(offset, size, "its end"))


def _write_headers(
    image: Image, file: BinaryIO, header: pe.FileHeader, sections: list[Section]
) -> None:
    table = b"".join(pe.SECTION.pack(*section) for section in sections)
    old_table_size = len(image.sections) * pe.SECTION.size
    memory_end = max(section.memory_end for section in sections)
    alignment = max(image.field(Field.SECTION_ALIGNMENT), 1)
    image_size = align_up(memory_end, alignment) & 0xFFFFFFFF
    file.seek(image.header_offset)
    file.write(pe.FILE_HEADER.pack(*header))
    file.seek(image.section_table)
    file.write(table.ljust(old_table_size, b"\0"))
    file.seek(image.optional_offset + Field.IMAGE_SIZE)
    file.write(pe.U32.pack(image_size))


def reseal(path: Path) -> None:
    """Corrects the checksum after bytes were overwritten, if the linker wrote one."""
    with open_view(path) as view:
        image = Image(view)
        stored = image.field(Field.CHECKSUM)
        if not stored:
            return
        checksum = checksum_of_file(view, stored)
    with path.open("r+b") as file:
        file.seek(image.optional_offset + Field.CHECKSUM)
        file.write(pe.U32.pack(checksum))
