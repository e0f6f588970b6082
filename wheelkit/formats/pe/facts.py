"""What only some questions need of a PE file."""

from pathlib import Path

from wheelkit.core.fileview import open_view
from wheelkit.formats.pe.image import Image
from wheelkit.formats.pe.layout import Section

COFF_SYMBOL_SIZE = 18


def read_sections(path: Path) -> list[tuple[str, range]]:
    """The name and file offsets of each section that has content."""
    with open_view(path) as view:
        image = Image(view)
        return [
            (section_name(image, each), range(each.raw_offset, each.raw_offset + size))
            for each in image.sections
            if (size := min(each.raw_size, each.virtual_size or each.raw_size))
        ]


def section_name(image: Image, section: Section) -> str:
    header, name = image.header, section.name.rstrip(b"\0").decode("ascii", "replace")
    # MinGW keeps a name of over 8 bytes, such as .debug_info, in the COFF string table.
    if name[:1] == "/" and name[1:].isdecimal() and header.symbol_table:
        offset = header.symbol_table + header.symbol_count * COFF_SYMBOL_SIZE + int(name[1:])
        return image.view.text(offset, "a section's name") if offset < image.view.size else name
    return name
