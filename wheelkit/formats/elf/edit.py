"""Edits to an ELF file, as splices.

Linkers share the tails of strings, so none is overwritten. The string table is copied, with
the new strings after it, into one appended segment.
"""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from wheelkit.core.binary import SymbolId
from wheelkit.core.blob import Blob
from wheelkit.core.errors import BadBinaryError, RefusedError
from wheelkit.core.fileview import open_view
from wheelkit.core.splice import Splice, in_order
from wheelkit.formats.elf import layout as elf
from wheelkit.formats.elf.append import append_segment
from wheelkit.formats.elf.dynamic import Entries, dynamic_segment, fits, in_place
from wheelkit.formats.elf.image import Image
from wheelkit.formats.elf.layout import Segment
from wheelkit.formats.elf.read import version_names
from wheelkit.formats.elf.records import ElfEdits

_VERNEED_FILE_FIELD = 4


def edit(path: Path, edits: ElfEdits) -> tuple[Splice, ...]:
    with open_view(path) as view:
        image = Image(view)
        if not image.strings:
            raise RefusedError("it is not dynamically linked")
        _require_sound_segments(image)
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
            and fits(image, entries)
        ):
            headers = b"".join(map(image.layout.pack_segment, segments))
            splices += [Splice.overwrite(image.header.phoff, headers), in_place(image, entries)]
        else:
            splices = append_segment(image, segments, entries, bytes(strings.content), splices)
        try:
            return in_order(splices, view.size)
        except ValueError:
            raise BadBinaryError("its headers and dynamic tables overlap") from None


def _require_sound_segments(image: Image) -> None:
    """The reader lets these pass, so that `check` can say more of such a file."""
    if any((s.vaddr - s.offset) % max(s.align, 1) for s in image.loads):
        raise BadBinaryError("a segment's file offset and address do not agree")
    for lower, upper in pairwise(image.loads):
        if lower.vaddr + max(lower.memsz, lower.filesz) > upper.vaddr:
            raise BadBinaryError("its segments overlap or are out of order")
    dynamic, header = dynamic_segment(image), image.header
    image.offset_of(dynamic.vaddr + dynamic.filesz - 1, "the end of its dynamic table")
    headers = range(header.phoff, header.phoff + header.phnum * header.phentsize)
    if any(need.offset in headers for need in image.version_needs):
        raise BadBinaryError("its version needs lie among its program headers")


def _dynamic_entries(image: Image, edits: ElfEdits, strings: Blob) -> Entries:
    entries: Entries = []
    for tag, value in image.dynamic:
        name = image.string(value) if tag in elf.LIBRARY_TAGS else None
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
    if edits.inherit_run_path and any(tag == elf.DT_RUNPATH for tag, _ in entries):
        current = (entry for entry in entries if entry[0] != elf.DT_RPATH)
        entries = [(elf.DT_RPATH if tag == elf.DT_RUNPATH else tag, to) for tag, to in current]
    return entries


def _rename_version_needs(image: Image, edits: ElfEdits, strings: Blob) -> Iterator[Splice]:
    """The loader dies on a version need that names no needed library."""
    for need in image.version_needs:
        if need.library in edits.remove_needed:
            raise RefusedError(f"it imports versioned symbols from {need.library}")
        if need.library in edits.rename_needed:
            name = image.layout.int.pack(strings.text(edits.rename_needed[need.library]))
            yield Splice.overwrite(need.offset + _VERNEED_FILE_FIELD, name)


def renamed_symbols(image: Image, edits: ElfEdits) -> dict[int, str]:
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


def _rename_symbols(image: Image, edits: ElfEdits, strings: Blob) -> Iterator[Splice]:
    # Hash tables need no change: lookups never return an undefined symbol.
    for position, name in renamed_symbols(image, edits).items():
        field = image.layout.int.pack(strings.text(name))
        yield Splice.overwrite(image.symbol_offset(position), field)


def _with_stack_flags(segments: list[Segment], edits: ElfEdits) -> list[Segment]:
    if not edits.clear_executable_stack:
        return segments
    if all(segment.type != elf.PT_GNU_STACK for segment in segments):
        return [*segments, Segment(elf.PT_GNU_STACK, elf.PF_R | elf.PF_W, 0, 0, 0, 0, 0, 16)]
    return [
        s._replace(flags=s.flags & ~elf.PF_X) if s.type == elf.PT_GNU_STACK else s for s in segments
    ]
