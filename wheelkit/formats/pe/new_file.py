"""Puts headers on a small DLL's sections."""

import struct
from collections.abc import Mapping, Sequence
from itertools import groupby

from wheelkit.core.blob import Blob, align_up
from wheelkit.formats.pe import layout as pe
from wheelkit.formats.pe.checksum import checksum_of

PAGE = 0x1000
_FILE_ALIGNMENT = 0x200
_HEADERS_SIZE = 0x400
_DOS_HEADER_SIZE = 0x40
_LINKER_VERSION = (14, 0)
_STACK_AND_HEAP_RESERVE = 1 << 20
_EXECUTABLE_IMAGE, _LARGE_ADDRESSES, _32_BIT_MACHINE = 0x2, 0x20, 0x100
_HIGH_ENTROPY, _DYNAMIC_BASE, _NX_COMPATIBLE, _NO_SEH = 0x20, 0x40, 0x100, 0x400
_GUARD_CF = 0x4000
_WINDOWS_GUI = 2
# These say that the DLL is instrumented, has a table of functions, and has no security cookie.
_GUARD_FLAGS = 0x100 | 0x400 | 0x800


def image_base(arch: str) -> int:
    return 0x10000000 if arch == "i686" else 0x180000000


def base_relocations(arch: str, addresses: Sequence[int]) -> bytes:
    """The table that has the loader relocate the pointers at these addresses."""
    if not addresses:
        # A DLL without a relocation table cannot move, so it gets a block of only padding.
        return _relocation_block(PAGE, [0, 0])
    kind = 3 if arch == "i686" else 10  # HIGHLOW, DIR64
    table = b""
    for page, on_page in groupby(sorted(addresses), lambda address: address & -PAGE):
        entries = [kind << 12 | (address - page) for address in on_page]
        if len(entries) % 2:
            entries.append(0)  # Blocks are aligned to 4 bytes.
        table += _relocation_block(page, entries)
    return table


def _relocation_block(page: int, entries: list[int]) -> bytes:
    return struct.pack(f"<II{len(entries)}H", page, 8 + 2 * len(entries), *entries)


def add_guard_tables(
    blob: Blob, arch: str, targets: Sequence[int]
) -> tuple[tuple[int, int], list[int]]:
    """Adds a load configuration that lets Control Flow Guard allow calls to `targets`.

    Returns its directory entry, and the addresses of the pointers in it, which need relocating.
    """
    pointer = pe.pointer_record(arch)
    base = image_base(arch)
    # Windows writes its checking functions here. Code without indirect calls never reads them.
    checks = blob.reserve(2 * pointer.size, 8)
    table = blob.add(b"".join(map(pe.U32.pack, sorted(targets))), 4)
    fields = (base + checks, base + checks + pointer.size, base + table, len(targets), _GUARD_FLAGS)
    first = 72 if arch == "i686" else 112  # GuardCFCheckFunctionPointer
    size = first + len(fields) * pointer.size
    configuration = pe.U32.pack(size).ljust(first, b"\0") + b"".join(map(pointer.pack, fields))
    start = blob.add(configuration, 8)
    pointer_addresses = [start + first + number * pointer.size for number in range(3)]
    return (start, size), pointer_addresses


def link_dll(
    arch: str,
    sections: Sequence[tuple[bytes, int, Blob]],
    entry_point: int,
    directories: Mapping[int, tuple[int, int]],
) -> bytes:
    """The bytes of a DLL with these sections, each given as a name, characteristics and content.

    The sections must lie on consecutive pages, and the code must come first.
    """
    file = Blob(content=bytes(_HEADERS_SIZE))
    headers = []
    for name, flags, blob in sections:
        raw = bytes(blob.content).ljust(align_up(len(blob.content), _FILE_ALIGNMENT), b"\0")
        raw_offset = file.add(raw)
        headers.append(
            pe.Section(name, len(blob.content), blob.address, len(raw), raw_offset, flags)
        )

    optional = _standard_fields(arch, headers, entry_point) + _windows_fields(arch, headers)
    for number in range(pe.DIRECTORY_COUNT):
        optional += pe.DIRECTORY.pack(*directories.get(number, (0, 0)))
    word_size_flag = _32_BIT_MACHINE if arch == "i686" else _LARGE_ADDRESSES
    file_header = pe.FileHeader(
        machine=pe.MACHINES[arch],
        section_count=len(headers),
        timestamp=0,
        symbol_table=0,
        symbol_count=0,
        optional_header_size=len(optional),
        characteristics=_EXECUTABLE_IMAGE | pe.FILE_DLL | word_size_flag,
    )
    dos_header = b"MZ".ljust(_DOS_HEADER_SIZE - 4, b"\0") + pe.U32.pack(_DOS_HEADER_SIZE)
    before_optional = dos_header + b"PE\0\0" + pe.FILE_HEADER.pack(*file_header)
    section_table = b"".join(pe.SECTION.pack(*header) for header in headers)
    file.put(0, before_optional + optional + section_table)
    checksum = checksum_of(bytes(file.content))
    file.put(len(before_optional) + pe.Field.CHECKSUM, pe.U32.pack(checksum))
    return bytes(file.content)


def _standard_fields(arch: str, sections: list[pe.Section], entry_point: int) -> bytes:
    """The first part of the optional header."""
    code, *data = sections
    fields = struct.pack(
        "<HBB5I",
        pe.PE32 if arch == "i686" else pe.PE32_PLUS,
        *_LINKER_VERSION,
        code.raw_size,
        sum(section.raw_size for section in data),
        0,  # SizeOfUninitializedData
        entry_point,
        code.address,
    )
    if arch == "i686":
        fields += pe.U32.pack(data[0].address)  # BaseOfData
    return fields


def _windows_fields(arch: str, sections: list[pe.Section]) -> bytes:
    """The second part of the optional header, up to the data directories."""
    pointer = pe.pointer_record(arch)
    windows_version = (6, 2) if arch == "aarch64" else (6, 0)
    protections = _DYNAMIC_BASE | _NX_COMPATIBLE | _GUARD_CF
    protections |= _NO_SEH if arch == "i686" else _HIGH_ENTROPY
    fields = pointer.pack(image_base(arch))
    fields += struct.pack(
        "<II6H4IHH",
        PAGE,  # SectionAlignment
        _FILE_ALIGNMENT,
        *windows_version,  # The version of the operating system.
        0,  # MajorImageVersion
        0,  # MinorImageVersion
        *windows_version,  # The version of the subsystem.
        0,  # Win32VersionValue
        align_up(sections[-1].memory_end, PAGE),  # SizeOfImage
        _HEADERS_SIZE,
        0,  # CheckSum
        _WINDOWS_GUI,
        protections,
    )
    reserve_and_commit = pointer.pack(_STACK_AND_HEAP_RESERVE) + pointer.pack(PAGE)
    fields += reserve_and_commit * 2  # For the stack, and then for the heap.
    fields += struct.pack("<II", 0, pe.DIRECTORY_COUNT)  # The first is LoaderFlags.
    return fields
