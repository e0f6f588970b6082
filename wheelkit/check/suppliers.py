"""Which of a wheel's requirements may supply a library. None is downloaded, so this is evidence."""

from __future__ import annotations

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TYPE_CHECKING

from wheelkit.archive import Wheel
from wheelkit.archive.filename import normalized
from wheelkit.catalog import Catalog, Library
from wheelkit.check.python_code import library_stem
from wheelkit.core.binary import SymbolId
from wheelkit.graph.model import Graph, Link
from wheelkit.graph.platform import WINDOWS_MACHINES, WINDOWS_TAGS
from wheelkit.graph.requirements import parsed_requirements
from wheelkit.graph.resolve import search_folders

if TYPE_CHECKING:
    from packaging.requirements import Requirement

# Libraries that a distribution ships under names unlike its own.
_SHIPS = {
    "torch": ("c10*", "caffe2*", "shm", "gomp", "iomp5*"),
    "pyarrow": ("arrow*", "parquet*"),
    "intel-openmp": ("iomp5*",),
    "intel-cmplr-lib-rt": ("imf", "intlc", "irng", "svml*", "mmd", "ifcore*", "ifport*"),
    "scipy-openblas*": ("scipy_openblas*",),
    "pywin32": ("pywintypes*", "pythoncom*"),
    "mpich": ("mpi",),
    "openmpi": ("mpi",),
    "impi-rt": ("mpi", "impi"),
}
# Catalog entries whose distributions require others.
_BRINGS = {
    "cudnn": ("cublas", "cublaslt"),
    "cufft": ("nvjitlink",),
    "cusolver": ("cublas", "cublaslt", "cusparse", "nvjitlink"),
    "cusparse": ("nvjitlink",),
}
# Distributions that open libraries with RTLD_GLOBAL, or exist to be opened so.
_SHARES_SYMBOLS = re.compile(
    r"torch|tensorflow|jax|paddle|mxnet|mindspore|tvm|mpi|mkl|blas|intel-|nvidia-|rocm|^lib|libs?$"
)
_PYTHON_MINORS = range(8, 20)
_SHORTEST_PREFIX = 3


class Suppliers:
    def __init__(self, wheel: Wheel, graph: Graph, catalog: Catalog) -> None:
        self._wheel = wheel
        self._platform = graph.platform
        self._catalog = catalog

    @cached_property
    def requirements(self) -> list[Requirement]:
        """Those that a plain install brings on the wheel's platform."""
        return [each for each in parsed_requirements(self._wheel) if self._applies(each)]

    def of(self, link: Link) -> str | None:
        """The name of a requirement that may supply the library."""
        if link.is_driver:
            return None
        for requirement in self.requirements:
            if link.library and self._supplies_catalogued(requirement, link, link.library):
                return requirement.name
        if link.library and link.library.distributions:
            return None
        alike = [each.name for each in self.requirements if self._resembles(each, link)]
        # Qt6Core comes from PyQt6-Qt6 rather than PyQt6-sip.
        stem = library_stem(link.name).lower()
        return max(alike, key=lambda name: normalized(name).split("-")[-1] in stem, default=None)

    def may_share(self, symbols: Iterable[SymbolId]) -> bool:
        """Whether a requirement may put these symbols where a binary finds them unlinked."""
        project = normalized(self._wheel.filename.distribution).partition("-")[0]
        text = " ".join(symbol.name for symbol in symbols).lower()
        for name in (normalized(each.name) for each in self.requirements):
            word = name.partition("-")[0]
            is_named = len(word) >= _SHORTEST_PREFIX and word.removeprefix("py") in text
            if _SHARES_SYMBOLS.search(name) or word == project or is_named:
                return True
        return False

    def _applies(self, requirement: Requirement) -> bool:
        if requirement.marker is None:
            return True
        windows, arch = self._platform.format == "pe", self._platform.arch
        environment = {
            "extra": "",
            "os_name": "nt" if windows else "posix",
            "sys_platform": "win32" if windows else "linux",
            "platform_system": "Windows" if windows else "Linux",
            "platform_machine": WINDOWS_MACHINES[WINDOWS_TAGS[arch]] if windows else arch,
        }
        tagged = re.fullmatch(r"python3\.(\d+)t?", self._platform.python)
        pythons = [
            {"python_version": f"3.{minor}", "python_full_version": f"3.{minor}.0"}
            for minor in ([int(tagged[1])] if tagged else _PYTHON_MINORS)
        ]
        try:
            return any(requirement.marker.evaluate(environment | python) for python in pythons)
        except (ValueError, KeyError):  # a comparison that pip could not make either
            return False

    def _supplies_catalogued(self, requirement: Requirement, link: Link, library: Library) -> bool:
        if normalized(requirement.name) == "torch":
            # Its CUDA and ROCm builds ship or require most of the toolkit.
            return library.group in ("cuda", "rocm")
        supplied = [each.name for each in self._catalog.supplied_by(requirement)]
        supplied += [other for name in supplied for other in _BRINGS.get(name, ())]
        majors = {self._catalog.cuda_major_of_requirement(requirement), link.cuda_major}
        return library.name in supplied and len(majors - {None}) < 2

    def _resembles(self, requirement: Requirement, link: Link) -> bool:
        name, stem = normalized(requirement.name), library_stem(link.name).lower()
        shipped = (glob for key in _SHIPS if fnmatchcase(name, key) for glob in _SHIPS[key])
        if any(fnmatchcase(stem, glob) for glob in shipped):
            return True
        # libshiboken6 comes from shiboken6, and what is sought in PyQt6/ may come from PyQt6-Qt6.
        site = self._platform.site + "/"
        folders = [
            f.removeprefix(site) for f in search_folders(link.importer) if f.startswith(site)
        ]
        words = [stem, *(folder.partition("/")[0].removesuffix(".libs") for folder in folders)]
        return any(_share_a_start(name.removeprefix("lib"), word) for word in words)


def _share_a_start(requirement: str, word: str) -> bool:
    """Whether one is the other, but for a version number or further words."""
    word = normalized(word).removeprefix("lib")
    shorter, longer = sorted((re.sub(r"-cu(da)?\d+x?$", "", requirement), word), key=len)
    return len(shorter) >= _SHORTEST_PREFIX and bool(
        re.fullmatch(re.escape(shorter) + r"([-\d].*)?", longer)
    )
