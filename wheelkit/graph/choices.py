"""Which of the user's patterns applies to a library."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from fnmatch import fnmatchcase

from wheelkit.catalog import Catalog, Library
from wheelkit.config import Options
from wheelkit.core.binary import Format, for_format, library_key
from wheelkit.core.errors import UsageError
from wheelkit.core.results import Finding
from wheelkit.core.wording import listed, nearest
from wheelkit.graph.manifest import Manifest
from wheelkit.graph.model import Link, unhashed


class Precision(IntEnum):
    """The more precise pattern wins."""

    DEFAULT = 0
    EARLIER_REPAIR = 1
    ALL_GPU = 2
    GROUP = 3
    GLOB = 4
    CATALOG_NAME = 5
    FILE_NAME = 6


@dataclass(frozen=True, order=True)
class Choice:
    precision: Precision
    # Between globs, the one that spells out more wins.
    length: int = 0
    option: str = ""
    pattern: str = ""

    @property
    def is_named(self) -> bool:
        """Asked for by name or glob, so failing to do it is an error."""
        return self.precision >= Precision.GLOB


@dataclass(frozen=True)
class Choices:
    options: Options
    catalog: Catalog
    manifest: Manifest
    format: Format

    def vendor_of(self, link: Link) -> Library | None:
        """The GPU library that makes this import. Except for a driver, that is its own business."""
        itself = self.catalog.match(link.importer.name, link.importer.binary.format)
        return itself if itself and itself.builtin and not link.is_driver else None

    def loading(self, link: Link) -> Choice | None:
        """The "lazy" or "eager" choice for a link; None leaves it as it is."""
        defaults = []
        # A linker's delay import of the wheel's own DLL would be searched for elsewhere.
        if link.is_gpu or (link.needed.delayed and link.provider and not link.ambiguous):
            defaults.append(Choice(Precision.DEFAULT, option="lazy"))
        if self._recorded(link, self.manifest.eager):
            defaults.append(Choice(Precision.EARLIER_REPAIR, option="eager"))
        return max([*defaults, *self._matches(link, "lazy", "eager")], default=None)

    def placement(self, link: Link) -> Choice | None:
        """The "vendor", "exclude" or "provided_by" choice for a link; None for the default."""
        recorded = self._recorded(link, self.manifest.external)
        defaults = [Choice(Precision.EARLIER_REPAIR, option="exclude")] if recorded else []
        return max(
            [*defaults, *self._matches(link, "vendor", "exclude", "provided_by")], default=None
        )

    def providing_folder(self, link: Link) -> str | None:
        choice = self.placement(link)
        if choice is None or choice.option != "provided_by":
            return None
        return dict(self.options.provided_by)[choice.pattern]

    def is_left_outside(self, link: Link) -> bool:
        """Whether the user accepts that the wheel does not hold the library."""
        if placement := self.placement(link):
            return placement.option != "vendor"
        loading = self.loading(link)
        return link.where == "external" or (loading is not None and loading.option == "lazy")

    def unmatched(self, links: Iterable[Link]) -> list[Finding]:
        """Raises for a pattern that matches nothing; a stale `exclude` is only a warning."""
        distinct = list({link.name: link for link in links}.values())
        warnings = []
        for option in ("lazy", "eager", "vendor", "exclude", "provided_by"):
            for pattern in self._patterns(option):
                if (
                    pattern.lower() in self.catalog.groups
                    or self.is_for_another_platform(pattern)
                    or any(self._precision(pattern, link) for link in distinct)
                ):
                    continue
                message = (
                    f"--{option.replace('_', '-')} {pattern} matches no library that is linked."
                )
                if option in ("lazy", "eager", "vendor"):
                    raise UsageError(message, self._suggestion(pattern, distinct))
                fix = self._suggestion(pattern, distinct)
                warnings.append(Finding("unused-pattern", "warning", None, message, fix))
        return warnings

    def is_for_another_platform(self, pattern: str) -> bool:
        library = self.catalog.named(pattern)
        return not for_format(library.files if library else [pattern], self.format)

    def _suggestion(self, pattern: str, links: list[Link]) -> str:
        names = [link.name for link in links] + [
            link.library.name for link in links if link.library
        ]
        if close := nearest(pattern, [*names, *self.catalog.groups], 0.5):
            return f"Did you mean {' or '.join(close)}?"
        outside = [link.name for link in links if link.where != "system"]
        return f"The wheel links {listed(outside) or 'only system libraries'}."

    def _recorded(self, link: Link, names: Iterable[str]) -> bool:
        key = library_key(link.name, self.format)
        return any(library_key(name, self.format) == key for name in names)

    def _patterns(self, option: str) -> Iterable[str]:
        patterns: Iterable[str] = getattr(self.options, option)
        return dict(self.options.provided_by) if option == "provided_by" else patterns

    def _matches(self, link: Link, *options: str) -> list[Choice]:
        return [
            Choice(precision, len(pattern.replace("*", "")), option, pattern)
            for option in options
            for pattern in self._patterns(option)
            if (precision := self._precision(pattern, link))
        ]

    def _precision(self, pattern: str, link: Link) -> Precision | None:
        word, library = pattern.lower(), link.library
        if library and word == library.name.lower():
            return Precision.CATALOG_NAME
        if word in self.catalog.groups:
            if library and library.in_group(word):
                return Precision.ALL_GPU if word == "gpu" else Precision.GROUP
            return None
        glob = library_key(pattern, self.format)
        name = library_key(link.name, self.format)
        names = {name, posixpath.basename(name), unhashed(name)}
        if glob in names:
            return Precision.FILE_NAME
        return Precision.GLOB if any(fnmatchcase(each, glob) for each in names) else None
