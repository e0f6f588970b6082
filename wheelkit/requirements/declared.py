"""A wheel's `Requires-Dist`, and what each may supply. None is downloaded, so this is evidence."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from packaging.utils import canonicalize_name

from wheelkit.analysis.loader import Loader
from wheelkit.analysis.model import LoadModel
from wheelkit.analysis.nodes import Link
from wheelkit.catalog import Library
from wheelkit.catalog.suppliers import shipped_in, supplier_named
from wheelkit.core.binary import SymbolId
from wheelkit.formats import library_stem

if TYPE_CHECKING:
    from packaging.requirements import Requirement


# Distributions that open libraries with RTLD_GLOBAL, or exist to be opened so.
_SHARES_SYMBOLS = re.compile(
    r"torch|tensorflow|jax|paddle|mxnet|mindspore|tvm|mpi|mkl|blas|intel-|nvidia-|rocm|^lib|libs?$"
)
_PYTHON_MINORS = range(8, 20)
_SHORTEST_PREFIX = 3
# cupy_cuda12x, cumm_cu126, faiss_gpu_cu12
_IN_PROJECT_NAME = re.compile(r"(?:^|_)cu(?:da)?(1\d)(?:\d|x)?(?:_|$)")


def parse_requirement(text: str) -> Requirement | None:
    """None for a malformed one, which is not wheelkit's to mend."""
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        return Requirement(text)
    except InvalidRequirement:
        return None


def is_optional(requirement: Requirement) -> bool:
    """Whether only an extra brings it."""
    outside_strings = re.sub(r'"[^"]*"', "", str(requirement.marker or ""))
    return bool(re.search(r"\bextra\b", outside_strings))


class Requirements:
    def __init__(self, model: LoadModel) -> None:
        self._wheel = model.wheel
        self._graph = model.graph
        self._platform = model.platform
        self._catalog = model.catalog

    @cached_property
    def by_text(self) -> dict[str, Requirement]:
        return {t: each for t in self._wheel.requirements if (each := parse_requirement(t))}

    @cached_property
    def installed(self) -> list[Requirement]:
        """Those that a plain install brings on the wheel's platform."""
        return list(filter(self._applies, self.by_text.values()))

    def with_any_extra(self) -> list[Requirement]:
        extras = {
            e for text in self.by_text for e in re.findall(r"""extra *== *["'](.*?)["']""", text)
        }
        return [r for r in self.by_text.values() if any(self._applies(r, e) for e in ("", *extras))]

    @cached_property
    def cuda_major(self) -> int | None:
        """The one that the wheel was built for, by its links, its requirements or its name."""
        in_name = _IN_PROJECT_NAME.search(self._wheel.filename.distribution.lower())
        return (
            _only(link.cuda_major for link in self._graph.links)
            or _only(map(self._catalog.cuda_major_of_requirement, self.by_text.values()))
            or (int(in_name[1]) if in_name else None)
        )

    def cuda_major_for(self, link: Link) -> int | None:
        """The nearest evidence wins, since one wheel can hold builds for several majors."""
        return (
            link.cuda_major
            or self._graph.choices.options.cuda_major
            or _only(other.cuda_major for other in self._graph.links_of(link.importer))
            or self.cuda_major
        )

    def needed_to_load(self, requirement: Requirement) -> bool:
        """Whether it brings an eager library, or one that an eager library needs in turn."""
        eager = (k.library for k in self._graph.links if not (k.provider or k.is_lazy))
        needed = self._catalog.with_needs(filter(None, set(eager)))
        # What comes along with it matters only if no requirement names that library itself.
        named = {lib for each in self.installed for lib in self._catalog.supplied_by(each)}
        along = set(self._catalog.brought_by(requirement)) - named
        return not needed.isdisjoint({*self._catalog.supplied_by(requirement), *along})

    def supplier(self, link: Link) -> str | None:
        """The name of a requirement that may supply the library."""
        if link.is_driver:
            return None
        for requirement in self.installed:
            if link.library and self._supplies_catalogued(requirement, link, link.library):
                return requirement.name
        if link.library and link.library.distributions:
            return None
        alike = [each.name for each in self.installed if self._resembles(each, link)]
        # Qt6Core comes from PyQt6-Qt6 rather than PyQt6-sip.
        stem = library_stem(link.name).lower()
        return max(
            alike, key=lambda name: canonicalize_name(name).split("-")[-1] in stem, default=None
        )

    def shipped_folder(self, link: Link) -> str:
        """Where under site-packages a requirement is known to put the library; "" if unknown."""
        return next(filter(None, (shipped_in(each.name, link.name) for each in self.installed)), "")

    def named(self, distribution: str) -> Requirement | None:
        return next(
            (each for each in self.installed if canonicalize_name(each.name) == distribution), None
        )

    def cuda_majors_of_framework(self, requirement: Requirement) -> set[int]:
        """Empty if nothing shows them: a wheel with a local version is for another index."""
        is_local = "+" in self._wheel.filename.version
        system = "" if is_local else self._platform.name
        return supplier_named(requirement.name).cuda_majors(requirement, system)

    def may_share(self, symbols: Iterable[SymbolId]) -> bool:
        """Whether a requirement may put these symbols where a binary finds them unlinked."""
        project = canonicalize_name(self._wheel.filename.distribution).partition("-")[0]
        text = " ".join(symbol.name for symbol in symbols).lower()
        for name in (canonicalize_name(each.name) for each in self.installed):
            word = name.partition("-")[0]
            is_named = len(word) >= _SHORTEST_PREFIX and word.removeprefix("py") in text
            if _SHARES_SYMBOLS.search(name) or word == project or is_named:
                return True
        return False

    def _applies(self, requirement: Requirement, extra: str = "") -> bool:
        if requirement.marker is None:
            return True
        environment = {"extra": extra, **self._platform.markers}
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
        if library.framework:
            return library.framework == canonicalize_name(requirement.name)
        if supplier_named(requirement.name).may_bring(
            requirement, library.name, self._platform.name
        ):
            majors = self.cuda_majors_of_framework(requirement)
            return not (link.cuda_major and majors) or link.cuda_major in majors
        both = {self._catalog.cuda_major_of_requirement(requirement), link.cuda_major}
        return library in self._catalog.brought_by(requirement) and len(both - {None}) < 2

    def _resembles(self, requirement: Requirement, link: Link) -> bool:
        name, stem = canonicalize_name(requirement.name), library_stem(link.name).lower()
        # A project's other wheel has libraries that are named after the project, or are pinned.
        project = canonicalize_name(self._wheel.filename.distribution).partition("-")[0]
        is_pinned = any(each.operator == "==" for each in requirement.specifier)
        is_sibling = (
            name.partition("-")[0] == project
            and len(project) >= _SHORTEST_PREFIX
            and (project in stem or (is_pinned and not link.is_gpu))
        )
        if is_sibling or shipped_in(name, link.name) is not None:
            return True
        # libshiboken6 comes from shiboken6, and what is sought in PyQt6/ may come from PyQt6-Qt6.
        site = self._platform.site + "/"
        folders = [
            f.removeprefix(site)
            for f in self._platform.part(Loader).own_folders([link.importer])
            if f.startswith(site)
        ]
        words = [stem, *(folder.partition("/")[0].removesuffix(".libs") for folder in folders)]
        return any(_share_a_start(name.removeprefix("lib"), word) for word in words)


def requirements_of(model: LoadModel) -> Requirements:
    return model.once(Requirements)


def _only(majors: Iterable[int | None]) -> int | None:
    distinct = set(majors) - {None}
    return distinct.pop() if len(distinct) == 1 else None


def _share_a_start(requirement: str, word: str) -> bool:
    """Whether one is the other, but for a version number or further words."""
    word = canonicalize_name(word).removeprefix("lib")
    shorter, longer = sorted((re.sub(r"-cu(da)?\d+x?$", "", requirement), word), key=len)
    return len(shorter) >= _SHORTEST_PREFIX and bool(
        re.fullmatch(re.escape(shorter) + r"([-\d].*)?", longer)
    )
