"""The records of a ZIP file. Section numbers are those of PKWARE's APPNOTE.TXT."""

from collections.abc import Iterator
from struct import Struct
from typing import NamedTuple

STORED = 0
DEFLATED = 8
BZIP2 = 12
LZMA = 14

FLAG_ENCRYPTED = 1 << 0
FLAG_DATA_DESCRIPTOR = 1 << 3
FLAG_UTF8 = 1 << 11

EXTRA_ZIP64 = 0x0001
EXTRA_UNICODE_PATH = 0x7075

# A field with all bits set says that the value is in a ZIP64 record.
FULL_16 = 0xFFFF
FULL_32 = 0xFFFFFFFF

LOCAL_SIGNATURE = b"PK\3\4"
CENTRAL_SIGNATURE = b"PK\1\2"
END_SIGNATURE = b"PK\5\6"
END64_SIGNATURE = b"PK\6\6"
LOCATOR_SIGNATURE = b"PK\6\7"

LOCAL = Struct("<4s3H4L2H")
CENTRAL = Struct("<4s4H4L5H2L")
END = Struct("<4s4H2LH")
END64 = Struct("<4sQ2H2L4Q")
LOCATOR = Struct("<4sLQL")
EXTRA = Struct("<2H")

# The ZIP64 end record's size field counts neither itself nor the signature.
END64_BODY_SIZE = END64.size - 12


class LocalHeader(NamedTuple):
    """The header before each member's data (4.3.7)."""

    signature: bytes
    version_needed: int
    flags: int
    method: int
    timestamp: int
    crc: int
    compressed_size: int
    size: int
    name_length: int
    extra_length: int


class CentralHeader(NamedTuple):
    """A member's header in the central directory (4.3.12)."""

    signature: bytes
    version_made_by: int
    version_needed: int
    flags: int
    method: int
    timestamp: int
    crc: int
    compressed_size: int
    size: int
    name_length: int
    extra_length: int
    comment_length: int
    disk: int
    internal_attributes: int
    external_attributes: int
    offset: int


class EndRecord(NamedTuple):
    """The record that ends the archive (4.3.16)."""

    signature: bytes
    disk: int
    directory_disk: int
    entries_on_disk: int
    entries: int
    directory_size: int
    directory_offset: int
    comment_length: int


class End64Record(NamedTuple):
    """The ZIP64 form of the end record, with wider fields (4.3.14)."""

    signature: bytes
    body_size: int
    version_made_by: int
    version_needed: int
    disk: int
    directory_disk: int
    entries_on_disk: int
    entries: int
    directory_size: int
    directory_offset: int


def extra_fields(extra: bytes) -> Iterator[tuple[int, bytes]]:
    """The id and data of each field (4.5.1), up to the first that is cut short."""
    position = 0
    while position + EXTRA.size <= len(extra):
        field_id, length = EXTRA.unpack_from(extra, position)
        position += EXTRA.size + length
        if position <= len(extra):
            yield field_id, extra[position - length : position]


def widened(values: tuple[int, ...], extra: bytes) -> tuple[int, ...]:
    """Returns a header's 32-bit values with their real ones from the ZIP64 field (4.5.3).

    Each value of 0xFFFFFFFF stands for the next 64-bit number in that field of `extra`. If the
    field has no more numbers, the value stays as it is.
    """
    if FULL_32 not in values:
        return values
    data = next((data for field_id, data in extra_fields(extra) if field_id == EXTRA_ZIP64), b"")
    wide = (int.from_bytes(data[at : at + 8], "little") for at in range(0, len(data) - 7, 8))
    return tuple(next(wide, value) if value == FULL_32 else value for value in values)
