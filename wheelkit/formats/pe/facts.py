"""The names and places of a PE file's sections, which are read on demand."""

from pathlib import Path

from wheelkit.core.fileview import open_view
from wheelkit.formats.pe.image import Image
from wheelkit.formats.pe.layout import Section

COFF_SYMBOL_SIZE = 18


def read_sections(path: Path) -> list[tuple[str, range]]:
    """The name and file offsets of each section that has content."""
    with open_view(path) as view:
        image = Image(view)
        found = []
        for section in image.sections:
            # In the file, a section is padded beyond its size in memory.
            extent = section.file_extent[: section.memory_size]
            if extent:
                found.append((section_name(image, section), extent))
        return found


def section_name(image: Image, section: Section) -> str:
    header = image.header
    name = section.name.rstrip(b"\0").decode("ascii", "replace")
    # MinGW keeps a name of over 8 bytes, such as .debug_info, in the COFF string table.
    if name[:1] == "/" and name[1:].isdecimal() and header.symbol_table:
        offset = header.symbol_table + header.symbol_count * COFF_SYMBOL_SIZE + int(name[1:])
        return image.view.text(offset, "a section's name") if offset < image.view.size else name
    return name
