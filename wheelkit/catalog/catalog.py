"""Finding libraries by file, by name and by the pip requirement that supplies them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from packaging.utils import canonicalize_name

from wheelkit.catalog.distributions import only_major
from wheelkit.catalog.library import EVERY_GPU_LIBRARY, Library
from wheelkit.core.binary import Format
from wheelkit.formats import unhashed

if TYPE_CHECKING:
    from packaging.requirements import Requirement

_TOOLKIT_METAPACKAGE = "cuda-toolkit"
_CUDA_SUFFIX = re.compile(r"-cu(1\d)(?:-|$)")


@dataclass(frozen=True)
class Catalog:
    # The user's entries come first, so they win.
    libraries: tuple[Library, ...]
    _matches: dict[tuple[str, Format], Library | None] = field(
        default_factory=dict, compare=False, repr=False
    )

    @property
    def groups(self) -> frozenset[str]:
        return frozenset({EVERY_GPU_LIBRARY, *(lib.group for lib in self.libraries if lib.group)})

    def match(self, file_name: str, format: Format) -> Library | None:
        key = (file_name, format)
        if key not in self._matches:
            self._matches[key] = next((lib for lib in self.libraries if lib.has_file(*key)), None)
        return self._matches[key]

    def entry(self, linked_name: str, format: Format) -> Library | None:
        """Also for a name with a folder, or with the hash that a repair tool gave it."""
        name = posixpath.basename(linked_name)
        return self.match(name, format) or self.match(unhashed(name), format)

    def with_needs(self, libraries: Iterable[Library]) -> set[Library]:
        """These, and all that they need in turn."""
        found = list(libraries)
        for library in found:
            found += (each for each in map(self.named, library.needs) if each and each not in found)
        return set(found)

    def named(self, name: str) -> Library | None:
        return next((lib for lib in self.libraries if lib.name.lower() == name.lower()), None)

    def pip_folders(self, format: Format, arch: str, cuda_major: int | None) -> tuple[str, ...]:
        """Every library's folders under site-packages, newest CUDA layout first."""
        served = [
            d
            for lib in self.libraries
            for d in lib.distributions
            if d.serves(cuda_major) and not lib.framework
        ]
        served.sort(key=lambda distribution: -(distribution.cuda_major or 0))
        return tuple(dict.fromkeys(f for each in served for f in each.folders(format, arch)))

    def supplied_by(self, requirement: Requirement) -> tuple[Library, ...]:
        """The libraries that it ships, or stands for."""
        name, extras = (
            canonicalize_name(requirement.name),
            set(map(canonicalize_name, requirement.extras)),
        )

        def brings(metapackage: str) -> bool:
            base, _, extra = metapackage.removesuffix("]").partition("[")
            return canonicalize_name(base) == name and (
                not extra or "all" in extras or canonicalize_name(extra) in extras
            )

        return tuple(
            library
            for library in self.libraries
            # A framework is much else besides.
            if not library.framework
            if any(each.is_named(name) for each in library.distributions)
            or any(map(brings, library.metapackages))
        )

    def brought_by(self, requirement: Requirement) -> list[Library]:
        """With the libraries of its own requirements."""
        supplied = self.supplied_by(requirement)
        along = {name for library in supplied for name in library.brings}
        return [each for each in self.libraries if each in supplied or each.name in along]

    def for_wheel(self, files: Iterable[str], format: Format) -> Catalog:
        """Without the entries of a framework whose libraries the wheel holds itself."""
        own = {each.framework for name in files if (each := self.entry(name, format))} - {None}
        return Catalog(tuple(e for e in self.libraries if e.framework not in own)) if own else self

    def cuda_major_of_requirement(self, requirement: Requirement) -> int | None:
        name = canonicalize_name(requirement.name)
        if suffix := _CUDA_SUFFIX.search(name):
            return int(suffix[1])
        version = only_major(requirement.specifier)
        if name == _TOOLKIT_METAPACKAGE:
            return version
        for library in self.libraries:
            for distribution in library.distributions:
                if distribution.is_named(name):
                    # A name without a suffix will serve later majors too.
                    pinned = version and library.cuda_major_of_version(version)
                    return pinned or distribution.cuda_major
        return None
