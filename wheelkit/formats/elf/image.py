"""An ELF file's tables, found as the loader finds them: through the program headers."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from wheelkit.core.errors import BadBinaryError
from wheelkit.core.fileview import MOST_SEGMENTS, FileView, require_at_most
from wheelkit.formats.elf import layout as elf
from wheelkit.formats.elf.layout import Header, Layout, Section, Segment

MOST_VERSIONS = 1 << 15  # a version index has 15 bits
_MOST_DYNAMIC_ENTRIES = 1 << 16
_MOST_SYMBOLS = 1 << 22


class Symbol(NamedTuple):
    position: int
    name: str
    binding: int
    type: int
    other: int
    defined: bool
    version_index: int


class VersionNeed(NamedTuple):
    offset: int
    library: str
    # By version index.
    versions: dict[int, str]


class Image:
    def __init__(self, view: FileView) -> None:
        self.view = view
        ident = view.read(0, 16, "its ELF header")
        if ident[:4] != b"\x7fELF" or ident[4] not in (1, 2) or ident[5] not in (1, 2):
            raise BadBinaryError("its ELF header is damaged")
        self.layout = Layout(32 * ident[4], "<" if ident[5] == 1 else ">")
        self.header = Header(*view.unpack(self.layout.header, 0, "its ELF header"))

    @cached_property
    def segments(self) -> list[Segment]:
        header, record = self.header, self.layout.segment
        if header.phnum and header.phentsize != record.size:
            raise BadBinaryError(f"its program headers claim {header.phentsize} bytes each")
        require_at_most(MOST_SEGMENTS, header.phnum, "program headers")
        table = self.view.read(header.phoff, header.phnum * record.size, "its program headers")
        segments = [self.layout.unpack_segment(fields) for fields in record.iter_unpack(table)]
        for segment in segments:
            if segment.type == elf.PT_LOAD and segment.filesz:
                self.view.require(segment.offset, segment.filesz, "a loaded segment")
        return segments

    @cached_property
    def sections(self) -> list[Section]:
        header, record = self.header, self.layout.section
        if not header.shoff or not header.shnum:
            return []
        if header.shentsize != record.size:
            raise BadBinaryError(f"its section headers claim {header.shentsize} bytes each")
        table = self.view.read(header.shoff, header.shnum * record.size, "its section headers")
        return [Section(*fields) for fields in record.iter_unpack(table)]

    def segment(self, kind: int) -> Segment | None:
        """The last of its kind, which is the one that the loader keeps."""
        return next((s for s in reversed(self.segments) if s.type == kind), None)

    @cached_property
    def loads(self) -> list[Segment]:
        return [segment for segment in self.segments if segment.type == elf.PT_LOAD]

    def offset_of(self, address: int, what: str) -> int:
        for segment in self.loads:
            if 0 <= address - segment.vaddr < segment.filesz:
                return segment.offset + address - segment.vaddr
        raise BadBinaryError(f"{what} is at {address:#x}, outside every loaded segment")

    def read_at(self, address: int, size: int, what: str) -> bytes:
        return self.view.read(self.offset_of(address, what), size, what) if size else b""

    @cached_property
    def dynamic(self) -> list[tuple[int, int]]:
        """Tags and values, without the closing DT_NULL."""
        segment, record = self.segment(elf.PT_DYNAMIC), self.layout.dynamic
        if segment is None or not segment.filesz:
            return []
        size = min(segment.filesz // record.size, _MOST_DYNAMIC_ENTRIES) * record.size
        entries = list(record.iter_unpack(self.read_at(segment.vaddr, size, "its dynamic table")))
        for count, (tag, _) in enumerate(entries):
            if tag == elf.DT_NULL:
                return entries[:count]
        raise BadBinaryError("its dynamic table has no end")

    @cached_property
    def tags(self) -> dict[int, int]:
        return dict(self.dynamic)

    @cached_property
    def strings(self) -> bytes:
        if elf.DT_STRTAB not in self.tags:
            return b""
        size = self.tags.get(elf.DT_STRSZ, 0)
        return self.read_at(self.tags[elf.DT_STRTAB], size, "its dynamic string table")

    def string(self, offset: int) -> str:
        return self.view.names.at(self.strings, offset, "a name in its dynamic string table")

    def strings_tagged(self, tag: int) -> list[str]:
        return [self.string(value) for kind, value in self.dynamic if kind == tag]

    @cached_property
    def version_needs(self) -> list[VersionNeed]:
        if elf.DT_VERNEED not in self.tags:
            return []
        what = "its version needs"
        offset = self.offset_of(self.tags[elf.DT_VERNEED], what)
        needs, records = [], 0
        while True:
            _, _, library, step, next_need = self.view.unpack(self.layout.verneed, offset, what)
            versions, position = {}, offset
            while step:
                position += step
                _, _, index, name, step = self.view.unpack(self.layout.vernaux, position, what)
                versions[index & 0x7FFF] = self.string(name)
                records += 1
                if records > MOST_VERSIONS:
                    break
            needs.append(VersionNeed(offset, self.string(library), versions))
            require_at_most(MOST_VERSIONS, records + len(needs), "version needs")
            if not next_need:
                return needs
            offset += next_need

    def relocations(self, *, calls: bool) -> Iterator[tuple[int, int]]:
        """The symbol position and type of each PLT relocation, or of each other one."""
        tags, layout = self.tags, self.layout
        if calls:
            record = layout.rela if tags.get(elf.DT_PLTREL) == elf.DT_RELA else layout.rel
            tables = [(elf.DT_JMPREL, elf.DT_PLTRELSZ, record)]
        else:
            tables = [
                (elf.DT_RELA, elf.DT_RELASZ, layout.rela),
                (elf.DT_REL, elf.DT_RELSZ, layout.rel),
            ]
        shift = 32 if layout.bits == 64 else 8
        for address, size, record in tables:
            if address in tags:
                whole = tags.get(size, 0) // record.size * record.size
                table = self.read_at(tags[address], whole, "its relocations")
                for fields in record.iter_unpack(table):
                    yield divmod(fields[1], 1 << shift)

    def trailer(self) -> bytes:
        """What follows all that the headers describe, unless it is only padding."""
        header = self.header
        end = max(
            header.phoff + header.phnum * header.phentsize,
            header.shoff + header.shnum * header.shentsize,
            *(each.offset + each.filesz for each in self.segments),
            *(each.offset + each.size for each in self.sections if each.type != elf.SHT_NOBITS),
        )
        rest = self.view.read(end, self.view.size - end, "its end") if end < self.view.size else b""
        return rest if rest.strip(b"\0") else b""

    def symbol_offset(self, position: int) -> int:
        start = self.offset_of(self.tags[elf.DT_SYMTAB], "its symbol table")
        return start + position * self.layout.symbol.size

    def symbols(self, *, defined: bool) -> Iterator[Symbol]:
        """The named, non-local symbols that the file defines, or those that it does not."""
        if elf.DT_SYMTAB not in self.tags:
            return
        count, layout = self._symbol_count, self.layout
        require_at_most(_MOST_SYMBOLS, count, "symbols")
        table = self.view.read(self.symbol_offset(0), count * layout.symbol.size, "its symbols")
        versions = b""
        if elf.DT_VERSYM in self.tags:
            versions = self.read_at(self.tags[elf.DT_VERSYM], 2 * count, "its symbol versions")
        for position, (name, info, other, section) in enumerate(layout.symbol.iter_unpack(table)):
            if bool(section) == defined and name and info >> 4 != elf.STB_LOCAL:
                version = layout.half.unpack_from(versions, 2 * position)[0] if versions else 1
                text = self.string(name)
                yield Symbol(position, text, info >> 4, info & 15, other, defined, version & 0x7FFF)

    @cached_property
    def _symbol_count(self) -> int:
        """No dynamic tag gives the count. Without sections, the tables that use symbols do."""
        for section in self.sections:
            if section.type == elf.SHT_DYNSYM and section.addr == self.tags[elf.DT_SYMTAB]:
                return section.size // self.layout.symbol.size
        used = (
            position for calls in (True, False) for position, _ in self.relocations(calls=calls)
        )
        return max(self._hashed_count(), 1 + max(used, default=0))

    def _hashed_count(self) -> int:
        what, word = "its symbol hash table", self.layout.int
        if elf.DT_GNU_HASH not in self.tags:
            if elf.DT_HASH not in self.tags:
                return 0
            return int(word.unpack(self.read_at(self.tags[elf.DT_HASH] + 4, 4, what))[0])
        start = self.offset_of(self.tags[elf.DT_GNU_HASH], what)
        buckets, first, filter_words = (
            n for (n,) in word.iter_unpack(self.view.read(start, 12, what))
        )
        start += 16 + filter_words * self.layout.bits // 8
        heads = word.iter_unpack(self.view.read(start, 4 * buckets, what))
        last: int = max((head for (head,) in heads), default=0)
        if last < first:
            return int(first)
        chains = start + 4 * (buckets - first)
        while last < _MOST_SYMBOLS and not self.view.unpack(word, chains + 4 * last, what)[0] & 1:
            last += 1
        return last + 1
