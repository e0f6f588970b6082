"""What a requirement supplies under names unlike its own, from data/suppliers.toml."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import cache
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

import tomli
from packaging.utils import canonicalize_name

from wheelkit.catalog.library import DATA
from wheelkit.catalog.patterns import matches, selects
from wheelkit.formats import library_stem

if TYPE_CHECKING:
    from packaging.requirements import Requirement

Release = tuple[int, ...]
_RELEASES = [(major, minor) for major in (1, 2, 3) for minor in range(40)]


class Supplier(NamedTuple):
    # By a glob of a library's stem, its folder under site-packages, or "" if that is unknown.
    # {name} is the distribution's name without `lib` and its CUDA suffix.
    ships: Mapping[str, str] = MappingProxyType({})
    # By system, the catalog's entries that a GPU build of it ships or requires.
    brings: Mapping[str, list[str]] = MappingProxyType({})
    # By system and release, the CUDA major of a plain install; and each entry's first release.
    cuda_since: Mapping[str, Mapping[str, int]] = MappingProxyType({})
    brings_since: Mapping[str, str] = MappingProxyType({})
    # Globs of the symbols that change with each minor release, and the first release of others.
    unstable: Iterable[str] = ()
    stable_since: Mapping[str, str] = MappingProxyType({})

    def cuda_majors(self, requirement: Requirement, system: str) -> set[int]:
        """Those that the requirement can bring. A local version, as in 2.9.0+cu126, names one."""
        if local := re.search(r"\+(?:cu(1\d))?", str(requirement.specifier)):
            return {int(local[1])} if local[1] else set()
        starts = {_release(text): major for text, major in self.cuda_since.get(system, {}).items()}
        firsts = (
            max((s for s in starts if s <= each), default=None) for each in releases(requirement)
        )
        return {starts[first] for first in firsts if first}

    def may_bring(self, requirement: Requirement, entry: str, system: str) -> bool:
        first = _release(self.brings_since.get(entry, "0"))
        return (
            entry in self.brings.get(system, ())
            and max(releases(requirement), default=first) >= first
        )

    def is_unstable(self, symbol: str) -> bool:
        return selects(symbol, self.unstable)

    def first_with(self, symbol: str) -> Release:
        return max(
            (_release(text) for glob, text in self.stable_since.items() if matches(symbol, glob)),
            default=(),
        )


def supplier_named(distribution: str) -> Supplier:
    return _suppliers().get(canonicalize_name(distribution), Supplier())


def shipped_in(distribution: str, library: str) -> str | None:
    """The library's folder, or "" if that is unknown; None if it is not known to ship it."""
    name, stem = canonicalize_name(distribution), library_stem(library).lower()
    short = name.removeprefix("lib").rpartition("-")[0]
    rows = (
        row
        for glob, each in _suppliers().items()
        if matches(name, glob)
        for row in each.ships.items()
    )
    return next(
        (
            folder.format(name=short)
            for glob, folder in rows
            if matches(stem, glob.format(name=short))
        ),
        None,
    )


def releases(requirement: Requirement) -> list[Release]:
    """The minor releases that it admits, past and to come."""
    from packaging.specifiers import SpecifierSet

    allowed = SpecifierSet(re.sub(r"\+[\w.]+", "", str(requirement.specifier)))
    named = re.findall(r"\d+\.\d+[\w.]*?(?=\.\*|,|$)", str(allowed))
    tried = [
        *named,
        *(f"{major}.{minor}.{patch}" for major, minor in _RELEASES for patch in (0, 1)),
    ]
    return sorted({_release(each)[:2] for each in allowed.filter(tried, prereleases=True)})


def _release(text: str) -> Release:
    return tuple(map(int, re.findall(r"\d+", text)))


@cache
def _suppliers() -> dict[str, Supplier]:
    tables = tomli.loads((DATA / "suppliers.toml").read_text(encoding="utf-8"))
    return {
        name: Supplier(**{key.replace("-", "_"): value for key, value in table.items()})
        for name, table in tables.items()
    }
