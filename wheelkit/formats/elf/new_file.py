"""Lays out a small 64-bit shared object from named sections: reserve every range, then fill."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from wheelkit.core.blob import Blob
from wheelkit.formats.elf import layout as elf
from wheelkit.formats.elf.layout import Layout, Section, Segment

LAYOUT = Layout(64, "<")
_SECTION_SEGMENTS = {
    ".dynamic": (elf.PT_DYNAMIC,),
    ".note.gnu.property": (elf.PT_NOTE, elf.PT_GNU_PROPERTY),
    ".eh_frame_hdr": (elf.PT_GNU_EH_FRAME,),
}


class Reservation(NamedTuple):
    name: str
    type: int
    size: int
    permissions: int = elf.PF_R
    alignment: int = 8
    entry_size: int = 0
    link: str = ""
    info: int = 0


class SharedObject:
    """Sections with equal permissions must be adjacent; each run becomes a segment."""

    def __init__(self, machine: int, page_size: int, sections: Sequence[Reservation]) -> None:
        self._machine = machine
        self._numbers = {section.name: n for n, section in enumerate(sections, 1)}
        self._sections: dict[str, Section] = {}
        self._names = Blob(content=b"\0")
        self._segments: list[Segment] = []
        self._file = Blob()

        runs = [list(run) for _, run in groupby(sections, lambda section: section.permissions)]
        described = [(kind, s) for s in sections for kind in _SECTION_SEGMENTS.get(s.name, ())]
        self._file.reserve(LAYOUT.header.size)
        self._file.reserve((len(runs) + len(described) + 1) * LAYOUT.segment.size)
        for number, run in enumerate(runs):
            # Each run sits one page further from its file offset, so the file needs no padding.
            shift = number * page_size
            for reservation in run:
                self._reserve(reservation, shift)
            start = self._sections[run[0].name].offset if number else 0
            self._add_segment(
                elf.PT_LOAD, run[0].permissions, start, shift, self._file.end, page_size
            )
        for kind, reservation in described:
            section = self._sections[reservation.name]
            start, end = section.offset, section.offset + section.size
            shift = section.addr - start
            self._add_segment(kind, reservation.permissions, start, shift, end, section.addralign)
        self._add_segment(elf.PT_GNU_STACK, elf.PF_R | elf.PF_W, 0, 0, 0, 16)

    def _reserve(self, wanted: Reservation, shift: int) -> None:
        offset = self._file.reserve(wanted.size, wanted.alignment)
        flags = elf.SHF_ALLOC
        flags |= elf.SHF_WRITE if wanted.permissions & elf.PF_W else 0
        flags |= elf.SHF_EXECINSTR if wanted.permissions & elf.PF_X else 0
        self._sections[wanted.name] = Section(
            *(self._names.text(wanted.name), wanted.type, flags, offset + shift, offset),
            *(wanted.size, self._numbers.get(wanted.link, 0), wanted.info),
            *(wanted.alignment, wanted.entry_size),
        )

    def _add_segment(
        self, kind: int, flags: int, start: int, shift: int, end: int, alignment: int
    ) -> None:
        address, size = start + shift, end - start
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
        sections = [
            Section(0, 0, 0, 0, 0, 0, addralign=0),
            *self._sections.values(),
            Section(own_name, elf.SHT_STRTAB, 0, 0, file.add(names), len(names)),
        ]
        section_table = file.add(b"".join(LAYOUT.section.pack(*s) for s in sections), 8)
        header = (
            *(b"\x7fELF\2\1\1", elf.ET_DYN, self._machine, 1, 0, LAYOUT.header.size, section_table),
            *(0, LAYOUT.header.size, LAYOUT.segment.size, len(self._segments)),
            *(LAYOUT.section.size, len(sections), len(sections) - 1),
        )
        program_headers = b"".join(map(LAYOUT.pack_segment, self._segments))
        file.put(0, LAYOUT.header.pack(*header) + program_headers)
        return bytes(file.content)
