"""Removes debug information and the symbol table. No loaded byte moves, and no section's number."""

from pathlib import Path

from wheelkit.core.binary import Removable
from wheelkit.core.blob import align_up
from wheelkit.core.fileview import open_view, zero_out
from wheelkit.formats.elf import layout as elf
from wheelkit.formats.elf.image import Image

_SHT_SYMTAB, _SHT_REL, _SHT_SYMTAB_SHNDX = 2, 9, 18
_DEBUG = (".debug_", ".zdebug_", ".gdb_index", ".stab")
_NONE = elf.Section(0, 0, 0, 0, 0, 0, addralign=0)


def _removable(image: Image) -> dict[int, Removable]:
    """By section number."""
    sections, names_at = image.sections, image.header.shstrndx
    if not 0 < names_at < len(sections) or not image.loads:
        return {}
    names = image.view.read(sections[names_at].offset, sections[names_at].size, "its section names")
    tables = {number for number, each in enumerate(sections) if each.type == _SHT_SYMTAB}
    strings = {sections[number].link for number in tables} - {0, names_at}
    found = {}
    for number, each in enumerate(sections):
        is_debug = image.view.names.at(names, each.name, "a section's name").startswith(_DEBUG)
        refers = each.type in (_SHT_REL, elf.SHT_RELA, _SHT_SYMTAB_SHNDX) and each.link in tables
        if is_debug or refers or number in tables | strings:
            extent = _extent(each)
            image.view.require(extent.start, len(extent), "a section")
            if not (each.flags & elf.SHF_ALLOC or number == names_at):
                found[number] = Removable("debug information" if is_debug else "symbols", extent)
    needed = [range(each.offset, each.offset + each.filesz) for each in image.segments]
    needed += (_extent(each) for number, each in enumerate(sections) if number not in found)
    needed.append(range(image.header.phoff + image.header.phnum * image.header.phentsize)[-1:])
    needed.append(range(image.layout.header.size))
    overlaps = (
        max(a.start, b.start) < min(a.stop, b.stop) for _, a in found.values() for b in needed
    )
    return {} if any(overlaps) else found


def _extent(section: elf.Section) -> range:
    return range(section.offset, section.offset + section.size * (section.type != elf.SHT_NOBITS))


def removable(path: Path) -> list[Removable]:
    with open_view(path) as view:
        return list(_removable(Image(view)).values())


def strip(original: Path, copy: Path) -> None:
    """What lies before a loaded byte, or before data that a tool appended, becomes zeros."""
    with open_view(original) as view, copy.open("r+b") as file:
        image = Image(view)
        header, layout, gone = image.header, image.layout, _removable(image)
        sections = [_NONE if n in gone else each for n, each in enumerate(image.sections)]
        sections = [s._replace(link=0) if s.link in gone else s for s in sections]
        for _, extent in gone.values():
            zero_out(file, extent)
        if not image.trailer():
            end = max(
                header.phoff + header.phnum * header.phentsize,
                *(each.offset + each.filesz for each in image.segments),
                *(_extent(each).stop for each in sections if each.flags & elf.SHF_ALLOC),
            )
            # Only the null sections at the very end can go, so the names' table moves up to them.
            names = sections[header.shstrndx]
            sections[header.shstrndx] = _NONE
            while len(sections) > 1 and sections[-1] == _NONE:
                sections.pop()
            number = min(header.shstrndx, len(sections))
            sections[number : number + 1] = [names]
            rest = [n for n, each in enumerate(sections) if _extent(each).stop > end]
            for n in sorted(rest, key=lambda n: sections[n].offset):
                old = _extent(sections[n])
                offset = min(old.start, align_up(end, min(max(sections[n].addralign, 1), 64)))
                file.seek(offset)
                file.write(view.read(old.start, len(old), "a section"))
                sections[n], end = sections[n]._replace(offset=offset), max(end, file.tell())
            file.truncate(end)
            header = header._replace(shoff=align_up(end, 8), shnum=len(sections), shstrndx=number)
        file.seek(header.shoff)
        file.write(b"".join(layout.section.pack(*each) for each in sections))
        file.seek(0)
        file.write(layout.header.pack(*header))


def reseal(path: Path) -> None:
    """An ELF file has no checksum."""
