"""What wheelkit knows of one library, such as cuBLAS: one "entry" of the catalog."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from wheelkit.catalog.distributions import Distribution, all_folders
from wheelkit.catalog.patterns import literal_prefix, matches, selects
from wheelkit.core.binary import Format
from wheelkit.formats import FORMATS, for_format

if TYPE_CHECKING:
    from wheelkit.catalog.functions import FunctionTable
    from wheelkit.proxy.failure import Failure, Handout, Registration

DATA = Path(__file__).with_name("data")
EVERY_GPU_LIBRARY = "gpu"

_FILE_VERSION = re.compile(r"(?:\.so\.|_)(\d+)(?=[._]|$)")
_STDCALL_DECORATION = re.compile(r"_?\w+@(\d+)")


def file_version(file_name: str) -> int | None:
    """The major version in libcudnn.so.9, cudnn64_9.dll or nvrtc64_120_0.dll."""
    found = _FILE_VERSION.search(file_name)
    return int(found[1]) if found else None


def _without_minor(version: int) -> int | None:
    """The major version, from the number in a file's name."""
    if version < 100:
        return version
    if version < 1000:
        # Some DLLs append the minor version, as nvrtc64_120_0.dll does.
        return version // 10
    # CUPTI's DLLs carry a year.
    return None


def _by_stack_slot(failure: Failure, wide_arguments: frozenset[int]) -> Failure:
    """The failure for 32-bit x86, where each 64-bit argument takes two stack slots."""

    def slot(argument: int) -> int:
        return argument + sum(wide < argument for wide in wide_arguments)

    writes = tuple(replace(write, argument=slot(write.argument)) for write in failure.writes)
    return replace(failure, writes=writes)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Library:
    name: str
    title: str
    group: str | None
    # Libraries of one family must come from one installation.
    family: str | None
    files: tuple[str, ...]
    # It is part of a GPU driver. It must match the user's kernel module, so only the system may
    # supply it.
    driver: bool
    # It is part of the operating system, so it is lazy only when the user names it.
    system: bool
    # The entry comes with wheelkit, though the user may have changed some of its keys.
    builtin: bool
    # The distribution that ships it and must be its only source, such as torch.
    framework: str | None
    # The framework's main ELF library, which links this one in those builds that have it.
    umbrella: str | None
    # It serves a GPU, and so is lazy by default.
    gpu: bool
    # For each glob of variables, the kind of dummy that stands in for them while the library is
    # missing: "zeros", "object" or "type".
    placeholders: Mapping[str, str]
    # Environment variables that name an installation, such as CUDA_HOME.
    homes: tuple[str, ...]
    # The folders where it is usually installed, on users' machines as on the builder's.
    prefixes: tuple[str, ...]
    # Globs of the names that it exports.
    symbols: tuple[str, ...]
    # Exports by which a copy is recognised under any name.
    signature: tuple[str, ...]
    # The names of the catalog's libraries that it cannot load or work without.
    needs: tuple[str, ...]
    # The names of the catalog's libraries that pip installs along with it.
    brings: tuple[str, ...]
    # On 32-bit Windows, its functions remove their own arguments from the stack.
    stdcall: bool
    distributions: tuple[Distribution, ...]
    # Requirements that bring the library in: "cuda-toolkit[cublas]".
    metapackages: tuple[str, ...]
    # Globs of its companions, which are the files that it opens by bare name at run time.
    companion_globs: tuple[str, ...]
    # Globs of the functions whose calls open the companions.
    companions_for: tuple[str, ...]
    # The CUDA major for each major version of the library.
    cuda_majors: Mapping[int, int] | Literal["same"]
    # The version in its file's name is the major version of the distribution that ships the file.
    is_versioned: bool
    # How a user gets the library, if the entry says so. See `advice`.
    own_advice: str | None
    # It loads so quickly, and takes so little memory, that it is bound at import by default.
    is_cheap: bool
    # This is called only when `functions` is first used, since most runs need few of the tables.
    read_functions: Callable[[], FunctionTable]

    def __repr__(self) -> str:
        return f"<Library {self.name}>"

    @cached_property
    def functions(self) -> FunctionTable:
        return self.read_functions()

    def in_group(self, group: str) -> bool:
        """Whether it is in the group. The group "gpu" holds every library whose `gpu` is true."""
        return group == self.group or (group == EVERY_GPU_LIBRARY and self.gpu)

    def has_file(self, file_name: str, format: Format) -> bool:
        key = FORMATS[format].key
        name = key(file_name)
        # This spares compiling the globs of all the other libraries.
        if not name.lower().startswith(self.starts_of_files):
            return False
        return any(matches(name, key(glob)) for glob in self.files)

    @cached_property
    def starts_of_files(self) -> tuple[str, ...]:
        """How its file names start, in lower case."""
        return tuple(literal_prefix(glob).lower() for glob in self.files)

    @property
    def has_symbol_rules(self) -> bool:
        return bool(self.symbols)

    def owns(self, symbol: str) -> bool:
        """Whether the name is one of this library's exports."""
        return selects(symbol, self.symbols)

    def is_variable(self, symbol: str) -> bool:
        return selects(symbol, self.functions.variables) or self.placeholder(symbol) is not None

    def placeholder(self, symbol: str) -> str | None:
        for glob, kind in self.placeholders.items():
            if matches(symbol, glob):
                return kind
        return None

    def is_known_function(self, symbol: str) -> bool:
        """Whether the symbol is known, from the library's headers, to be a function.

        A name that only matches the globs in `symbols` may be a variable of a newer release.
        """
        return self.builtin and (self.registration(symbol) is not None or symbol in self._declared)

    @cached_property
    def _declared(self) -> frozenset[str]:
        return frozenset((DATA / "names" / f"{self.name}.txt").read_text(encoding="utf-8").split())

    def failure(self, symbol: str, arch: str = "x86_64") -> Failure | None:
        """What a call does when the library is missing, or None if it cannot report an error.

        For i686, a write's `argument` counts 4-byte stack slots.
        """
        failures = self.functions.failures
        if self.registration(symbol):
            # A registration is recorded for later and must not fail, so only its exact name counts,
            # and no glob.
            return failures.values.get(symbol)
        if self.is_variable(symbol):
            return None
        failure = failures.get(symbol)
        if failure is None or arch != "i686":
            return failure
        from wheelkit.proxy.failure import NullObject, Throw

        if isinstance(failure.returns, NullObject | Throw):
            # On i686 a function may pop its own arguments, and their size is unknown.
            return None
        return _by_stack_slot(failure, self.functions.wide_arguments.get(symbol, frozenset()))

    def handout(self, symbol: str) -> Handout | None:
        return self.functions.handouts.get(symbol)

    def registration(self, symbol: str) -> Registration | None:
        return self.functions.registrations.get(symbol)

    def name_of_ordinal(self, ordinal: int) -> str | None:
        return self.functions.ordinals.get(ordinal)

    def popped_bytes(self, symbol: str) -> int | None:
        """The argument bytes that the function pops on 32-bit Windows; None if unknown."""
        if decorated := _STDCALL_DECORATION.fullmatch(symbol):
            return int(decorated[1])
        return self.functions.argument_bytes.get(symbol, None if self.stdcall else 0)

    def companions(self, file_name: str, format: Format, cuda_major: int | None) -> tuple[str, ...]:
        """Globs of the files that `file_name` opens by bare name at run time."""
        version = file_version(file_name)
        cuda_major = self.cuda_major(file_name) or cuda_major
        if cuda_major is None:
            # A glob over every major could load a library of another CUDA release.
            globs = [glob for glob in self.companion_globs if "{cuda}" not in glob]
        else:
            globs = [glob.replace("{cuda}", str(cuda_major)) for glob in self.companion_globs]
        major = "*" if version is None else str(version)
        return tuple(glob.replace("{major}", major) for glob in for_format(globs, format))

    def needs_companions(self, symbol: str) -> bool:
        """Whether the companions, if it has any, must be loaded before this function is called."""
        return selects(symbol, self.companions_for)

    def pip_folders(self, format: Format, arch: str, cuda_major: int | None) -> tuple[str, ...]:
        """Folders under site-packages that may hold the library, newest layout first.

        The first part of one may hold `*`.
        """
        return all_folders(self.distributions_for(cuda_major), format, arch)

    def advice(self, cuda_major: int | None) -> str:
        """How a user gets the library, to end a message with."""
        if self.own_advice:
            return self.own_advice
        fitting = self.distributions_for(cuda_major)
        if not fitting:
            return f"install {self.title}"
        if cuda_major is not None or len(fitting) == 1 or fitting[0].cuda_major is None:
            return f"pip install {fitting[0].name}"
        choices = [
            f"{distribution.name} (CUDA {distribution.cuda_major})"
            for distribution in fitting
            if distribution.cuda_major
        ]
        return f"pip install {' or '.join(choices)}"

    def cuda_major(self, file_name: str) -> int | None:
        """The CUDA major that the file name shows; None where it serves several."""
        version = file_version(file_name)
        return None if version is None else self.cuda_major_of_version(version)

    def cuda_major_of_version(self, version: int) -> int | None:
        if not isinstance(self.cuda_majors, str):
            return self.cuda_majors.get(version)
        return _without_minor(version)

    def release_major(self, file_name: str, cuda_major: int | None) -> int | None:
        """The major version of the pip packages that have this file: 8 for libcudnn.so.8."""
        if not self.is_versioned:
            return None
        version = file_version(file_name)
        major = None if version is None else _without_minor(version)
        if major is None and self.cuda_majors == "same":
            return cuda_major
        return major

    def distributions_for(self, cuda_major: int | None) -> list[Distribution]:
        return [
            distribution for distribution in self.distributions if distribution.serves(cuda_major)
        ]
