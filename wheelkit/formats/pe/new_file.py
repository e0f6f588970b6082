"""Puts headers on a small DLL's sections."""

import struct
from collections.abc import Mapping, Sequence
from itertools import groupby

from wheelkit.core.blob import Blob, align_up
from wheelkit.formats.pe import layout as pe
from wheelkit.formats.pe.checksum import checksum_of

PAGE = 0x1000
_FILE_ALIGNMENT, _HEADERS_SIZE, _DOS_HEADER_SIZE = 0x200, 0x400, 0x40
_EXECUTABLE_IMAGE, _LARGE_ADDRESSES, _32_BIT_MACHINE = 0x2, 0x20, 0x100
_HIGH_ENTROPY, _DYNAMIC_BASE, _NX_COMPATIBLE, _NO_SEH = 0x20, 0x40, 0x100, 0x400
_GUARD_CF = 0x4000
_WINDOWS_GUI = 2
# Instrumented, with a table of functions, and without a security cookie.
_GUARD_FLAGS = 0x100 | 0x400 | 0x800


def image_base(arch: str) -> int:
    return 0x10000000 if arch == "i686" else 0x180000000


def base_relocations(arch: str, addresses: Sequence[int]) -> bytes:
    kind = 3 if arch == "i686" else 10  # HIGHLOW, DIR64
    # A DLL with no relocation table cannot move, so there is always a block.
    pages = [(page, list(run)) for page, run in groupby(sorted(addresses), lambda a: a & -PAGE)]
    table = b""
    for page, run in pages or [(PAGE, [])]:
        entries = [kind << 12 | address - page for address in run]
        entries += [0] * (len(entries) % 2 if entries else 2)
        table += struct.pack(f"<II{len(entries)}H", page, 8 + 2 * len(entries), *entries)
    return table


def add_guard_tables(
    blob: Blob, arch: str, targets: Sequence[int]
) -> tuple[tuple[int, int], list[int]]:
    """A load configuration for Control Flow Guard: its directory entry, and what to relocate."""
    pointer, base = pe.pointer_record(arch), image_base(arch)
    # Windows writes its checking functions here. Code without indirect calls never reads them.
    checks = blob.reserve(2 * pointer.size, 8)
    table = blob.add(b"".join(map(pe.U32.pack, sorted(targets))), 4)
    fields = (base + checks, base + checks + pointer.size, base + table, len(targets), _GUARD_FLAGS)
    first = 72 if arch == "i686" else 112  # GuardCFCheckFunctionPointer
    size = first + len(fields) * pointer.size
    start = blob.add(pe.U32.pack(size).ljust(first, b"\0") + b"".join(map(pointer.pack, fields)), 8)
    return (start, size), [start + first + number * pointer.size for number in range(3)]


def link_dll(
    arch: str,
    sections: Sequence[tuple[bytes, int, Blob]],
    entry_point: int,
    directories: Mapping[int, tuple[int, int]],
) -> bytes:
    """`sections` are names, characteristics and contents, on consecutive pages; code is first."""
    file = Blob(content=bytes(_HEADERS_SIZE))
    headers = []
    for name, flags, blob in sections:
        raw = bytes(blob.content).ljust(align_up(len(blob.content), _FILE_ALIGNMENT), b"\0")
        headers.append(
            pe.Section(name, len(blob.content), blob.address, len(raw), file.add(raw), flags)
        )

    wide = arch != "i686"
    code, *data = headers
    optional = struct.pack(
        "<HBB5I",
        *(pe.PE32_PLUS if wide else pe.PE32, 14, 0, code.raw_size),
        *(sum(section.raw_size for section in data), 0, entry_point, code.address),
    )
    optional += b"" if wide else pe.U32.pack(data[0].address)
    optional += pe.pointer_record(arch).pack(image_base(arch))
    windows_version = (6, 2) if arch == "aarch64" else (6, 0)
    optional += struct.pack(
        "<II6H4IHH" + ("4Q" if wide else "4I") + "II",
        *(PAGE, _FILE_ALIGNMENT, *windows_version, 0, 0, *windows_version, 0),
        *(align_up(sections[-1][2].end, PAGE), _HEADERS_SIZE, 0, _WINDOWS_GUI),
        _DYNAMIC_BASE | _NX_COMPATIBLE | _GUARD_CF | (_HIGH_ENTROPY if wide else _NO_SEH),
        *(1 << 20, PAGE, 1 << 20, PAGE, 0, 16),
    )
    optional += b"".join(pe.DIRECTORY.pack(*directories.get(n, (0, 0))) for n in range(16))
    characteristics = (
        _EXECUTABLE_IMAGE | pe.FILE_DLL | (_LARGE_ADDRESSES if wide else _32_BIT_MACHINE)
    )
    start = b"MZ".ljust(_DOS_HEADER_SIZE - 4, b"\0") + pe.U32.pack(_DOS_HEADER_SIZE) + b"PE\0\0"
    start += pe.FILE_HEADER.pack(
        pe.MACHINES[arch], len(headers), 0, 0, 0, len(optional), characteristics
    )
    file.put(0, start + optional + b"".join(pe.SECTION.pack(*header) for header in headers))
    file.put(len(start) + pe.Field.CHECKSUM, pe.U32.pack(checksum_of(bytes(file.content))))
    return bytes(file.content)
