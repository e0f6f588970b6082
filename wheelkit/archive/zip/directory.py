"""Parse a ZIP file's end records, central directory and local headers, without judging them.

zipfile shows neither the framing nor where compressed bytes lie, and parses a directory of any
size before a limit can be applied.
"""

from collections.abc import Iterator
from typing import NamedTuple

from wheelkit.archive import limits
from wheelkit.archive.problems import ArchiveError, ProblemKind, archive_error, member_error
from wheelkit.archive.zip import zipformat as zf
from wheelkit.archive.zip.source import Source


class Directory(NamedTuple):
    """Where the central directory is, and the end records that describe it.

    `start` and `end_offset` are real positions in the file. A "stated" value is what a record
    claims, which may be wrong.
    """

    start: int
    # Every archive has the classic end record. Only a ZIP64 archive has `end64` too.
    end: zf.EndRecord
    end_offset: int
    end64: zf.End64Record | None
    # Where the ZIP64 locator says that `end64` is.
    stated_end64_offset: int | None

    @property
    def stated(self) -> zf.EndRecord | zf.End64Record:
        """The end record whose values count: the ZIP64 one if there is one."""
        return self.end64 or self.end

    @property
    def shift(self) -> int:
        """What must be added to a stated offset to get the real position.

        It is 0 in a sound archive, and 100 if 100 bytes were put in front of the archive.
        """
        return self.start - self.stated.directory_offset


class Entry(NamedTuple):
    """A member's header in the central directory, with its ZIP64 values applied."""

    name: str
    raw_name: bytes
    header: zf.CentralHeader
    extra: bytes
    size: int
    compressed_size: int
    offset: int


class LocalEntry(NamedTuple):
    """The header that comes right before a member's data, and where that data starts."""

    header: zf.LocalHeader
    raw_name: bytes
    extra: bytes
    data_offset: int


def find_directory(source: Source) -> Directory:
    end, end_offset = _find_end(source)
    end64, end64_offset, stated_end64_offset = _find_end64(source, end_offset)
    stated = end64 or end
    if stated.disk or stated.directory_disk:
        raise archive_error(ProblemKind.END_RECORD, "The archive is one part of a split ZIP file.")
    start = end64_offset - stated.directory_size
    if start < 0:
        raise archive_error(
            ProblemKind.END_RECORD, "The ZIP end record states a directory larger than the file."
        )
    if stated.entries > limits.MEMBERS:
        raise _too_many_members()
    if stated.directory_size > limits.DIRECTORY_BYTES:
        raise archive_error(
            ProblemKind.OVER_LIMIT,
            f"The list of members is over the limit of {limits.DIRECTORY_BYTES >> 20} MiB.",
        )
    return Directory(start, end, end_offset, end64, stated_end64_offset)


def read_entries(source: Source, directory: Directory) -> Iterator[Entry]:
    data = source.read(directory.start, directory.stated.directory_size)
    shift = directory.shift
    position = count = 0
    while position < len(data):
        name_start = position + zf.CENTRAL.size
        if name_start > len(data) or not data.startswith(zf.CENTRAL_SIGNATURE, position):
            raise _damaged_directory(count)
        header = zf.CentralHeader._make(zf.CENTRAL.unpack_from(data, position))
        extra_start = name_start + header.name_length
        position = extra_start + header.extra_length + header.comment_length
        if position > len(data):
            raise _damaged_directory(count)
        count += 1
        if count > limits.MEMBERS:
            raise _too_many_members()
        raw_name = data[name_start:extra_start]
        extra = data[extra_start : extra_start + header.extra_length]
        size, compressed, offset = zf.widened(
            (header.size, header.compressed_size, header.offset), extra
        )
        name = _decode(raw_name, header.flags)
        yield Entry(name, raw_name, header, extra, size, compressed, offset + shift)


def read_local(source: Source, entry: Entry) -> LocalEntry:
    name_start = entry.offset + zf.LOCAL.size
    if entry.offset >= 0 and name_start <= source.size:
        # Most headers have the entry's name and no extra field, so one read is enough.
        likely_end = min(name_start + len(entry.raw_name), source.size)
        start = source.read(entry.offset, likely_end - entry.offset)
        header = zf.LocalHeader._make(zf.LOCAL.unpack_from(start))
        length = header.name_length + header.extra_length
        if header.signature == zf.LOCAL_SIGNATURE and name_start + length <= source.size:
            rest = start[zf.LOCAL.size :]
            if len(rest) != length:
                rest = source.read(name_start, length)
            name = rest[: header.name_length]
            extra = rest[header.name_length :]
            return LocalEntry(header, name, extra, name_start + length)
    raise member_error(
        ProblemKind.HEADER_MISMATCH, entry.name, "is in the ZIP directory but has no local header"
    )


def _find_end(source: Source) -> tuple[zf.EndRecord, int]:
    tail_start = max(0, source.size - zf.END.size - zf.FULL_16)
    tail = source.read(tail_start, source.size - tail_start)
    # The last signature that has room for a whole record, which is the one pip would take.
    found = tail.rfind(zf.END_SIGNATURE, 0, max(0, len(tail) - zf.END.size + 4))
    if found < 0:
        raise archive_error(ProblemKind.UNREADABLE, _why_no_zip(source))
    return zf.EndRecord._make(zf.END.unpack_from(tail, found)), tail_start + found


def _find_end64(source: Source, end_offset: int) -> tuple[zf.End64Record | None, int, int | None]:
    """Returns the ZIP64 end record, its real offset, and the offset that its locator states.

    Without ZIP64, it returns None, the offset of the classic end record, and None.
    """
    locator_offset = end_offset - zf.LOCATOR.size
    if locator_offset < zf.END64.size:
        return None, end_offset, None
    signature, _, stated_offset, _ = zf.LOCATOR.unpack(source.read(locator_offset, zf.LOCATOR.size))
    if signature != zf.LOCATOR_SIGNATURE:
        return None, end_offset, None
    adjacent = locator_offset - zf.END64.size
    for offset in (adjacent, min(stated_offset, adjacent)):
        record = zf.End64Record._make(zf.END64.unpack(source.read(offset, zf.END64.size)))
        if record.signature == zf.END64_SIGNATURE:
            return record, offset, stated_offset
    raise archive_error(ProblemKind.END_RECORD, "The ZIP64 end record is missing.")


def _why_no_zip(source: Source) -> str:
    head = source.read(0, min(source.size, 512))
    if not head:
        return "The file is empty."
    if head.startswith(zf.LOCAL_SIGNATURE):
        return "The archive is cut short: it has no ZIP end record."
    if head.lstrip().startswith(b"<"):
        return "The file is an HTML or XML page, not a ZIP archive."
    if head.startswith(b"version https://git-lfs"):
        return "The file is a Git LFS pointer, not a ZIP archive."
    return "The file is not a ZIP archive."


def _decode(raw_name: bytes, flags: int) -> str:
    # Many writers use UTF-8 without setting the flag, so code page 437 comes second.
    try:
        return raw_name.decode()
    except UnicodeDecodeError:
        if flags & zf.FLAG_UTF8:
            return raw_name.decode(errors="surrogateescape")
        return raw_name.decode("cp437")


def _damaged_directory(count: int) -> ArchiveError:
    return archive_error(
        ProblemKind.UNREADABLE, f"The ZIP directory is damaged at entry {count + 1}."
    )


def _too_many_members() -> ArchiveError:
    return archive_error(
        ProblemKind.OVER_LIMIT, f"The archive is over the limit of {limits.MEMBERS:,} members."
    )
