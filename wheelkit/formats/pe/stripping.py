"""Removes the debug sections and COFF symbols that MinGW leaves. MSVC keeps its own in a .pdb."""

from pathlib import Path

from wheelkit.core.binary import Removable
from wheelkit.core.blob import align_up
from wheelkit.core.fileview import open_view, zero_out
from wheelkit.formats.pe import layout as pe
from wheelkit.formats.pe.checksum import checksum_of_file
from wheelkit.formats.pe.facts import COFF_SYMBOL_SIZE, section_name
from wheelkit.formats.pe.image import Image
from wheelkit.formats.pe.layout import Field, Section

_DIRECTORIES = 16


def _raw(section: Section) -> range:
    return range(section.raw_offset, section.raw_offset + section.raw_size)


def _debug_sections(image: Image) -> list[Section]:
    numbers = (n for n in range(_DIRECTORIES) if n != pe.CERTIFICATES)
    used = {image.section_at(image.directory(number)[0]) for number in numbers}
    return [
        each
        for each in image.sections
        if section_name(image, each).startswith((".debug_", ".zdebug_"))
        if each.characteristics & pe.SECTION_DISCARDABLE and each not in used
        if each.raw_offset >= image.field(Field.HEADERS_SIZE)
        if not any(o is not each and each.raw_offset in _raw(o) for o in image.sections)
        if not any(o is not each and o.raw_offset in _raw(each) for o in image.sections)
    ]


def _symbols(image: Image) -> range:
    """The table and its strings."""
    start, view = image.header.symbol_table, image.view
    strings = start + image.header.symbol_count * COFF_SYMBOL_SIZE
    if start < max((_raw(s).stop for s in image.sections), default=0) or strings + 4 > view.size:
        return range(0)
    end = strings + view.unpack(pe.U32, strings, "its symbols")[0]
    return range(start, end) if strings + 4 <= end <= view.size else range(0)


def removable(path: Path) -> list[Removable]:
    with open_view(path) as view:
        image = Image(view)
        # Without symbols, the strings are only the names of sections.
        if not (image.header.symbol_count and (symbols := _symbols(image))):
            symbols = range(0)
        found = [Removable("debug information", _raw(each)) for each in _debug_sections(image)]
        return [each for each in (*found, Removable("symbols", symbols)) if each.extent]


def strip(original: Path, copy: Path) -> None:
    """What lies before other data becomes zeros. Only the last sections lose their headers."""
    with open_view(original) as view, copy.open("r+b") as file:
        image = Image(view)
        debug, symbols, kept = _debug_sections(image), _symbols(image), list(image.sections)
        while len(kept) > 1 and kept[-1] in debug:
            kept.pop()
        strings = bytearray()
        for number, each in enumerate(kept):
            if each in debug:
                kept[number] = each._replace(name=b".removed", raw_size=0, raw_offset=0)
            elif symbols and each.name.startswith(b"/"):
                kept[number] = each._replace(name=b"/%d" % (4 + len(strings)))
                strings += section_name(image, each).encode(errors="surrogateescape") + b"\0"
        for extent in (*map(_raw, debug), symbols):
            zero_out(file, extent)
        place, last = symbols.start, max(symbols.stop, *(_raw(s).stop for s in image.sections))
        rest = view.size - last
        if rest < 1 << 16 and not any(view.read(last, rest, "its end")):
            place = max(image.field(Field.HEADERS_SIZE), *(_raw(each).stop for each in kept))
            file.truncate(place)
        if strings:
            file.seek(place)
            file.write(pe.U32.pack(4 + len(strings)) + strings)

        header = image.header._replace(section_count=len(kept))
        if symbols:
            header = header._replace(symbol_table=place if strings else 0, symbol_count=0)
        table = b"".join(pe.SECTION.pack(*each) for each in kept)
        end = max(each.address + (each.virtual_size or each.raw_size) for each in kept)
        size = align_up(end, max(image.field(Field.SECTION_ALIGNMENT), 1)) & 0xFFFFFFFF
        for offset, data in (
            (image.header_offset, pe.FILE_HEADER.pack(*header)),
            (image.section_table, table.ljust(len(image.sections) * pe.SECTION.size, b"\0")),
            (image.optional_offset + Field.IMAGE_SIZE, pe.U32.pack(size)),
        ):
            file.seek(offset)
            file.write(data)


def reseal(path: Path) -> None:
    """Corrects the checksum after bytes were overwritten, if the linker wrote one."""
    with open_view(path) as view:
        image = Image(view)
        if not (stored := image.field(Field.CHECKSUM)):
            return
        checksum = checksum_of_file(view, stored)
    with path.open("r+b") as file:
        file.seek(image.optional_offset + Field.CHECKSUM)
        file.write(pe.U32.pack(checksum))
