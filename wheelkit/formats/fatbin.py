"""The GPU architectures in a binary's CUDA fat binaries.

NVIDIA does not document the format, so a test compares the result with cuobjdump's.
"""

import struct
from collections.abc import Iterator
from pathlib import Path

from wheelkit.core.binary import Format
from wheelkit.core.blob import align_up
from wheelkit.core.fileview import FileView, open_view
from wheelkit.formats import sections_named

# PE cuts section names to 8 bytes. The second holds relocatable device code.
_SECTIONS = (".nv_fatb", "__nv_rel")
_MAGIC = struct.pack("<I", 0xBA55ED50)
# Magic, header size and the size of all entries.
_CONTAINER = struct.Struct("<4s2xHQ")
# Kind, header size, payload size, architecture number and flags.
_ENTRY = struct.Struct("<H2xIQ12xI8xQ")
# As nvcc's -gencode spells machine code (SASS), PTX and code for link-time optimisation.
_PREFIXES = {2: "sm", 1: "compute", 8: "lto"}
_ARCHITECTURE_SPECIFIC, _FAMILY_SPECIFIC = 1 << 20, 1 << 21
_SEARCH_STEP = 1 << 12


def gpu_architectures(file: Path, format: Format) -> tuple[str, ...]:
    """Such as ("sm_80", "sm_90a", "compute_90"). Only headers are read."""
    found: set[tuple[int, int, str]] = set()
    for section in sections_named(file, format, _SECTIONS):
        with open_view(file) as view:
            for entries in _containers(view, section):
                found.update(_entries(view, entries))
    order = list(_PREFIXES)
    ordered = sorted(found, key=lambda each: (order.index(each[0]), each))
    return tuple(f"{_PREFIXES[kind]}_{number}{suffix}" for kind, number, suffix in ordered)


def _containers(view: FileView, section: range) -> Iterator[range]:
    offset = section.start
    while offset + _CONTAINER.size <= section.stop:
        magic, header_size, size = view.unpack(_CONTAINER, offset, "a fat binary")
        start = offset + header_size
        if magic == _MAGIC and header_size >= _CONTAINER.size and start + size <= section.stop:
            yield range(start, start + size)
            offset = start + size
            continue
        # Linkers leave padding between the objects' containers.
        ahead = view.read(offset + 1, min(_SEARCH_STEP, section.stop - offset - 1), "a fat binary")
        distance = ahead.find(_MAGIC)
        offset = align_up(offset + 1 + (distance if distance >= 0 else len(ahead) - 4), 4)


def _entries(view: FileView, entries: range) -> Iterator[tuple[int, int, str]]:
    offset = entries.start
    while offset + _ENTRY.size <= entries.stop:
        kind, header_size, size, number, flags = view.unpack(_ENTRY, offset, "a fat binary")
        if header_size < _ENTRY.size:
            return
        if kind in _PREFIXES:
            specific = "a" if flags & _ARCHITECTURE_SPECIFIC else ""
            yield kind, number, specific or ("f" if flags & _FAMILY_SPECIFIC else "")
        offset += header_size + size
