"""Edits to an ELF file, as splices.

Linkers share the tails of strings, so none is overwritten. The string table is copied, with
the new strings after it, into one appended segment. That segment also takes the longer program
header table, and the dynamic table when it has outgrown its place. Nothing else moves.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from wheelkit.binary import Edits, SymbolId
from wheelkit.elf import layout as elf
from wheelkit.elf.image import Image
from wheelkit.elf.layout import Segment
from wheelkit.elf.read import version_names
from wheelkit.errors import BadBinaryError, RefusedError
from wheelkit.fileview import Blob, align_up, open_view
from wheelkit.splice import Splice, in_order

_SMALLEST_PAGE, _LARGEST_PAGE = 1 << 12, 1 << 16
_MOST_PADDING = 64 << 20
_VERNEED_FILE_FIELD = 4

Entries = list[tuple[int, int]]


def edit(path: Path, edits: Edits) -> tuple[Splice, ...]:
    with open_view(path) as view:
        image = Image(view)
        if not image.strings:
            raise RefusedError("it is not dynamically linked")
        strings = Blob(content=image.strings)
        entries = _dynamic_entries(image, edits, strings)
        splices = [
            *_rename_version_needs(image, edits, strings),
            *_rename_symbols(image, edits, strings),
        ]
        segments = _with_stack_flags(image.segments, edits)
        if (
            len(strings.content) == len(image.strings)
            and len(segments) == len(image.segments)
            and _fits(image, entries)
        ):
            headers = b"".join(map(image.layout.pack_segment, segments))
            splices += [Splice.overwrite(image.header.phoff, headers), _in_place(image, entries)]
        else:
            splices += _append_segment(image, segments, entries, bytes(strings.content))
        try:
            return in_order(splices, view.size)
        except ValueError:
            raise BadBinaryError("its headers and dynamic tables overlap") from None


def _dynamic_entries(image: Image, edits: Edits, strings: Blob) -> Entries:
    entries: Entries = []
    for tag, value in image.dynamic:
        name = image.string(value) if tag == elf.DT_NEEDED else None
        if name in edits.rename_needed:
            entries.append((tag, strings.text(edits.rename_needed[name or ""])))
        elif name not in edits.remove_needed:
            entries.append((tag, value))

    # Order is lookup order, so additions go after the libraries that were there.
    after_needed = max((n + 1 for n, e in enumerate(entries) if e[0] == elf.DT_NEEDED), default=0)
    entries[after_needed:after_needed] = [
        (elf.DT_NEEDED, strings.text(name)) for name in edits.add_needed
    ]
    if edits.soname is not None:
        entries = [entry for entry in entries if entry[0] != elf.DT_SONAME]
        entries.append((elf.DT_SONAME, strings.text(edits.soname)))
    if edits.run_path is not None:
        # A new DT_RUNPATH would cut the file off from the run paths that it inherits.
        tag = elf.DT_RUNPATH if elf.DT_RUNPATH in image.tags else elf.DT_RPATH
        entries = [entry for entry in entries if entry[0] not in (elf.DT_RPATH, elf.DT_RUNPATH)]
        if edits.run_path:
            entries.append((tag, strings.text(":".join(edits.run_path))))
    return entries


def _rename_version_needs(image: Image, edits: Edits, strings: Blob) -> Iterator[Splice]:
    """The loader dies on a version need that names no needed library."""
    for need in image.version_needs:
        if need.library in edits.remove_needed:
            raise RefusedError(f"it imports versioned symbols from {need.library}")
        if need.library in edits.rename_needed:
            name = image.layout.int.pack(strings.text(edits.rename_needed[need.library]))
            yield Splice.overwrite(need.offset + _VERNEED_FILE_FIELD, name)


def renamed_symbols(image: Image, edits: Edits) -> dict[int, str]:
    """The new name of each symbol to rename, by its position in the table."""
    if not edits.rename_symbols:
        return {}
    versions = version_names(image)
    renamed = {}
    for symbol in image.symbols(defined=False):
        version = versions.get(symbol.version_index, ("", ""))[1]
        if name := edits.rename_symbols.get(SymbolId(symbol.name, version)):
            renamed[symbol.position] = name
    return renamed


def _rename_symbols(image: Image, edits: Edits, strings: Blob) -> Iterator[Splice]:
    # Hash tables need no change: lookups never return an undefined symbol.
    for position, name in renamed_symbols(image, edits).items():
        field = image.layout.int.pack(strings.text(name))
        yield Splice.overwrite(image.symbol_offset(position), field)


def _with_stack_flags(segments: list[Segment], edits: Edits) -> list[Segment]:
    if not edits.clear_executable_stack:
        return segments
    if all(segment.type != elf.PT_GNU_STACK for segment in segments):
        return [*segments, Segment(elf.PT_GNU_STACK, elf.PF_R | elf.PF_W, 0, 0, 0, 0, 0, 16)]
    return [
        s._replace(flags=s.flags & ~elf.PF_X) if s.type == elf.PT_GNU_STACK else s for s in segments
    ]


def _dynamic_segment(image: Image) -> Segment:
    segment = image.segment(elf.PT_DYNAMIC)
    assert segment is not None  # the string table was found through it
    return segment


def _fits(image: Image, entries: Entries) -> bool:
    return (len(entries) + 1) * image.layout.dynamic.size <= _dynamic_segment(image).filesz


def _pack(image: Image, entries: Entries, at_least: int = 0) -> bytes:
    closing = [(elf.DT_NULL, 0)] * (1 + max(0, at_least - len(entries)))
    return b"".join(image.layout.dynamic.pack(*entry) for entry in entries + closing)


def _in_place(image: Image, entries: Entries) -> Splice:
    offset = image.offset_of(_dynamic_segment(image).vaddr, "its dynamic table")
    return Splice.overwrite(offset, _pack(image, entries, len(image.dynamic)))


def _place_segment(image: Image) -> tuple[int, int, int]:
    """The file offset, address and alignment of a segment after all others."""
    alignment = max(_SMALLEST_PAGE, *(segment.align for segment in image.loads))
    # Starting on a new page keeps old glibc from finding the program headers in the previous
    # segment's last page, whose tail it zeroes.
    offset = align_up(image.view.size, min(alignment, _LARGEST_PAGE))
    free_address = align_up(max(s.vaddr + s.memsz for s in image.loads), alignment)
    if image.segment(elf.PT_INTERP) is None:
        return offset, free_address + offset % alignment, alignment
    # Before Linux 5.18 the kernel tells a program that its headers are at its base + e_phoff.
    base = image.loads[0].vaddr - image.loads[0].offset
    offset = max(offset, free_address - base)
    if offset - image.view.size > _MOST_PADDING:
        raise RefusedError("it is a program whose zeroed data is too large to append a segment to")
    return offset, base + offset, alignment


def _append_segment(
    image: Image, segments: list[Segment], entries: Entries, strings: bytes
) -> Iterator[Splice]:
    layout = image.layout
    offset, address, alignment = _place_segment(image)
    moves_dynamic = not _fits(image, entries)

    blob = Blob(address)
    headers_size = (len(segments) + 1) * layout.segment.size
    blob.reserve(headers_size)
    dynamic_size = (len(entries) + 1) * layout.dynamic.size
    dynamic_address = blob.reserve(dynamic_size, layout.bits // 8) if moves_dynamic else 0
    strings_address = blob.add(strings)
    if max(blob.end, offset + len(blob.content)) >> layout.bits or len(segments) >= 0xFFFE:
        raise BadBinaryError("its segments leave no room for another")

    def moved(segment: Segment, to: int, size: int) -> Segment:
        position = offset + to - address
        return segment._replace(offset=position, vaddr=to, paddr=to, filesz=size, memsz=size)

    new_values = {elf.DT_STRTAB: strings_address, elf.DT_STRSZ: len(strings)}
    entries = [(tag, new_values.get(tag, value)) for tag, value in entries]
    moved_segments = {elf.PT_PHDR: (address, headers_size)}
    moved_sections = {(elf.SHT_STRTAB, image.tags[elf.DT_STRTAB]): (strings_address, len(strings))}
    if moves_dynamic:
        blob.put(dynamic_address, _pack(image, entries))
        place = (dynamic_address, dynamic_size)
        moved_segments[elf.PT_DYNAMIC] = place
        moved_sections[elf.SHT_DYNAMIC, _dynamic_segment(image).vaddr] = place
    else:
        yield _in_place(image, entries)

    segments = [
        moved(s, *moved_segments[s.type]) if s.type in moved_segments else s for s in segments
    ]
    flags = elf.PF_R | (elf.PF_W if moves_dynamic else 0)  # glibc writes to the dynamic table
    appended = moved(
        Segment(elf.PT_LOAD, flags, 0, 0, 0, 0, 0, alignment), address, len(blob.content)
    )
    last_load = max(n for n, segment in enumerate(segments) if segment.type == elf.PT_LOAD)
    segments.insert(last_load + 1, appended)
    blob.put(address, b"".join(map(layout.pack_segment, segments)))

    header = image.header._replace(phoff=offset, phnum=len(segments))
    yield Splice.overwrite(0, layout.header.pack(*header))
    for number, section in enumerate(image.sections):
        if section.flags & elf.SHF_ALLOC and (section.type, section.addr) in moved_sections:
            to, size = moved_sections[section.type, section.addr]
            section = section._replace(addr=to, offset=offset + to - address, size=size)
            position = header.shoff + number * layout.section.size
            yield Splice.overwrite(position, layout.section.pack(*section))
    yield Splice.insert(image.view.size, bytes(offset - image.view.size) + blob.content)
