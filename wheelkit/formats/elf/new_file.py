"""Lays out a small 64-bit shared object from named sections: reserve every range, then fill."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from wheelkit.core.blob import Blob
from wheelkit.formats.elf import layout as elf
from wheelkit.formats.elf.layout import Layout, Section, Segment

LAYOUT = Layout(64, "<")
# These sections also get program headers of their own.
_SECTION_SEGMENTS = {
    ".dynamic": (elf.PT_DYNAMIC,),
    ".note.gnu.property": (elf.PT_NOTE, elf.PT_GNU_PROPERTY),
    ".eh_frame_hdr": (elf.PT_GNU_EH_FRAME,),
}


class Reservation(NamedTuple):
    """A section that the file is to have: its size and properties, but no content yet."""

    name: str
    type: int
    size: int
    permissions: int = elf.PF_R
    alignment: int = 8
    entry_size: int = 0
    link: str = ""
    info: int = 0


class SharedObject:
    """A file whose sections have their addresses, and get their content in `finish`.

    Sections with equal permissions must be adjacent. Each such run becomes a segment.
    """

    def __init__(self, machine: int, page_size: int, sections: Sequence[Reservation]) -> None:
        self._machine = machine
        self._numbers = {section.name: number for number, section in enumerate(sections, 1)}
        self._sections: dict[str, Section] = {}
        self._names = Blob(content=b"\0")
        self._segments: list[Segment] = []
        self._file = Blob()

        runs = [list(run) for _, run in groupby(sections, lambda section: section.permissions)]
        own_segments = []
        for reservation in sections:
            for kind in _SECTION_SEGMENTS.get(reservation.name, ()):
                own_segments.append((kind, reservation))
        segment_count = len(runs) + len(own_segments) + 1  # The last is PT_GNU_STACK.
        self._file.reserve(LAYOUT.header.size)
        self._file.reserve(segment_count * LAYOUT.segment.size)
        for number, run in enumerate(runs):
            # Each run sits one page further from its file offset, so the file needs no padding.
            shift = number * page_size
            for reservation in run:
                self._reserve(reservation, shift)
            start = self._sections[run[0].name].offset if number else 0
            self._add_segment(
                elf.PT_LOAD, run[0].permissions, start, shift, self._file.end, page_size
            )
        for kind, reservation in own_segments:
            section = self._sections[reservation.name]
            start = section.offset
            end = section.offset + section.size
            shift = section.addr - start
            self._add_segment(kind, reservation.permissions, start, shift, end, section.addralign)
        self._segments.append(Segment(elf.PT_GNU_STACK, elf.PF_R | elf.PF_W, align=16))

    def _reserve(self, wanted: Reservation, shift: int) -> None:
        offset = self._file.reserve(wanted.size, wanted.alignment)
        flags = elf.SHF_ALLOC
        if wanted.permissions & elf.PF_W:
            flags |= elf.SHF_WRITE
        if wanted.permissions & elf.PF_X:
            flags |= elf.SHF_EXECINSTR
        self._sections[wanted.name] = Section(
            name=self._names.text(wanted.name),
            type=wanted.type,
            flags=flags,
            addr=offset + shift,
            offset=offset,
            size=wanted.size,
            link=self._numbers.get(wanted.link, 0),
            info=wanted.info,
            addralign=wanted.alignment,
            entsize=wanted.entry_size,
        )

    def _add_segment(
        self, kind: int, flags: int, start: int, shift: int, end: int, alignment: int
    ) -> None:
        address = start + shift
        size = end - start
        self._segments.append(Segment(kind, flags, start, address, address, size, size, alignment))

    def address(self, section: str) -> int:
        return self._sections[section].addr

    def number(self, section: str) -> int:
        return self._numbers[section]

    def finish(self, contents: Mapping[str, bytes]) -> bytes:
        file = self._file
        for name, section in self._sections.items():
            assert len(contents[name]) == section.size, name
            file.put(section.offset, contents[name])
        own_name = self._names.text(".shstrtab")
        names = bytes(self._names.content)
        names_section = Section(
            own_name, elf.SHT_STRTAB, flags=0, addr=0, offset=file.add(names), size=len(names)
        )
        sections = [elf.NULL_SECTION, *self._sections.values(), names_section]
        section_table = b"".join(LAYOUT.section.pack(*section) for section in sections)
        section_table_offset = file.add(section_table, 8)
        header = elf.Header(
            ident=b"\x7fELF\2\1\1",
            type=elf.ET_DYN,
            machine=self._machine,
            version=1,
            entry=0,
            phoff=LAYOUT.header.size,
            shoff=section_table_offset,
            flags=0,
            ehsize=LAYOUT.header.size,
            phentsize=LAYOUT.segment.size,
            phnum=len(self._segments),
            shentsize=LAYOUT.section.size,
            shnum=len(sections),
            shstrndx=len(sections) - 1,
        )
        program_headers = b"".join(map(LAYOUT.pack_segment, self._segments))
        file.put(0, LAYOUT.header.pack(*header) + program_headers)
        return bytes(file.content)
