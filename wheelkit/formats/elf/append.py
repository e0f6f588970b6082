"""Appends a segment to an ELF file, for the tables that have outgrown their places.

The program header table grows too. GNU strip breaks a file whose table has moved, so it grows in
place where it can: the notes or symbol tables just after it, which only headers point to, move
to the new segment instead. Code and data never move.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from wheelkit.core.blob import Blob, align_up
from wheelkit.core.errors import BadBinaryError, RefusedError
from wheelkit.core.splice import Splice
from wheelkit.formats.elf import layout as elf
from wheelkit.formats.elf.dynamic import Entries, dynamic_segment, fits, in_place, packed
from wheelkit.formats.elf.image import Image
from wheelkit.formats.elf.layout import Section, Segment

_SMALLEST_PAGE, _LARGEST_PAGE = 1 << 12, 1 << 16
_MOST_PADDING = 64 << 20
_TABLE_ALIGNMENT = 8
_MOVABLE_SEGMENTS = (elf.PT_NOTE, elf.PT_GNU_PROPERTY, elf.PT_INTERP)
# Each kind of section that may move, with the dynamic tag that points to it.
_MOVABLE_SECTIONS = {
    elf.SHT_NOTE: None,
    elf.SHT_HASH: elf.DT_HASH,
    elf.SHT_GNU_HASH: elf.DT_GNU_HASH,
    elf.SHT_DYNSYM: elf.DT_SYMTAB,
    elf.SHT_GNU_VERSYM: elf.DT_VERSYM,
    elf.SHT_GNU_VERDEF: elf.DT_VERDEF,
    elf.SHT_GNU_VERNEED: elf.DT_VERNEED,
}


@dataclass(frozen=True)
class _Place:
    """Where the new segment goes."""

    offset: int
    address: int
    alignment: int

    def segment(self, old: Segment, address: int, size: int) -> Segment:
        offset = self.offset + address - self.address
        return old._replace(offset=offset, vaddr=address, paddr=address, filesz=size, memsz=size)

    def section(self, old: Section, address: int, size: int) -> Section:
        return old._replace(addr=address, offset=self.offset + address - self.address, size=size)


def append_segment(
    image: Image, segments: list[Segment], entries: Entries, strings: bytes, patches: list[Splice]
) -> list[Splice]:
    """All splices of the edit. `patches` are those so far; they follow a table that moves."""
    layout, header = image.layout, image.header
    moves_dynamic = not fits(image, entries)
    # GNU strip misaligns a segment that is left without a section.
    segments = [s for s in segments if not holds_only_tables(image, s, moves_dynamic)]
    headers_size = (len(segments) + 1) * layout.segment.size
    displaced = _displaced_by_headers(image, headers_size)
    if displaced:
        # patchelf before 0.18 makes room for its own headers by moving sections in table order,
        # and stops at the first that lies further on. So it must find the room made.
        spare = 2 + sum(section.type == elf.SHT_NOTE for section in image.sections)
        wider = _displaced_by_headers(image, headers_size + spare * layout.segment.size)
        displaced = wider or displaced
    place = _place_segment(image, holds_headers=displaced is None)
    blob = Blob(place.address)
    if displaced is None:
        displaced = range(0)
        header = header._replace(phoff=place.offset)
        blob.reserve(headers_size)
    # The address in the new segment of what was at file offset 0, had it all moved.
    shift = _copy(image, displaced, patches, blob) - displaced.start

    dynamic_size = (len(entries) + 1) * layout.dynamic.size
    dynamic = blob.reserve(dynamic_size, _TABLE_ALIGNMENT) if moves_dynamic else None
    strings_address = blob.add(strings)
    if max(blob.end, place.offset + len(blob.content)) >> layout.bits or len(segments) >= 0xFFFE:
        raise BadBinaryError("its segments leave no room for another")

    splices = [patch for patch in patches if patch.offset not in displaced]
    pointers: dict[int | None, int] = {elf.DT_STRTAB: strings_address, elf.DT_STRSZ: len(strings)}
    for number, section in _loaded_sections(image):
        if _is_string_table(image, section):
            section = place.section(section, strings_address, len(strings))
        elif dynamic is not None and section.addr == dynamic_segment(image).vaddr:
            section = place.section(section, dynamic, dynamic_size)
        elif section.offset in displaced:
            section = place.section(section, shift + section.offset, section.size)
            pointers[_MOVABLE_SECTIONS.get(section.type)] = section.addr
        else:
            continue
        position = header.shoff + number * layout.section.size
        splices.append(Splice.overwrite(position, layout.section.pack(*section)))

    entries = [(tag, pointers.get(tag, value)) for tag, value in entries]
    if dynamic is None:
        splices.append(in_place(image, entries))
    else:
        blob.put(dynamic, packed(image, entries))

    def updated(segment: Segment) -> Segment:
        if segment.type == elf.PT_PHDR and header.phoff == place.offset:
            return place.segment(segment, place.address, headers_size)
        if segment.type == elf.PT_PHDR:
            return segment._replace(filesz=headers_size, memsz=headers_size)
        if segment.type == elf.PT_DYNAMIC and dynamic is not None:
            return place.segment(segment, dynamic, dynamic_size)
        if segment.type in _MOVABLE_SEGMENTS and segment.offset in displaced:
            return place.segment(segment, shift + segment.offset, segment.filesz)
        return segment

    segments = list(map(updated, segments))
    flags = elf.PF_R | (elf.PF_W if moves_dynamic else 0)  # glibc writes to the dynamic table
    load = Segment(elf.PT_LOAD, flags, 0, 0, 0, 0, 0, place.alignment)
    last_load = max(n for n, segment in enumerate(segments) if segment.type == elf.PT_LOAD)
    segments.insert(last_load + 1, place.segment(load, place.address, len(blob.content)))
    table = b"".join(map(layout.pack_segment, segments))
    if header.phoff == place.offset:
        blob.put(place.address, table)
    else:
        splices.append(Splice.overwrite(header.phoff, table))
    padding = bytes(place.offset - image.view.size)
    return [
        *splices,
        Splice.overwrite(0, layout.header.pack(*header._replace(phnum=len(segments)))),
        # A trailer may be found from either end of the file, so it stays and is repeated.
        Splice.insert(image.view.size, padding + blob.content + image.trailer()),
    ]


def holds_only_tables(image: Image, segment: Segment, with_dynamic: bool) -> bool:
    """Whether it is a segment that an earlier edit added for the string and dynamic tables."""
    if segment.type != elf.PT_LOAD or 0 <= image.header.phoff - segment.offset < segment.filesz:
        return False
    held = [
        s
        for s in image.sections
        if s.flags & elf.SHF_ALLOC and 0 <= s.addr - segment.vaddr < segment.memsz
    ]
    return bool(held) and all(
        _is_string_table(image, s) or (with_dynamic and s.type == elf.SHT_DYNAMIC) for s in held
    )


def _loaded_sections(image: Image) -> Iterator[tuple[int, Section]]:
    for number, section in enumerate(image.sections):
        if section.flags & elf.SHF_ALLOC and section.size and section.type != elf.SHT_NOBITS:
            yield number, section


def _is_string_table(image: Image, section: Section) -> bool:
    return section.type == elf.SHT_STRTAB and section.addr == image.tags[elf.DT_STRTAB]


def _displaced_by_headers(image: Image, headers_size: int) -> range | None:
    """The file offsets that must move for the table to grow in place; None if it cannot."""
    header, first = image.header, image.loads[0]
    start, end = header.phoff + header.phnum * header.phentsize, header.phoff + headers_size
    if end <= start:
        return range(0)
    sections = [section for _, section in _loaded_sections(image)]
    # Without sections, nothing says what lies there.
    if not sections or header.phoff != header.ehsize or first.offset or end > first.filesz:
        return None
    pieces = [(s.offset, s.offset + s.size) for s in sections if not _is_string_table(image, s)]
    pieces += (
        (s.offset, s.offset + s.filesz) for s in image.segments if s.type in _MOVABLE_SEGMENTS
    )
    moving = []
    for piece_start, piece_end in sorted(pieces):
        if piece_start < end and piece_end > start:
            moving.append(piece_start)
            end = max(end, piece_end)
    displaced = range(min(moving), end) if moving else range(0)
    interpreter = image.segment(elf.PT_INTERP)
    for section in sections:
        tag = _MOVABLE_SECTIONS.get(section.type)
        can_move = (
            (section.type in _MOVABLE_SECTIONS and (not tag or image.tags.get(tag) == section.addr))
            or (interpreter is not None and interpreter.offset == section.offset)
            or _is_string_table(image, section)
        )
        if section.offset in displaced and not (can_move and section.addralign <= _TABLE_ALIGNMENT):
            return None
    is_sound = start <= min(moving, default=start) and end <= first.filesz
    return displaced if is_sound and _sections_agree(image, range(start, end)) else None


def _sections_agree(image: Image, offsets: range) -> bool:
    """No loader reads section headers, so they can be wrong about the tables that lie there."""
    base = image.loads[0].vaddr
    sections = {(s.type, s.addr - base): s for _, s in _loaded_sections(image)}
    for kind, tag in _MOVABLE_SECTIONS.items():
        if tag in image.tags and (offset := image.tags[tag] - base) in offsets:
            section = sections.get((kind, offset))
            needs = image.version_needs if tag == elf.DT_VERNEED else ()
            if (
                not section
                or section.offset != offset
                or any(n.offset not in offsets for n in needs)
            ):
                return False
    return all(s.offset == offset for (_, offset), s in sections.items() if s.offset in offsets)


def _copy(image: Image, displaced: range, patches: list[Splice], blob: Blob) -> int:
    """Adds those bytes, patched, to the blob, and returns their address."""
    blob.reserve(displaced.start % _TABLE_ALIGNMENT)
    address = blob.add(image.view.read(displaced.start, len(displaced), "its first sections"))
    for patch in patches:
        if patch.offset in displaced:
            blob.put(address + patch.offset - displaced.start, patch.data)
    return address


def _place_segment(image: Image, holds_headers: bool) -> _Place:
    # The least aligned segment decides which page sizes the file suits. After patchelf they
    # differ, and strip would misalign a segment that asked for more.
    alignment = max(_SMALLEST_PAGE, min(segment.align for segment in image.loads))
    # Starting on a new page keeps old glibc from finding the program headers in the previous
    # segment's last page, whose tail it zeroes.
    offset = align_up(image.view.size, min(alignment, _LARGEST_PAGE))
    free_address = align_up(max(s.vaddr + s.memsz for s in image.loads), alignment)
    if not holds_headers or image.segment(elf.PT_INTERP) is None:
        return _Place(offset, free_address + offset % alignment, alignment)
    # Before Linux 5.18 the kernel tells a program that its headers are at its base + e_phoff.
    base = image.loads[0].vaddr - image.loads[0].offset
    offset = max(offset, free_address - base)
    if offset - image.view.size > _MOST_PADDING:
        raise RefusedError("it is a program whose zeroed data is too large to append a segment to")
    return _Place(offset, base + offset, alignment)
