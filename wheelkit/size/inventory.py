"""The GPU code in a wheel, and what pruning would leave of it. Nothing is edited here."""

from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase

from wheelkit.analysis import LoadModel, Node
from wheelkit.config import Options
from wheelkit.formats.kernels import in_order, read_containers
from wheelkit.formats.kernels.edit import Keeps
from wheelkit.formats.kernels.records import Container, Entry
from wheelkit.requirements.declared import requirements_of

DEFAULT_LEVEL = 9
Kernels = Mapping[Node, list[Container]]


def kernels_of(model: LoadModel) -> Kernels:
    read = ((node, read_containers(node.file, node.binary.format)) for node in model.graph.nodes)
    return {node: containers for node, containers in read if containers}


def own(model: LoadModel, kernels: Kernels) -> Kernels:
    """Leaves out the vendors' libraries, which are never edited and choose kernels by GPU."""
    return {node: containers for node, containers in kernels.items() if not model.is_vendors(node)}


def is_compressible(name: str) -> bool:
    return name.startswith(("sm_", "compute_"))


def keeping(options: Options) -> Keeps:
    """Returns a test of whether `--keep-arch` and `--drop-arch` keep an architecture."""

    def keeps(name: str) -> bool:
        is_machine_code = name.startswith(("sm_", "gfx"))
        if options.keep_arch and is_machine_code and not _matches(name, options.keep_arch):
            return False
        return not (name and _matches(name, options.drop_arch))

    return keeps


def pruned(model: LoadModel, kernels: Kernels, keeps: Keeps) -> Kernels:
    """Returns the containers as they would be with only the entries that `keeps` accepts."""
    after = dict(kernels)
    for node, containers in own(model, kernels).items():
        after[node] = [_pruned_container(container, keeps) for container in containers]
    return after


def _pruned_container(container: Container, keeps: Keeps) -> Container:
    if not container.is_editable:
        return container
    kept = tuple(entry for entry in container.entries if keeps(entry.name))
    return container._replace(entries=kept)


def emptied(before: Iterable[Container], after: Iterable[Container]) -> list[Container]:
    """Returns the containers that pruning would leave empty, or with nothing that can run."""
    lost = []
    for old, new in zip(before, after, strict=True):
        if (_can_run(old) and not _can_run(new)) or (old.entries and not new.entries):
            lost.append(old)
    return lost


def _can_run(container: Container) -> bool:
    return any(entry.name and not entry.name.startswith("lto_") for entry in container.entries)


def every(kernels: Kernels) -> Iterator[Container]:
    for containers in kernels.values():
        yield from containers


def entries_in(containers: Iterable[Container]) -> Iterator[Entry]:
    for container in containers:
        yield from container.entries


def names_in(containers: Iterable[Container]) -> tuple[str, ...]:
    return in_order(entry.name for entry in entries_in(containers))


def costs_nothing(model: LoadModel, kernels: Kernels) -> bool:
    """Whether the wheel needs a driver that reads zstd in any case."""
    has_zstd = any(entry.is_zstd for entry in entries_in(every(kernels)))
    return has_zstd or (requirements_of(model).cuda_major or 0) >= 13


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
