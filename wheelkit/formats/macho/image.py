"""The slices of a file, and the load commands of each, checked against its size."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import NamedTuple

from wheelkit.core.errors import BadBinaryError
from wheelkit.core.fileview import MOST_SEGMENTS, FileView, require_at_most
from wheelkit.formats.macho import layout

_LARGEST_HEADER = 1 << 22


class Extent(NamedTuple):
    """Where a slice lies. The fields are those of a fat file's entry."""

    cpu: int
    subtype: int
    offset: int
    size: int
    alignment: int = 0


class Command(NamedTuple):
    kind: int
    # All of it, from its kind on.
    data: bytes

    def words(self, count: int, start: int = 8) -> tuple[int, ...]:
        if len(self.data) < start + 4 * count:
            raise BadBinaryError(f"its load command {self.kind:#x} is too short")
        return struct.unpack_from(f"<{count}I", self.data, start)

    @property
    def text_offset(self) -> int:
        """Newer link commands are longer, so the offset must be read."""
        (offset,) = self.words(1)
        head = layout.RPATH_HEAD if self.kind == layout.LC_RPATH else layout.DYLIB_HEAD
        if offset < head or self.data.find(b"\0", offset) < 0:
            raise BadBinaryError("a path lies outside its load command or has no end")
        return offset

    @property
    def text(self) -> str:
        return self.data[self.text_offset :].partition(b"\0")[0].decode(errors="surrogateescape")


class Segment(NamedTuple):
    name: str
    address: int
    memory_size: int
    content: range
    # Those with bytes in the file.
    sections: list[tuple[str, range]]
    command: Command


class Image:
    """One slice that dyld can load. Offsets count from its start."""

    def __init__(self, view: FileView, extent: Extent) -> None:
        self.view, self.extent, self.size = view, extent, extent.size
        header = layout.HEADER.unpack(self.read(0, layout.HEADER.size, "its header"))
        magic, cpu, subtype, self.file_type, count, size, self.flags = header
        self.arch = layout.arch_of(cpu, subtype)
        if extent.cpu not in (0, cpu):
            raise BadBinaryError("its fat header and a slice disagree on the architecture")
        self.pointer_size = layout.LITTLE_ENDIAN[magic]
        self.header_size = 24 + self.pointer_size
        self.commands_end = self.header_size + size
        require_at_most(_LARGEST_HEADER, size, "bytes of load commands")
        self.commands = list(_split(self.read(self.header_size, size, "its load commands"), count))
        segments = self.every(layout.LC_SEGMENTS[self.pointer_size])
        require_at_most(MOST_SEGMENTS, len(segments), "segments")
        self.segments = list(map(self._segment, segments))
        if not any(each.content for each in self.segments):
            raise BadBinaryError("it has no segment to load")
        starts = [extent.start for each in self.segments for _, extent in each.sections]
        starts += (each.content.start for each in self.segments if each.content)
        # The load commands must end before this.
        self.content_start: int = min(filter(None, starts), default=self.commands_end)
        if self.content_start < self.commands_end:
            raise BadBinaryError("its load commands run into its first section")
        self.signature: range | None = None
        if command := self.single(layout.LC_CODE_SIGNATURE):
            offset, size = command.words(2)
            self.signature = self.require(offset, size, "its signature")

    def require(self, offset: int, size: int, what: str) -> range:
        if offset + size > self.size:
            raise BadBinaryError(
                f"it is truncated or damaged: {what} would end at byte {offset + size:,},"
                f" but the {'slice' if self.extent.offset else 'file'} has {self.size:,}"
            )
        return range(offset, offset + size)

    def read(self, offset: int, size: int, what: str = "its content") -> bytes:
        self.require(offset, size, what)
        return self.view.read(self.extent.offset + offset, size, what)

    def every(self, *kinds: int) -> list[Command]:
        return [each for each in self.commands if each.kind in kinds]

    def single(self, *kinds: int) -> Command | None:
        if len(found := self.every(*kinds)) > 1:
            raise BadBinaryError(f"it has the load command {kinds[0]:#x} more than once")
        return next(iter(found), None)

    def segment(self, name: str) -> Segment | None:
        return next((each for each in self.segments if each.name == name), None)

    def _segment(self, command: Command) -> Segment:
        head, entry = layout.SEGMENT[self.pointer_size], layout.SECTION[self.pointer_size]
        command.words(head.size // 4, 0)
        _, _, name, address, memory_size, offset, size, _, _, count, _ = head.unpack_from(
            command.data
        )
        if len(command.data) != head.size + count * entry.size:
            raise BadBinaryError("a segment's size does not match its count of sections")
        rows = entry.iter_unpack(command.data[head.size :])
        sections = [
            (_name(title), self.require(start, length, "a section"))
            for title, _, _, length, start, _, _, _, flags, *_ in rows
            if length and start and flags & 0xFF not in layout.ZERO_FILLED
        ]
        content = self.require(offset, size, "a segment") if size else range(0)
        return Segment(_name(name), address, memory_size, content, sections, command)


def extents(view: FileView) -> list[Extent]:
    """In the order of the fat header. A thin file has one at offset 0, and a Java class none."""
    magic, count = view.unpack(layout.FAT_HEADER, 0, "its header")
    if (entry := layout.FAT_ENTRIES.get(magic)) is None:
        return [Extent(0, 0, 0, view.size)]
    if count > layout.MOST_SLICES:
        return []
    table = view.read(layout.FAT_HEADER.size, count * entry.size, "its fat header")
    found, end = [Extent(*row) for row in entry.iter_unpack(table)], 8 + len(table)
    if not found:
        raise BadBinaryError("its fat header lists no slice")
    for each in sorted(found, key=lambda each: each.offset):
        view.require(each.offset, each.size, "a slice")
        if each.offset < end or each.size < layout.HEADER.size:
            raise BadBinaryError("its slices overlap, or one is empty")
        end = each.offset + each.size
    return found


def images(view: FileView) -> list[Image]:
    """Without static archives, object files, debug companions and PowerPC's slices."""
    found = []
    for extent in extents(view):
        magic, _, _, file_type, *_ = view.unpack(layout.HEADER, extent.offset, "its header")
        if magic in layout.LITTLE_ENDIAN:
            if file_type in (layout.MH_EXECUTE, layout.MH_DYLIB, layout.MH_BUNDLE):
                found.append(Image(view, extent))
        elif magic not in (*layout.BIG_ENDIAN, b"!<ar"):
            raise BadBinaryError("a slice is neither Mach-O nor an archive")
    if len({each.arch for each in found}) < len(found):
        raise BadBinaryError("it has two slices for one architecture")
    return found


def _split(table: bytes, count: int) -> Iterator[Command]:
    start = 0
    for _ in range(count):
        kind, size = layout.COMMAND.unpack(table[start : start + 8].ljust(8, b"\0"))
        if size < 8 or size % 4 or start + size > len(table):
            raise BadBinaryError("a load command has an impossible size")
        yield Command(kind, table[start : start + size])
        start += size
    if start != len(table):
        raise BadBinaryError("its load commands do not add up to the size in its header")


def _name(field: bytes) -> str:
    return field.partition(b"\0")[0].decode(errors="replace")
