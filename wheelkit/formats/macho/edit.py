"""Rewrites load commands within the header's padding, and signs. No code or data moves."""

import struct
from collections.abc import Iterator, Mapping
from pathlib import Path

from wheelkit.core.errors import BadBinaryError, RefusedError
from wheelkit.core.fileview import FileView, open_view
from wheelkit.core.splice import Splice, in_order
from wheelkit.formats.macho import layout
from wheelkit.formats.macho.image import Command, Extent, Image, Segment, extents, images
from wheelkit.formats.macho.read import path_command, slice_arch
from wheelkit.formats.macho.records import MORE_PADDING, MachOEdits, apple_name
from wheelkit.formats.macho.signature import Signer

_LARGEST_OFFSET = (1 << 32) - (1 << 26)
# What a tool may leave between the end of __LINKEDIT and the end of the slice.
_MOST_FILLING = 1 << 16


def edit(path: Path, edits: MachOEdits) -> tuple[Splice, ...]:
    with open_view(path) as view:
        chosen = (image for image in images(view) if slice_arch(image) in edits.arches)
        by_slice = {image.extent: _slice_splices(image, edits) for image in chosen}
        splices = [
            each._replace(offset=extent.offset + each.offset)
            for extent, own in by_slice.items()
            for each in own
        ]
        if any(extent.offset for extent in by_slice):
            splices += _repacked(view, by_slice)
        return in_order(splices, view.size)


def _slice_splices(image: Image, edits: MachOEdits) -> list[Splice]:
    commands = list(_commands(image, edits))
    if image.signature is None and image.arch not in ("aarch64", "arm64e"):
        return [Splice.overwrite(0, _header(image, commands))]

    linkedit, kept = _signable_part(image)
    start = kept if image.signature is not None else layout.aligned(kept, 16)
    identity = next((each.text for each in commands if each.kind == layout.LC_ID_DYLIB), "")
    signer = Signer(image, start, identity.rpartition("/")[2] or "module")
    kind = layout.LC_CODE_SIGNATURE
    pointer = Command(kind, struct.pack("<4I", kind, layout.SIGNATURE_COMMAND, start, signer.size))
    grown = _resized(image, linkedit, start + signer.size - linkedit.content.start)
    commands = [
        pointer if each.kind == kind else grown if each is linkedit.command else each
        for each in commands
    ]
    header = _header(image, commands + [pointer] * (image.signature is None))
    tail = bytes(start - kept) + signer.sign(header, kept)
    return [Splice.overwrite(0, header), Splice(kept, image.size - kept, tail)]


def _commands(image: Image, edits: MachOEdits) -> Iterator[Command]:
    """Links keep their places, since symbols are bound by those."""
    run_paths = set()
    for command in image.commands:
        if command.kind in layout.LC_LINKS:
            yield _holding(image, command, edits.rename_needed.get(command.text))
        elif command.kind == layout.LC_ID_DYLIB:
            yield _holding(image, command, edits.soname)
        elif command.kind != layout.LC_RPATH:
            yield command
        elif command.text not in run_paths and command.text not in edits.drop_run_paths:
            run_paths.add(command.text)
            yield command
    blank = Command(layout.LC_RPATH, struct.pack("<4I", layout.LC_RPATH, 16, layout.RPATH_HEAD, 0))
    for text in dict.fromkeys(edits.add_run_paths):
        if text not in run_paths:
            yield _holding(image, blank, text)


def _holding(image: Image, command: Command, text: str | None) -> Command:
    if text is None or text == command.text:
        return command
    new = path_command(command).holding(text, image.pointer_size)
    head = layout.COMMAND.pack(command.kind, new.size) + command.data[8 : new.head_size]
    data = head + text.encode(errors="surrogateescape")
    return Command(command.kind, data.ljust(new.size, b"\0"))


def _header(image: Image, commands: list[Command]) -> bytes:
    table = b"".join(each.data for each in commands)
    if (end := image.header_size + len(table)) > image.content_start:
        raise RefusedError(
            f"its {apple_name(image.arch)} header has {image.content_start - image.commands_end:,}"
            f" bytes of padding, and the edits need {end - image.commands_end:,}",
            MORE_PADDING,
        )
    header = bytearray(image.read(0, image.header_size))
    struct.pack_into("<2I", header, 16, len(commands), len(table))
    return bytes(header + table).ljust(image.commands_end, b"\0")


def _signable_part(image: Image) -> tuple[Segment, int]:
    """__LINKEDIT, which the signature must end, and where the bytes before the signature end."""
    linkedit = image.segment("__LINKEDIT")
    if linkedit is None or not linkedit.content.start:
        raise RefusedError("it has no __LINKEDIT segment to hold a signature")
    start, end = linkedit.content.start, linkedit.content.stop
    for other in (each for each in image.segments if each is not linkedit):
        stops = (other.content.stop, *(part.stop for _, part in other.sections))
        if max(stops) > start or (other.memory_size and other.address > linkedit.address):
            raise RefusedError("__LINKEDIT is not its last segment, so it cannot be signed")
    kept = end
    if (old := image.signature) is not None:
        if not start <= old.start <= end:
            raise BadBinaryError("its signature lies outside __LINKEDIT")
        kept, end = old.start, old.stop
    if image.size - end > _MOST_FILLING or any(image.read(end, image.size - end)):
        raise RefusedError(
            "data follows the place of its signature, and signing would destroy that",
            "Ship that data as a file of its own.",
        )
    if kept > _LARGEST_OFFSET:
        raise RefusedError("it is too large to sign")
    return linkedit, kept


def _resized(image: Image, segment: Segment, size: int) -> Command:
    head = layout.SEGMENT[image.pointer_size]
    fields = list(head.unpack_from(segment.command.data))
    fields[4] = max(segment.memory_size, layout.aligned(size, 1 << layout.PAGE_BITS))
    fields[6] = size
    return Command(segment.command.kind, head.pack(*fields) + segment.command.data[head.size :])


def _repacked(view: FileView, by_slice: Mapping[Extent, list[Splice]]) -> Iterator[Splice]:
    """A new fat header, and new gaps: `codesign --strict` wants each smaller than the alignment."""
    magic, listed = view.read(0, 4, "its header"), extents(view)
    entry = layout.FAT_ENTRIES[magic]
    old_end = new_end = layout.FAT_HEADER.size + len(listed) * entry.size
    moved = {}
    for extent in sorted(listed, key=lambda each: each.offset):
        offset = layout.aligned(new_end, 1 << layout.PAGE_BITS)
        size = extent.size + sum(len(s.data) - s.length for s in by_slice.get(extent, ()))
        yield Splice(old_end, extent.offset - old_end, bytes(offset - new_end))
        moved[extent] = Extent(extent.cpu, extent.subtype, offset, size, layout.PAGE_BITS)
        old_end, new_end = extent.offset + extent.size, offset + size
    if new_end > _LARGEST_OFFSET:
        raise RefusedError("it is too large for a fat file")
    table = b"".join(entry.pack(*moved[each]) for each in listed)
    yield Splice.overwrite(layout.FAT_HEADER.size, table)
