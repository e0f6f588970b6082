"""What is read of a PE file only on demand."""

from pathlib import Path

from wheelkit.core.fileview import open_view
from wheelkit.formats.pe.image import Image

_COFF_SYMBOL_SIZE = 18


def read_sections(path: Path) -> list[tuple[str, range]]:
    """The name and file offsets of each section that has content."""
    with open_view(path) as view:
        image = Image(view)
        header = image.header
        strings = header.symbol_table + header.symbol_count * _COFF_SYMBOL_SIZE
        sections = []
        for section in image.sections:
            name = section.name.rstrip(b"\0").decode("ascii", "replace")
            # MinGW keeps a name of over 8 bytes, such as .debug_info, in the COFF string table.
            if name[:1] == "/" and name[1:].isdecimal() and header.symbol_table:
                offset = strings + int(name[1:])
                name = view.text(offset, "a section's name") if offset < view.size else name
            if size := min(section.raw_size, section.virtual_size or section.raw_size):
                sections.append((name, range(section.raw_offset, section.raw_offset + size)))
        return sections
