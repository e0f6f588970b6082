"""The GPU code inside a linked file: CUDA's fat binaries and AMD's offload bundles."""

import re
from collections.abc import Iterable
from pathlib import Path

from wheelkit.core.binary import Format
from wheelkit.core.fileview import open_view
from wheelkit.formats import sections_named
from wheelkit.formats.kernels import amd, cuda
from wheelkit.formats.kernels.records import Container

# PE cuts section names to 8 bytes. The second holds relocatable code, which is never launched.
_READERS = {".nv_fatb": cuda.containers, "__nv_rel": cuda.containers, ".hip_fat": amd.containers}
_ORDER = ("sm", "compute", "lto")


def read_containers(file: Path, format: Format) -> list[Container]:
    """Only headers are read."""
    found: list[Container] = []
    if sections_named(file, format, tuple(_READERS)):
        with open_view(file) as view:
            for prefix, read in _READERS.items():
                for section in sections_named(file, format, (prefix,)):
                    containers = read(view, section)
                    found += (c._replace(is_launched=prefix != "__nv_rel") for c in containers)
    return found


def gpu_architectures(file: Path, format: Format) -> tuple[str, ...]:
    """Such as ("sm_80", "sm_90a", "compute_90")."""
    return in_order(e.name for each in read_containers(file, format) for e in each.entries)


def in_order(names: Iterable[str]) -> tuple[str, ...]:
    """Machine code first, and the oldest of each kind first."""

    def key(name: str) -> tuple[int, int, str]:
        kind = name.partition("_")[0]
        # AMD's last two digits are hexadecimal, and count within a generation.
        number = re.match(r"[a-z]+_(\d+)|gfx(\d+?)(?:\w\w\b|-)|", name)
        rank = int(number[1] or number[2] or 0) if number else 0
        return _ORDER.index(kind) if kind in _ORDER else len(_ORDER), rank, name

    return tuple(sorted(set(filter(None, names)), key=key))
