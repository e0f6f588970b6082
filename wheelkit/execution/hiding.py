"""What counts as a GPU library, and the variables that hide the host's from a run."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelkit.catalog import Catalog, Library
from wheelkit.core.binary import Format
from wheelkit.core.errors import WheelkitError
from wheelkit.execution.environment.venv import Environment
from wheelkit.formats import for_format
from wheelkit.proxy.hook import has_hook

_COMPILED = Path(__file__).with_name("compiled")
_SEARCH_VARIABLES = ("CONDA_PREFIX", "WHEELKIT_LIBRARY_PATH")
# Wine has its own, where Windows has them only with a GPU driver.
_WINE_BUILTINS = ("nvcuda", "opencl", "vulkan-1")


@dataclass(frozen=True)
class GpuLibraries:
    catalog: Catalog
    format: Format

    @cached_property
    def _libraries(self) -> list[Library]:
        return [
            library
            for library in self.catalog.libraries
            if library.in_group("gpu") and not library.framework
        ]

    def entry(self, file_name: str) -> Library | None:
        """The catalog's entry for any library, of a GPU or not."""
        return self.catalog.entry(file_name, self.format)

    def includes(self, file_name: str) -> bool:
        library = self.entry(file_name)
        return library is not None and library.in_group("gpu")

    @property
    def globs(self) -> list[str]:
        return list(
            for_format((g for library in self._libraries for g in library.files), self.format)
        )

    @property
    def distributions(self) -> list[str]:
        """Globs of their names."""
        names = {each.name for library in self._libraries for each in library.distributions}
        names |= {each.partition("[")[0] for lib in self._libraries for each in lib.metapackages}
        return sorted(map(canonicalize_name, names))

    @property
    def top_folders(self) -> list[str]:
        """Globs of the folders that their wheels put in site-packages."""
        folders = (f for lib in self._libraries for f in lib.pip_folders(self.format, "", None))
        return sorted({folder.partition("/")[0] for folder in folders})

    def is_pointed_to_by(self, variable: str) -> bool:
        # The toolkit's installer also sets CUDA_PATH_V12_6 and the like.
        name = variable.upper().partition("_V1")[0]
        return name in _SEARCH_VARIABLES or any(name in lib.homes for lib in self._libraries)


def hiding_variables(gpu: GpuLibraries, environment: Environment) -> dict[str, str]:
    """The whole environment of a run. On Windows, the child itself cleans PATH."""
    interpreter = environment.interpreter
    shipped = set()
    if interpreter.under_wine:
        shipped = {path.stem.lower() for path in environment.prefix.rglob("*.[dD][lL][lL]")}
    inherited = interpreter.launcher.variables(n for n in _WINE_BUILTINS if n not in shipped)
    variables = {k: v for k, v in inherited.items() if not gpu.is_pointed_to_by(k)}
    target = interpreter.target
    if (variable := target.hiding_variable) and has_hook(target.system, target.arch):
        auditors = [str(_audit_library(target.arch)), variables.get(variable)]
        variables[variable] = ":".join(filter(None, auditors))
        variables["WHEELKIT_HIDE"] = "".join(f"{glob}/" for glob in gpu.globs)
        variables["WHEELKIT_HIDE_EXCEPT"] = f"{environment.prefix}/"
    return variables


def showing_variables(environment: Environment, folders: Sequence[Path]) -> dict[str, str]:
    """For a run that hides nothing. On Windows, the child itself adds the folders."""
    variables = environment.interpreter.launcher.variables()
    if name := environment.interpreter.target.search_variable:
        variables[name] = os.pathsep.join(filter(None, [variables.get(name), *map(str, folders)]))
    return variables


def _audit_library(arch: str) -> Path:
    path = _COMPILED / f"hide-{arch}.so"
    if not path.is_file():
        raise WheelkitError(
            f"This copy of wheelkit lacks {path.name}, which hides GPU libraries from a run.",
            "Install wheelkit with pip, or run `python hooks/build/build_audit.py`.",
        )
    return path
