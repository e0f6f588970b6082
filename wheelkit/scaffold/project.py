"""What a project's sources and wheels say about how to release it."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from wheelkit.analysis import LoadModel
from wheelkit.core.errors import UsageError
from wheelkit.formats import unhashed
from wheelkit.formats.kernels import in_order, read_containers
from wheelkit.inspection.gpu_coverage import coverage
from wheelkit.requirements.python_versions import CURRENT, allows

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
    # Those with machine code of their own, on which every kernel runs. None without GPU code.
    gpus: tuple[str, ...] | None = None
    largest: int = 0

    @classmethod
    def of(cls, model: LoadModel) -> "Wheels":
        graph = model.graph
        gpu_links = [link for link in graph.links if link.is_gpu and link.library]
        missing = [k.name for k in graph.links if k.where == "missing" and not k.is_gpu]
        bundled = [node.name for node in graph.nodes if model.is_bundled(node)]
        own = (node for node in graph.nodes if not model.is_vendors(node))
        containers = [c for n in own for c in read_containers(n.file, n.binary.format)]
        built = {entry.name.rstrip("af") for each in containers for entry in each.entries}
        gpus = (gpu for gpu, its in coverage(containers).items() if gpu in built and not its.none)
        return cls(
            frozenset([model.platform.name] if model.platform.format else []),
            frozenset(link.library.name for link in gpu_links if link.library),
            frozenset(_glob(name) for name in (*missing, *bundled)),
            any(not (link.is_lazy or model.starts(link.importer)) for link in gpu_links),
            tuple(gpus) if containers else None,
            model.wheel.source.size,
        )

    def joined(self, other: "Wheels") -> "Wheels":
        known = [set(each.gpus) for each in (self, other) if each.gpus is not None]
        return Wheels(
            self.systems | other.systems,
            self.gpu_libraries | other.gpu_libraries,
            self.other_libraries | other.other_libraries,
            self.has_gpu_plugins or other.has_gpu_plugins,
            in_order(set.intersection(*known)) if known else None,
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
        about = pyproject.get("project")
        required = [str(about.get("requires-python", ""))] if isinstance(about, dict) else []
        # 3.9 is past its end of life, so it is built for only where the project asks.
        minors = [m for m in CURRENT if allows(required, m) and (m > 9 or any(required))]
        minors = minors or [m for m in range(CURRENT.stop, 30) if allows(required, m)][:1]
        if not minors:
            raise UsageError(
                f"requires-python = {required[0]!r} allows no Python from 3.9 on.",
                "Widen it, or write the workflow by hand.",
            )
        pythons = [f"3.{minor}" for minor in minors]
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
