"""PE's constants and records."""

import struct
from typing import NamedTuple

MACHINES = {"i686": 0x14C, "x86_64": 0x8664, "aarch64": 0xAA64}
PE32, PE32_PLUS = 0x10B, 0x20B

FILE_DLL = 0x2000
DLL_FORCE_INTEGRITY = 0x80

SECTION_CODE, SECTION_DATA, SECTION_DISCARDABLE = 0x20, 0x40, 0x02000000
SECTION_EXECUTE, SECTION_READ, SECTION_WRITE = 0x20000000, 0x40000000, 0x80000000

# The numbers of the data directories.
DIRECTORY_COUNT = 16
EXPORTS, IMPORTS, EXCEPTIONS, CERTIFICATES, RELOCATIONS, DEBUG, THREAD_STORAGE = 0, 1, 3, 4, 5, 6, 9
LOAD_CONFIG, BOUND_IMPORTS, IMPORT_ADDRESSES, DELAY_IMPORTS = 10, 11, 12, 13

U16, U32 = struct.Struct("<H"), struct.Struct("<I")
DIRECTORY = struct.Struct("<II")
FILE_HEADER = struct.Struct("<HHIIIHH")
SECTION = struct.Struct("<8sIIII12xI")
IMPORT_DESCRIPTOR = struct.Struct("<5I")
DELAY_DESCRIPTOR = struct.Struct("<8I")
EXPORT_DIRECTORY = struct.Struct("<12x7I")


class FileHeader(NamedTuple):
    machine: int
    section_count: int
    timestamp: int
    symbol_table: int
    symbol_count: int
    optional_header_size: int
    characteristics: int


class Section(NamedTuple):
    name: bytes
    virtual_size: int
    address: int
    raw_size: int
    raw_offset: int
    characteristics: int

    @property
    def memory_size(self) -> int:
        """Its size once loaded. A virtual size of 0 stands for its size in the file."""
        return self.virtual_size or self.raw_size

    @property
    def memory_end(self) -> int:
        return self.address + self.memory_size

    @property
    def file_extent(self) -> range:
        return range(self.raw_offset, self.raw_offset + self.raw_size)


class Field:
    """Offsets in the optional header that PE32 and PE32+ share."""

    INITIALIZED_DATA_SIZE = 8
    ENTRY_POINT = 16
    SECTION_ALIGNMENT = 32
    FILE_ALIGNMENT = 36
    IMAGE_SIZE = 56
    HEADERS_SIZE = 60
    CHECKSUM = 64
    DLL_CHARACTERISTICS = 70


def pointer_record(arch: str) -> struct.Struct:
    return struct.Struct("<I" if arch == "i686" else "<Q")
