"""The GPU code in a wheel, and what pruning would leave of it. Nothing is edited here."""

from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase

from wheelkit.analysis import LoadModel, Node
from wheelkit.config import Options
from wheelkit.formats.kernels import in_order, read_containers
from wheelkit.formats.kernels.edit import Keeps
from wheelkit.formats.kernels.records import Container
from wheelkit.requirements.declared import requirements_of

DEFAULT_LEVEL = 9
Kernels = Mapping[Node, list[Container]]


def kernels_of(model: LoadModel) -> Kernels:
    read = ((node, read_containers(node.file, node.binary.format)) for node in model.graph.nodes)
    return {node: containers for node, containers in read if containers}


def own(model: LoadModel, kernels: Kernels) -> Kernels:
    """Without the vendors' libraries, which are never edited and choose their kernels by GPU."""
    return {node: its for node, its in kernels.items() if not model.is_vendors(node)}


def is_compressible(name: str) -> bool:
    return name.startswith(("sm_", "compute_"))


def keeping(options: Options) -> Keeps:
    def keeps(name: str) -> bool:
        is_machine_code = name.startswith(("sm_", "gfx"))
        if options.keep_arch and is_machine_code and not _matches(name, options.keep_arch):
            return False
        return not (name and _matches(name, options.drop_arch))

    return keeps


def pruned(model: LoadModel, kernels: Kernels, keeps: Keeps) -> Kernels:
    """As they would be."""
    return {
        node: [
            each._replace(entries=tuple(e for e in each.entries if keeps(e.name)))
            if each.is_editable and not model.is_vendors(node)
            else each
            for each in containers
        ]
        for node, containers in kernels.items()
    }


def emptied(before: Iterable[Container], after: Iterable[Container]) -> list[Container]:
    def can_run(container: Container) -> bool:
        return any(e.name and not e.name.startswith("lto_") for e in container.entries)

    pairs = zip(before, after, strict=True)
    return [a for a, b in pairs if (can_run(a) and not can_run(b)) or (a.entries and not b.entries)]


def every(kernels: Kernels) -> Iterator[Container]:
    return (each for containers in kernels.values() for each in containers)


def names_in(containers: Iterable[Container]) -> tuple[str, ...]:
    return in_order(entry.name for each in containers for entry in each.entries)


def costs_nothing(model: LoadModel, kernels: Kernels) -> bool:
    """Whether the wheel needs a driver that reads zstd in any case."""
    has_zstd = any(entry.is_zstd for each in every(kernels) for entry in each.entries)
    return has_zstd or (requirements_of(model).cuda_major or 0) >= 13


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
