"""The GPU code inside a linked file: CUDA's fat binaries and AMD's offload bundles."""

import re
from collections.abc import Iterable
from pathlib import Path

from wheelkit.core.binary import Format
from wheelkit.core.fileview import open_view
from wheelkit.formats import sections_named
from wheelkit.formats.kernels import amd, cuda
from wheelkit.formats.kernels.records import Container

# This section holds relocatable code, which is never launched.
_RELOCATABLE = "__nv_rel"
# The keys are only the starts of section names, as PE cuts those to 8 bytes.
_READERS = {".nv_fatb": cuda.containers, _RELOCATABLE: cuda.containers, ".hip_fat": amd.containers}
_KIND_ORDER = ("sm", "compute", "lto")
# An AMD name ranks by its generation, which leaves out its last two digits: 9 for gfx90a.
_GENERATION = re.compile(r"[a-z]+_(?P<nvidia>\d+)|gfx(?P<amd>\d+?)(?:\w\w\b|-)")


def read_containers(file: Path, format: Format) -> list[Container]:
    """Lists the file's containers of GPU code, reading only their headers."""
    if not sections_named(file, format, tuple(_READERS)):
        return []
    found = []
    with open_view(file) as view:
        for prefix, read in _READERS.items():
            for section in sections_named(file, format, (prefix,)):
                for container in read(view, section):
                    found.append(container._replace(is_launched=prefix != _RELOCATABLE))
    return found


def gpu_architectures(file: Path, format: Format) -> tuple[str, ...]:
    """The architectures that the file has GPU code for, such as ("sm_80", "compute_90")."""
    names: set[str] = set()
    for container in read_containers(file, format):
        names.update(entry.name for entry in container.entries)
    return in_order(names)


def in_order(names: Iterable[str]) -> tuple[str, ...]:
    """Sorts distinct architecture names: machine code first, and the oldest of each kind first."""
    distinct = {name for name in names if name}
    return tuple(sorted(distinct, key=_sort_key))


def _sort_key(name: str) -> tuple[int, int, str]:
    kind = name.partition("_")[0]
    kind_rank = _KIND_ORDER.index(kind) if kind in _KIND_ORDER else len(_KIND_ORDER)
    match = _GENERATION.match(name)
    generation = int(match["nvidia"] or match["amd"]) if match else 0
    return kind_rank, generation, name
