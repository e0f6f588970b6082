"""Binaries with tables that no linker writes, built field by field."""

import struct

_PE_BODY = 0x1000_0000


def elf_file(
    *,
    name: bytes = b"f",
    version: bytes = b"V1",
    symbols: int = 1,
    needed: int = 1,
    sections: int = 0,
    segments: int = 0,
    claimed_symbols: int = 0,
    claimed_strings: int = 0,
) -> bytes:
    """Every symbol, needed library and section has the one `name`."""
    start = 64 + 56 * (2 + segments)
    body = bytearray()

    def add(data: bytes) -> int:
        body.extend(data + bytes(-len(data) % 8))
        return start + len(body) - len(data) - -len(data) % 8

    strings = b"\0" + name + b"\0" + version + b"\0"
    need = struct.pack("<2H3I", 1, 1, 1, 16, 0) + struct.pack("<I2H2I", 0, 0, 2, len(name) + 2, 0)
    tags = {
        4: add(struct.pack("<2I", 0, claimed_symbols or symbols)),  # DT_HASH
        5: add(strings),  # DT_STRTAB
        6: add(struct.pack("<IB19x", 1, 0x12) * symbols),  # DT_SYMTAB
        10: claimed_strings or len(strings),  # DT_STRSZ
        0x6FFFFFF0: add(b"\2\0" * symbols),  # DT_VERSYM
        0x6FFFFFFE: add(need),  # DT_VERNEED
    }
    entries = [*[(1, 1)] * needed, *tags.items(), (0, 0)]
    dynamic = add(b"".join(struct.pack("<2Q", *entry) for entry in entries))
    notes = add(bytes(1 << 16))
    table = add(struct.pack("<2I4Q24x", 1, 3, 0, 0, tags[5], len(strings)) * sections)

    def segment(kind: int, offset: int, size: int) -> bytes:
        return struct.pack("<2I6Q", kind, 6, offset, offset, offset, size, size, 8)

    header = b"\x7fELF\2\1\1" + struct.pack(
        "<9x2HI3QI6H", 3, 62, 1, 0, 64, table, 0, 64, 56, 2 + segments, 64, sections, sections > 1
    )
    header += segment(1, 0, start + len(body)) + segment(2, dynamic, 16 * len(entries))
    return header + segment(4, notes, 1 << 16) * segments + body


def pe_file(
    *,
    name: bytes = b"f",
    library: bytes = b"kernel32.dll",
    imports: int = 1,
    libraries: int = 1,
    exports: int = 1,
    sections: int = 0,
) -> bytes:
    """Every import and export has the one `name`. `sections` empty ones precede the real one."""
    body = bytearray()

    def add(data: bytes) -> int:
        body.extend(data + bytes(-len(data) % 8))
        return _PE_BODY + len(body) - len(data) - -len(data) % 8

    hint, library_name = add(b"\0\0" + name + b"\0"), add(library + b"\0")
    lookup = add(struct.pack("<Q", hint) * imports + bytes(8))
    descriptors = add(
        struct.pack("<5I", lookup, 0, 0, library_name, lookup) * libraries + bytes(20)
    )
    tables = add(struct.pack("<I", hint)), add(struct.pack("<I", hint + 2) * exports)
    directory = add(struct.pack("<16x6I", 1, 1, exports, *tables, add(bytes(2 * exports))))

    header = b"MZ" + struct.pack("<58xI4s2H12x2H", 64, b"PE", 0x8664, sections + 1, 240, 0x2022)
    start = len(header) + 240 + 40 * (sections + 1)
    header += struct.pack("<H30x2I20xI44xI", 0x20B, 0x1000, 0x200, start, 16)
    header += struct.pack("<4I112x", directory, 40, descriptors, 20 * libraries)
    header += bytes(40 * sections)
    header += struct.pack("<8s4I12xI", b".text", len(body), _PE_BODY, len(body), start, 0x60000020)
    return header + body
