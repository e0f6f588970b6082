"""Finds libraries by file, by name and by the pip requirement that supplies them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from wheelkit.catalog.distributions import Distribution, all_folders, newest_first, only_major
from wheelkit.catalog.library import EVERY_GPU_LIBRARY, Library
from wheelkit.core.binary import Format
from wheelkit.core.names import canonicalize_name
from wheelkit.formats import FORMATS, unhashed

if TYPE_CHECKING:
    from packaging.requirements import Requirement

_TOOLKIT_METAPACKAGE = "cuda-toolkit"
_CUDA_SUFFIX = re.compile(r"-cu(1\d)(?:-|$)")


@dataclass(frozen=True)
class Catalog:
    """All the libraries that wheelkit knows: the built-in entries and the user's."""

    # The user's entries come first, so they win.
    libraries: tuple[Library, ...]
    _matches: dict[tuple[str, Format], Library | None] = field(
        default_factory=dict, compare=False, repr=False
    )
    _supplied: dict[tuple[str, frozenset[str]], tuple[Library, ...]] = field(
        default_factory=dict, compare=False, repr=False
    )

    @cached_property
    def groups(self) -> frozenset[str]:
        named_groups = {library.group for library in self.libraries if library.group}
        return frozenset({EVERY_GPU_LIBRARY, *named_groups})

    def match(self, file_name: str, format: Format) -> Library | None:
        """The first library that has a file of this name, if any."""
        # Most names fail this quick test, and every text in a Python file may be tried.
        if not FORMATS[format].key(file_name).lower().startswith(self._starts_of_files):
            return None
        key = (file_name, format)
        if key not in self._matches:
            found = (library for library in self.libraries if library.has_file(file_name, format))
            self._matches[key] = next(found, None)
        return self._matches[key]

    @cached_property
    def _starts_of_files(self) -> tuple[str, ...]:
        return tuple(start for library in self.libraries for start in library.starts_of_files)

    def entry(self, linked_name: str, format: Format) -> Library | None:
        """Like `match`, but the name may have a folder, or the hash that a repair tool gave it."""
        name = posixpath.basename(linked_name)
        return self.match(name, format) or self.match(unhashed(name), format)

    def with_needs(self, libraries: Iterable[Library]) -> set[Library]:
        """These libraries, and all that they need, directly or not."""
        found = list(libraries)
        # The list grows during the loop, so the needs of what is added are followed too.
        for library in found:
            for name in library.needs:
                needed = self.named(name)
                if needed and needed not in found:
                    found.append(needed)
        return set(found)

    def named(self, name: str) -> Library | None:
        for library in self.libraries:
            if library.name.lower() == name.lower():
                return library
        return None

    def pip_folders(self, format: Format, arch: str, cuda_major: int | None) -> tuple[str, ...]:
        """Every library's folders under site-packages, newest CUDA layout first."""
        distributions: list[Distribution] = []
        for library in self.libraries:
            if not library.framework:
                distributions += library.distributions_for(cuda_major)
        return all_folders(newest_first(distributions), format, arch)

    def supplied_by(self, requirement: Requirement) -> tuple[Library, ...]:
        """The libraries that the requirement ships, or brings in as a metapackage.

        A framework such as torch is left out, because it is much more than its libraries.
        """
        name = canonicalize_name(requirement.name)
        extras = frozenset(map(canonicalize_name, requirement.extras))
        if (name, extras) not in self._supplied:
            self._supplied[name, extras] = self._find_supplied(name, extras)
        return self._supplied[name, extras]

    def _find_supplied(self, name: str, extras: Collection[str]) -> tuple[Library, ...]:
        supplied = []
        for library in self.libraries:
            if library.framework:
                continue
            ships = any(distribution.is_named(name) for distribution in library.distributions)
            if ships or any(_asks_for(package, name, extras) for package in library.metapackages):
                supplied.append(library)
        return tuple(supplied)

    def brought_by(self, requirement: Requirement) -> list[Library]:
        """The libraries that the requirement supplies, and those that its own requirements do."""
        supplied = self.supplied_by(requirement)
        further_names: set[str] = set()
        for library in supplied:
            further_names.update(library.brings)
        return [
            library
            for library in self.libraries
            if library in supplied or library.name in further_names
        ]

    def for_wheel(self, files: Iterable[str], format: Format) -> Catalog:
        """This catalog without the entries of any framework whose libraries the wheel itself has.

        For example, in torch's own wheel, libtorch is an ordinary library.
        """
        own_frameworks = set()
        for name in files:
            library = self.entry(name, format)
            if library and library.framework:
                own_frameworks.add(library.framework)
        if not own_frameworks:
            return self
        kept = [library for library in self.libraries if library.framework not in own_frameworks]
        return Catalog(tuple(kept))

    def cuda_major_of_requirement(self, requirement: Requirement) -> int | None:
        """The CUDA major that the requirement's name or version asks for, if it asks for one."""
        name = canonicalize_name(requirement.name)
        if suffix := _CUDA_SUFFIX.search(name):
            return int(suffix[1])
        version = only_major(requirement.specifier)
        if name == _TOOLKIT_METAPACKAGE:
            return version
        for library in self.libraries:
            for distribution in library.distributions:
                if distribution.is_named(name):
                    # A name without a suffix such as -cu12 will be used for later majors too, so a
                    # pinned version counts first.
                    pinned = version and library.cuda_major_of_version(version)
                    return pinned or distribution.cuda_major
        return None


def _asks_for(metapackage: str, name: str, extras: Collection[str]) -> bool:
    """Whether a requirement's name and extras cover a metapackage, such as "cuda-toolkit[nvcc]"."""
    base, _, extra = metapackage.removesuffix("]").partition("[")
    if canonicalize_name(base) != name:
        return False
    return not extra or "all" in extras or canonicalize_name(extra) in extras
