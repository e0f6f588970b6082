"""What is read of an ELF file only on demand."""

import struct
from pathlib import Path
from typing import NamedTuple

from wheelkit.core.fileview import open_view
from wheelkit.formats.elf import layout as elf
from wheelkit.formats.elf.image import MOST_VERSIONS, Image
from wheelkit.formats.elf.layout import Segment

# By machine, those that give an offset from the thread pointer.
_STATIC_TLS_RELOCATIONS = {
    3: (14, 37),
    21: (73,),
    22: (56,),
    elf.EM_ARM: (19,),
    elf.EM_X86_64: (18,),
    elf.EM_AARCH64: (1030,),
    243: (11,),
}


class LoadFacts(NamedTuple):
    loads: tuple[Segment, ...]
    # The libraries that `.gnu.version_r` names, whether or not DT_NEEDED does.
    versioned_libraries: tuple[str, ...]
    defined_versions: frozenset[str]
    forbids_dlopen: bool
    is_program: bool
    interpreter: str
    has_android_relocations: bool
    # The size of its thread-locals, if it reaches one of them by the initial-exec model.
    static_tls: int


def read_load_facts(path: Path) -> LoadFacts:
    with open_view(path) as view:
        image = Image(view)
        libraries = dict.fromkeys(need.library for need in image.version_needs)
        loader = image.segment(elf.PT_INTERP)
        return LoadFacts(
            tuple(image.loads),
            tuple(libraries),
            frozenset(defined_versions(image).values()),
            bool(image.tags.get(elf.DT_FLAGS_1, 0) & elf.DF_1_NOOPEN),
            bool(image.tags.get(elf.DT_FLAGS_1, 0) & elf.DF_1_PIE)
            or image.header.type == elf.ET_EXEC,
            view.text(loader.offset, "its interpreter") if loader and loader.filesz else "",
            any(tag in image.tags for tag in elf.DT_ANDROID_TABLES),
            _static_tls(image),
        )


def read_versioned_exports(path: Path) -> set[tuple[str, str]]:
    """Each name with its version, which is empty for one without."""
    with open_view(path) as view:
        image = Image(view)
        versions = {index: name for index, name in defined_versions(image).items() if index > 1}
        return {(s.name, versions.get(s.version_index, "")) for s in image.symbols(defined=True)}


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


def _static_tls(image: Image) -> int:
    segment, kinds = image.segment(elf.PT_TLS), _STATIC_TLS_RELOCATIONS.get(image.header.machine)
    if not (segment and kinds):
        return 0
    used = {position for position, kind in image.relocations(calls=False) if kind in kinds}
    is_own = 0 in used or (used and any(s.position in used for s in image.symbols(defined=True)))
    return segment.memsz if is_own else 0


def defined_versions(image: Image) -> dict[int, str]:
    """By version index."""
    if elf.DT_VERDEF not in image.tags:
        return {}
    what = "its version definitions"
    # Its index, and the offsets of its name and of the next.
    record = struct.Struct(image.layout.order + "4xH6xII")
    offset, versions = image.offset_of(image.tags[elf.DT_VERDEF], what), {}
    for _ in range(MOST_VERSIONS):
        index, name_record, step = image.view.unpack(record, offset, what)
        (name,) = image.view.unpack(image.layout.int, offset + name_record, what)
        versions[index] = image.string(name)
        if not step:
            break
        offset += step
    return versions
