"""A wheel's requirements, and the libraries that each may supply.

No requirement is downloaded, so the answers rest on names and on the catalog, and are not proof.

The catalog is wheelkit's list of known libraries. A CUDA major is a major version, such as 12.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from wheelkit.analysis.loader import Loader
from wheelkit.analysis.model import LoadModel
from wheelkit.analysis.nodes import Link
from wheelkit.archive import Wheel
from wheelkit.catalog import Library
from wheelkit.catalog.suppliers import shipped_in, supplier_named
from wheelkit.core.binary import SymbolId
from wheelkit.core.names import canonicalize_name
from wheelkit.formats import library_stem
from wheelkit.requirements.cuda_major import agreed_major, cuda_major_in

if TYPE_CHECKING:
    from packaging.requirements import Requirement

_GPU_PACKAGE = re.compile(r"cuda|nvidia|tensorrt|rocm|-cu1\d")
# Distributions that open libraries with RTLD_GLOBAL, or exist to be opened so.
_SHARES_SYMBOLS = re.compile(
    r"torch|tensorflow|jax|paddle|mxnet|mindspore|tvm|mpi|mkl|blas|intel-|nvidia-|rocm|^lib|libs?$"
)
_PYTHON_MINORS = range(8, 20)
_SHORTEST_PREFIX = 3
_EXTRA_IN_MARKER = re.compile(r"""extra *== *["'](.*?)["']""")
# A comparison with the extra, as packaging spells a marker.
EXTRA_TEST = re.compile(r'extra == "([^"]*)"|"([^"]*)" == extra')


def parse_requirement(text: str) -> Requirement | None:
    """Parses a requirement. Returns None for a malformed one, which is not wheelkit's to mend."""
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        return Requirement(text)
    except InvalidRequirement:
        return None


def extras_in(text: str) -> set[str]:
    """The extras that a requirement's marker names."""
    requirement = parse_requirement(text)
    marker = str(requirement.marker or "") if requirement else ""
    return {canonicalize_name(left or right) for left, right in EXTRA_TEST.findall(marker)}


def is_optional(requirement: Requirement) -> bool:
    """Whether only an extra brings it."""
    outside_strings = re.sub(r'"[^"]*"', "", str(requirement.marker or ""))
    return bool(re.search(r"\bextra\b", outside_strings))


class Requirements:
    """Answers questions about one model's `Requires-Dist`. `requirements_of` gives the instance."""

    def __init__(self, model: LoadModel) -> None:
        self._wheel = model.wheel
        self._graph = model.graph
        self._platform = model.platform
        self._catalog = model.catalog

    @cached_property
    def by_text(self) -> dict[str, Requirement]:
        """The well-formed requirements, by their lines of `Requires-Dist`."""
        parsed = {}
        for text in self._wheel.requirements:
            if requirement := parse_requirement(text):
                parsed[text] = requirement
        return parsed

    @cached_property
    def installed(self) -> list[Requirement]:
        """The requirements that a plain install brings on the wheel's platform."""
        return list(filter(self._applies, self.by_text.values()))

    @cached_property
    def installed_names(self) -> set[str]:
        """The canonical names of the `installed` requirements."""
        return {canonicalize_name(requirement.name) for requirement in self.installed}

    def with_any_extra(self) -> list[Requirement]:
        """The requirements that apply on the wheel's platform, with or without an extra."""
        extras = {""}
        for text in self.by_text:
            extras.update(_EXTRA_IN_MARKER.findall(text))
        found = []
        for requirement in self.by_text.values():
            if any(self._applies(requirement, extra) for extra in extras):
                found.append(requirement)
        return found

    @cached_property
    def cuda_major(self) -> int | None:
        """The CUDA major that the wheel was built for, by its links, requirements or name."""
        return (
            agreed_major(link.cuda_major for link in self._graph.links)
            or agreed_major(map(self._catalog.cuda_major_of_requirement, self.by_text.values()))
            or cuda_major_in(self._wheel.filename.distribution)
        )

    def cuda_major_for(self, link: Link) -> int | None:
        """The CUDA major of a link. The nearest evidence wins, as a wheel may serve several."""
        return (
            link.cuda_major
            or self._graph.choices.options.cuda_major
            or agreed_major(other.cuda_major for other in self._graph.links_of(link.importer))
            or self.cuda_major
        )

    def needed_to_load(self, requirement: Requirement) -> bool:
        """Whether the requirement brings a library that must be there when its importer loads.

        Such a library is linked eagerly, or is needed by one that is.
        """
        catalog = self._catalog
        outside = (link for link in self._graph.links if link.provider is None)
        eager = {link.library for link in outside if link.library and not link.is_lazy}
        needed = catalog.with_needs(eager)
        # A library that the requirement brings only through its own dependencies matters only if no
        # requirement supplies that library directly.
        comes_along = set(catalog.brought_by(requirement))
        for other in self.installed:
            comes_along.difference_update(catalog.supplied_by(other))
        brought = comes_along.union(catalog.supplied_by(requirement))
        return not needed.isdisjoint(brought)

    def supplier(self, link: Link, among: list[Requirement] | None = None) -> str | None:
        """The name of a requirement that may supply the library. `among` replaces `installed`."""
        candidates = self.installed if among is None else among
        if link.is_driver:
            return None
        if link.library:
            library = link.library
            supplying = [
                requirement.name
                for requirement in candidates
                if self._supplies_catalogued(requirement, link, library)
            ]
            if supplying:
                # cuSOLVER's package brings cuSPARSE too, but cuSPARSE's own is the one to name.
                return max(supplying, key=lambda name: library.name in name.lower().split("-"))
            if link.library.distributions:
                return None
        stem = library_stem(link.name).lower()

        def ends_like_library(name: str) -> bool:
            # Qt6Core comes from PyQt6-Qt6 rather than PyQt6-sip.
            last_word = canonicalize_name(name).rpartition("-")[2]
            return last_word.rstrip("0123456789") in stem

        alike = [
            requirement.name for requirement in candidates if self._resembles(requirement, link)
        ]
        return max(alike, key=ends_like_library, default=None)

    def shipped_folder(self, link: Link) -> str:
        """Where under site-packages a requirement is known to put the library; "" if unknown."""
        for requirement in self.installed:
            if folder := shipped_in(requirement.name, link.name):
                return folder
        return ""

    def named(self, distribution: str) -> Requirement | None:
        for requirement in self.installed:
            if canonicalize_name(requirement.name) == distribution:
                return requirement
        return None

    def cuda_majors_of_framework(self, requirement: Requirement) -> set[int]:
        """The CUDA majors that a required framework is built for. Empty if nothing shows them."""
        # A wheel with a local version is for another index, whose builds are unknown.
        is_local = "+" in self._wheel.filename.version
        system = "" if is_local else self._platform.name
        return supplier_named(requirement.name).cuda_majors(requirement, system)

    def may_share(self, symbols: Iterable[SymbolId]) -> bool:
        """Whether a required package may load these symbols with RTLD_GLOBAL, going by its name.

        A binary could then use them without linking their library.
        """
        project = _first_word(self._wheel.filename.distribution)
        text = " ".join(symbol.name for symbol in symbols).lower()
        for name in self.installed_names:
            word = _first_word(name)
            is_in_symbols = len(word) >= _SHORTEST_PREFIX and word.removeprefix("py") in text
            if _SHARES_SYMBOLS.search(name) or word == project or is_in_symbols:
                return True
        return False

    def _applies(self, requirement: Requirement, extra: str = "") -> bool:
        """Whether the marker holds on this platform, with `extra`, for some Python of the wheel."""
        if requirement.marker is None:
            return True
        environment = {"extra": extra, **self._platform.markers}
        tagged = re.fullmatch(r"python3\.(\d+)t?", self._platform.python)
        minors = [int(tagged[1])] if tagged else _PYTHON_MINORS
        pythons = [
            {"python_version": f"3.{minor}", "python_full_version": f"3.{minor}.0"}
            for minor in minors
        ]
        try:
            return any(requirement.marker.evaluate(environment | python) for python in pythons)
        except (ValueError, KeyError):  # a comparison that pip could not make either
            return False

    def _supplies_catalogued(self, requirement: Requirement, link: Link, library: Library) -> bool:
        """Whether the requirement brings a library of the catalog, for the link's CUDA major."""
        if library.framework:
            return library.framework == canonicalize_name(requirement.name)
        supplier = supplier_named(requirement.name)
        if supplier.may_bring(requirement, library.name, self._platform.name):
            majors = self.cuda_majors_of_framework(requirement)
            is_unknown = not link.cuda_major or not majors
            return is_unknown or link.cuda_major in majors
        required_major = self._catalog.cuda_major_of_requirement(requirement)
        known_majors = {required_major, link.cuda_major} - {None}
        majors_agree = len(known_majors) <= 1
        return majors_agree and library in self._catalog.brought_by(requirement)

    def _resembles(self, requirement: Requirement, link: Link) -> bool:
        """Whether the names suggest that the requirement ships the library."""
        name = canonicalize_name(requirement.name)
        if self._is_from_sibling(requirement, link) or shipped_in(name, link.name) is not None:
            return True
        # libshiboken6 comes from shiboken6, and what is sought in PyQt6/ may come from PyQt6-Qt6.
        words = [library_stem(link.name).lower()]
        site = self._platform.site + "/"
        for folder in self._platform.part(Loader).own_folders([link.importer]):
            if folder.startswith(site):
                top = folder.removeprefix(site).partition("/")[0]
                words.append(top.removesuffix(".libs"))
        return any(_share_a_start(name.removeprefix("lib"), word) for word in words)

    def _is_from_sibling(self, requirement: Requirement, link: Link) -> bool:
        """Whether the requirement is another wheel of this project, and may ship the library.

        Either the library is named after the project, or the requirement is pinned.
        """
        project = _first_word(self._wheel.filename.distribution)
        if _first_word(requirement.name) != project or len(project) < _SHORTEST_PREFIX:
            return False
        if project in library_stem(link.name).lower():
            return True
        is_pinned = any(specifier.operator == "==" for specifier in requirement.specifier)
        return is_pinned and not link.is_gpu


def unconditional_names(texts: Iterable[str]) -> list[str]:
    """The canonical names in those of these requirements that have no environment marker."""
    requirements = filter(None, map(parse_requirement, texts))
    return sorted({canonicalize_name(each.name) for each in requirements if each.marker is None})


def requires_gpu_package(wheel: Wheel) -> bool:
    """Whether a requirement, or one of an extra, is named like a package for a GPU."""
    return bool(_GPU_PACKAGE.search(" ".join(wheel.requirements)))


def requirements_of(model: LoadModel) -> Requirements:
    return model.once(Requirements)


def _first_word(distribution: str) -> str:
    return canonicalize_name(distribution).partition("-")[0]


def _share_a_start(requirement: str, word: str) -> bool:
    """Whether one name is the other, but for a version number or further words."""
    requirement = re.sub(r"-cu(da)?\d+x?$", "", requirement)
    word = canonicalize_name(word).removeprefix("lib")
    shorter, longer = sorted((requirement, word), key=len)
    if len(shorter) < _SHORTEST_PREFIX:
        return False
    return re.fullmatch(re.escape(shorter) + r"([-\d].*)?", longer) is not None
