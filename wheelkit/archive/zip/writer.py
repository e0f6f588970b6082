"""Write ZIP records in the one plain form that PyPI and every installer accept."""

import stat
import struct
from collections.abc import Iterable
from typing import BinaryIO

from wheelkit.archive.zip import zipformat as zf
from wheelkit.archive.zip.members import Member

# Some readers take the 32-bit fields as signed, so ZIP64 starts at 2 GiB, as in Python's zipfile.
ZIP64_FROM = 1 << 31

_VERSION_DEFLATE = 20
_VERSION_ZIP64 = 45
_MADE_ON_UNIX = 3 << 8


def local_header(member: Member) -> bytes:
    """The member's local header, with its name and extra field.

    Its length does not depend on the CRC, nor on a compressed size below 4 GiB, so it can be
    overwritten in place once those are known.
    """
    name = member.name.encode()
    size, compressed_size, wide = _sizes(member)
    extra = _zip64_field(wide)
    header = zf.LocalHeader(
        signature=zf.LOCAL_SIGNATURE,
        version_needed=_VERSION_ZIP64 if wide else _VERSION_DEFLATE,
        flags=_flags(name),
        method=member.method,
        timestamp=member.timestamp,
        crc=member.crc,
        compressed_size=compressed_size,
        size=size,
        name_length=len(name),
        extra_length=len(extra),
    )
    return zf.LOCAL.pack(*header) + name + extra


def write_directory(file: BinaryIO, placed: Iterable[tuple[Member, int]]) -> None:
    """Write the central directory and end records, given each member's header offset."""
    start = file.tell()
    entries = 0
    for member, offset in placed:
        file.write(_central_header(member, offset))
        entries += 1
    size = file.tell() - start
    if entries >= zf.FULL_16 or start + size >= ZIP64_FROM:
        end64 = zf.End64Record(
            signature=zf.END64_SIGNATURE,
            body_size=zf.END64_BODY_SIZE,
            version_made_by=_MADE_ON_UNIX | _VERSION_ZIP64,
            version_needed=_VERSION_ZIP64,
            disk=0,
            directory_disk=0,
            entries_on_disk=entries,
            entries=entries,
            directory_size=size,
            directory_offset=start,
        )
        file.write(zf.END64.pack(*end64))
        file.write(zf.LOCATOR.pack(zf.LOCATOR_SIGNATURE, 0, start + size, 1))
    end = zf.EndRecord(
        signature=zf.END_SIGNATURE,
        disk=0,
        directory_disk=0,
        entries_on_disk=min(entries, zf.FULL_16),
        entries=min(entries, zf.FULL_16),
        directory_size=min(size, zf.FULL_32),
        directory_offset=min(start, zf.FULL_32),
        comment_length=0,
    )
    file.write(zf.END.pack(*end))


def _central_header(member: Member, offset: int) -> bytes:
    name = member.name.encode()
    size, compressed_size, wide = _sizes(member)
    if offset >= ZIP64_FROM:
        wide = (*wide, offset)
        offset = zf.FULL_32
    extra = _zip64_field(wide)
    version = _VERSION_ZIP64 if wide else _VERSION_DEFLATE
    header = zf.CentralHeader(
        signature=zf.CENTRAL_SIGNATURE,
        version_made_by=_MADE_ON_UNIX | version,
        version_needed=version,
        flags=_flags(name),
        method=member.method,
        timestamp=member.timestamp,
        crc=member.crc,
        compressed_size=compressed_size,
        size=size,
        name_length=len(name),
        extra_length=len(extra),
        comment_length=0,
        disk=0,
        internal_attributes=0,
        external_attributes=(stat.S_IFREG | member.mode) << 16,
        offset=offset,
    )
    return zf.CENTRAL.pack(*header) + name + extra


def _sizes(member: Member) -> tuple[int, int, tuple[int, ...]]:
    """Returns the header's size and compressed size, and the values for the ZIP64 field, if any."""
    if member.size >= ZIP64_FROM or member.compressed_size >= zf.FULL_32:
        return zf.FULL_32, zf.FULL_32, (member.size, member.compressed_size)
    return member.size, member.compressed_size, ()


def _zip64_field(values: tuple[int, ...]) -> bytes:
    if not values:
        return b""
    return zf.EXTRA.pack(zf.EXTRA_ZIP64, 8 * len(values)) + struct.pack(f"<{len(values)}Q", *values)


def _flags(name: bytes) -> int:
    return 0 if name.isascii() else zf.FLAG_UTF8
