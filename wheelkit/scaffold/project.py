"""What a project's sources and wheels say about how to release it."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from wheelkit.analysis import LoadModel
from wheelkit.analysis.gpu_coverage import coverage
from wheelkit.formats import unhashed
from wheelkit.formats.kernels import in_order, read_containers

_PYTHONS = ("3.10", "3.11", "3.12", "3.13", "3.14")
_GPU_SOURCES = {".cu", ".hip"}
_NATIVE_SOURCES = {".c", ".cc", ".cpp", ".cxx", ".pyx", ".rs", ".zig", ".f", ".f90", *_GPU_SOURCES}
_NOT_SOURCES = re.compile(r"\..*|build|dist|wheelhouse|target|node_modules|site-packages|tests?")


class Wheels(NamedTuple):
    """What the wheels that were built already hold, together."""

    systems: frozenset[str] = frozenset()
    # Catalog names.
    gpu_libraries: frozenset[str] = frozenset()
    # Globs for the libraries that are bundled, or that a repair would bundle.
    other_libraries: frozenset[str] = frozenset()
    has_gpu_plugins: bool = False
    # Those with machine code of their own, on which every kernel runs.
    gpus: tuple[str, ...] = ()
    largest: int = 0

    @classmethod
    def of(cls, model: LoadModel) -> "Wheels":
        graph = model.graph
        gpu_links = [link for link in graph.links if link.is_gpu and link.library]
        missing = [k.name for k in graph.links if k.where == "missing" and not k.is_gpu]
        bundled = [node.name for node in graph.nodes if model.is_bundled(node)]
        containers = [c for n in graph.nodes for c in read_containers(n.file, n.binary.format)]
        built = {entry.name.rstrip("af") for each in containers for entry in each.entries}
        gpus = (gpu for gpu, its in coverage(containers).items() if gpu in built and not its.none)
        return cls(
            frozenset([model.platform.name] if model.platform.format else []),
            frozenset(link.library.name for link in gpu_links if link.library),
            frozenset(_glob(name) for name in (*missing, *bundled)),
            any(not (link.is_lazy or model.starts(link.importer)) for link in gpu_links),
            tuple(gpus),
            model.wheel.source.size,
        )

    def joined(self, other: "Wheels") -> "Wheels":
        shared = set(self.gpus or other.gpus) & set(other.gpus or self.gpus)
        return Wheels(
            self.systems | other.systems,
            self.gpu_libraries | other.gpu_libraries,
            self.other_libraries | other.other_libraries,
            self.has_gpu_plugins or other.has_gpu_plugins,
            in_order(shared),
            max(self.largest, other.largest),
        )


def _glob(file: str) -> str:
    return unhashed(file.rpartition("/")[2]).partition(".")[0] + ".*"


class Project(NamedTuple):
    pythons: Sequence[str]
    is_native: bool
    has_gpu_sources: bool
    uses_cibuildwheel: bool
    wheels: Wheels

    @classmethod
    def read(cls, folder: Path, pyproject: Mapping[str, Any], wheels: Wheels) -> "Project":
        suffixes = set(_suffixes(folder))
        pythons: Sequence[str] = _PYTHONS
        with suppress(KeyError, TypeError, InvalidSpecifier):
            allowed = SpecifierSet(str(pyproject["project"]["requires-python"]))
            pythons = tuple(p for p in _PYTHONS if allowed.contains(f"{p}.99")) or _PYTHONS[-1:]
        return cls(
            pythons,
            bool(suffixes & _NATIVE_SOURCES or wheels.systems),
            bool(suffixes & _GPU_SOURCES),
            "cibuildwheel" in pyproject.get("tool", {}),
            wheels,
        )

    @property
    def uses_gpu(self) -> bool:
        return bool(self.has_gpu_sources or self.wheels.gpu_libraries or self.wheels.gpus)


def _suffixes(folder: Path) -> Iterator[str]:
    for _, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not _NOT_SOURCES.fullmatch(name)]
        yield from (Path(name).suffix.lower() for name in files)
