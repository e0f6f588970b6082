"""The GPU code inside a linked file: CUDA's fat binaries and AMD's offload bundles."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from wheelkit.core.binary import Format
from wheelkit.core.fileview import FileView, open_view
from wheelkit.formats import sections_named
from wheelkit.formats.kernels import amd, cuda
from wheelkit.formats.kernels.limits import require_few_entries
from wheelkit.formats.kernels.records import Container

# This section holds relocatable code, which is never launched.
_RELOCATABLE = "__nv_rel"
# The keys are only the starts of section names, as PE cuts those to 8 bytes.
_READERS = {".nv_fatb": cuda.containers, _RELOCATABLE: cuda.containers, ".hip_fat": amd.containers}
_KIND_ORDER = ("sm", "compute", "lto")
# An AMD name ranks by its generation, which leaves out its last two digits: 9 for gfx90a.
_GENERATION = re.compile(r"[a-z]+_(?P<nvidia>\d+)|gfx(?P<amd>\d{1,2}?)(?:\w\w\b|-)")


def read_containers(file: Path, format: Format) -> list[Container]:
    """Lists the file's containers of GPU code. It reads their headers, and only very small code."""
    if not sections_named(file, format, tuple(_READERS)):
        return []
    found = []
    count = 0
    with open_view(file) as view:
        for container in _containers(view, file, format):
            count += len(container.entries) or 1
            require_few_entries(count)
            found.append(container)
        return [_with_contents_known(view, container) for container in found]


def vendors_in(file: Path, format: Format) -> set[str]:
    """Whose GPUs the file has containers for. Only the first of each section is read."""
    vendors: set[str] = set()
    with open_view(file) as view:
        for prefix, read in _READERS.items():
            for section in sections_named(file, format, (prefix,)):
                vendors.update(container.vendor for container in islice(read(view, section), 1))
    return vendors


def _containers(view: FileView, file: Path, format: Format) -> Iterator[Container]:
    for prefix, read in _READERS.items():
        for section in sections_named(file, format, (prefix,)):
            for container in read(view, section):
                yield container._replace(is_launched=prefix != _RELOCATABLE)


def _with_contents_known(view: FileView, container: Container) -> Container:
    if container.vendor != "nvidia":
        return container
    from wheelkit.formats.kernels import cuda_code

    return container._replace(has_kernels=cuda_code.has_kernels(view, container))


def gpu_architectures(file: Path, format: Format) -> tuple[str, ...]:
    """The architectures that the file has kernels for, such as ("sm_80", "compute_90")."""
    return names_in(read_containers(file, format))


def names_in(containers: Iterable[Container]) -> tuple[str, ...]:
    """The architectures that these containers have kernels for."""
    names: set[str] = set()
    for container in containers:
        if container.has_kernels:
            names.update(container.codes)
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
