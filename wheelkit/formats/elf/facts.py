"""What is read of an ELF file only on demand."""

import struct
from pathlib import Path
from typing import NamedTuple

from wheelkit.core.fileview import open_view
from wheelkit.formats.elf import layout as elf
from wheelkit.formats.elf.image import MOST_VERSIONS, Image
from wheelkit.formats.elf.layout import Segment


class LoadFacts(NamedTuple):
    loads: tuple[Segment, ...]
    # The libraries that `.gnu.version_r` names, whether or not DT_NEEDED does.
    versioned_libraries: tuple[str, ...]
    defined_versions: frozenset[str]


def read_load_facts(path: Path) -> LoadFacts:
    with open_view(path) as view:
        image = Image(view)
        libraries = dict.fromkeys(need.library for need in image.version_needs)
        return LoadFacts(tuple(image.loads), tuple(libraries), _defined_versions(image))


def read_sections(path: Path) -> list[tuple[str, range]]:
    """The name and file offsets of each section that has content."""
    with open_view(path) as view:
        image = Image(view)
        if not 0 < image.header.shstrndx < len(image.sections):
            return []
        table = image.sections[image.header.shstrndx]
        names = view.read(table.offset, table.size, "its section names")
        return [
            (view.names.at(names, each.name, "a section's name"), range(each.offset, end))
            for each in image.sections
            if each.type != elf.SHT_NOBITS and each.offset < (end := each.offset + each.size)
            if end <= view.size
        ]


def _defined_versions(image: Image) -> frozenset[str]:
    if elf.DT_VERDEF not in image.tags:
        return frozenset()
    what = "its version definitions"
    # After the version, flags, index, count and hash: the offsets of its name and of the next.
    record = struct.Struct(image.layout.order + "12xII")
    offset, versions = image.offset_of(image.tags[elf.DT_VERDEF], what), set()
    for _ in range(MOST_VERSIONS):
        name_record, step = image.view.unpack(record, offset, what)
        (name,) = image.view.unpack(image.layout.int, offset + name_record, what)
        versions.add(image.string(name))
        if not step:
            break
        offset += step
    return frozenset(versions)
