"""Which of the user's patterns applies to a library."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import replace
from enum import IntEnum
from fnmatch import fnmatchcase
from typing import NamedTuple

from wheelkit.analysis.manifest import Manifest
from wheelkit.analysis.nodes import Link, Node
from wheelkit.catalog import Catalog, Library
from wheelkit.config import Options
from wheelkit.core.binary import Format
from wheelkit.core.errors import UsageError
from wheelkit.core.wording import listed, nearest
from wheelkit.formats import FORMATS, for_format, library_stem, unhashed


class Precision(IntEnum):
    """The more precise pattern wins."""

    DEFAULT = 0
    EARLIER_REPAIR = 1
    ALL_GPU = 2
    GROUP = 3
    GLOB = 4
    CATALOG_NAME = 5
    FILE_NAME = 6


class Choice(NamedTuple):
    precision: Precision
    # Between globs, the one that spells out more wins.
    length: int = 0
    option: str = ""
    pattern: str = ""

    @property
    def is_named(self) -> bool:
        """Asked for by name or glob, so failing to do it is an error."""
        return self.precision >= Precision.GLOB


class Choices(NamedTuple):
    options: Options
    catalog: Catalog
    manifest: Manifest
    format: Format
    # Patterns that match a library by its path on the host, each with the library's name.
    by_path: frozenset[tuple[str, str]] = frozenset()
    # The libraries that a repair has left outside because a requirement seems to supply them.
    presumed: frozenset[str] = frozenset()

    def leaving(self, name: str, folder: str, pattern: str, is_presumed: bool) -> Choices:
        """With one more library left outside, as a repair has found that it must be."""
        options = self.options
        if is_presumed:
            return self._replace(presumed=self.presumed | {name}).leaving(name, folder, "", False)
        if pattern:
            return self._replace(by_path=self.by_path | {(pattern, name)})
        if folder:
            return self._replace(
                options=replace(options, provided_by=(*options.provided_by, (name, folder)))
            )
        return self._replace(options=replace(options, exclude=(*options.exclude, name)))

    def vendor_of(self, link: Link) -> Library | None:
        """The GPU library that makes this import. Except for a driver, that is its own business."""
        itself = self.catalog.match(link.importer.name, link.importer.binary.format)
        return itself if itself and itself.builtin and not link.is_driver else None

    def loading(self, link: Link) -> Choice | None:
        """The choice for a link: lazy, needed, optional or eager. None leaves it as it is."""
        defaults = []
        # A linker's delay import of the wheel's own DLL would be searched for elsewhere.
        if link.is_gpu or (link.needed.delayed and link.provider):
            defaults.append(Choice(Precision.DEFAULT, option="lazy"))
        if self._recorded(link, self.manifest.eager):
            defaults.append(Choice(Precision.EARLIER_REPAIR, option="eager"))
        return max(
            [*defaults, *self._matches(link, "lazy", "needed", "optional", "eager")], default=None
        )

    def placement(self, link: Link) -> Choice | None:
        """The "vendor", "exclude" or "provided_by" choice for a link; None for the default."""
        recorded = self._recorded(link, self.manifest.external)
        defaults = [Choice(Precision.EARLIER_REPAIR, option="exclude")] if recorded else []
        matches = self._matches(link, "vendor", "exclude", "provided_by")
        if link.is_framework:
            # A second copy aborts the process, so only the library's own name asks for one.
            asked = (
                each
                for each in matches
                if each.precision == Precision.FILE_NAME or each.option != "vendor"
            )
            return max(asked, default=Choice(Precision.DEFAULT, option="provided_by"))
        return max([*defaults, *matches], default=None)

    def providing_folder(self, link: Link) -> str | None:
        choice = self.placement(link)
        if choice is None or choice.option != "provided_by":
            return None
        if link.library and not choice.pattern:
            return next(iter(link.library.pip_folders(self.format, "", None)), None)
        return dict(self.options.provided_by)[choice.pattern]

    def is_lazy(self, link: Link) -> bool:
        choice = self.loading(link)
        return choice is not None and choice.option != "eager"

    def is_optional(self, link: Link) -> bool:
        choice = self.loading(link)
        return choice is not None and choice.option == "optional"

    def is_needed(self, link: Link) -> bool:
        choice = self.loading(link)
        return choice is not None and choice.option == "needed"

    def is_provided(self, link: Link, at_least: Precision = Precision.DEFAULT) -> bool:
        """Whether an option or an earlier repair says that something else provides the library."""
        choice = self.placement(link)
        return choice is not None and choice.option != "vendor" and choice.precision >= at_least

    def is_users_to_reach(self, link: Link) -> bool:
        """Excluding a library that the wheel holds leaves the link to it as it is."""
        if link.provider is None or link.provider.source or link.importer.source:
            return False
        choice = self.placement(link)
        return choice is not None and choice.option == "exclude"

    def is_left_outside(self, link: Link) -> bool:
        """Whether the user accepts that the wheel does not hold the library."""
        if placement := self.placement(link):
            return placement.option != "vendor"
        return link.where == "external" or self.is_lazy(link)

    def unmatched(self, links: Iterable[Link]) -> Iterator[tuple[str, str]]:
        """Raises for a pattern that matches nothing. A stale `exclude` gives a message and fix."""
        distinct = list({link.name: link for link in links}.values())
        for option in ("lazy", "needed", "optional", "eager", "vendor", "exclude", "provided_by"):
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
                fix = self._suggestion(pattern, distinct)
                if option not in ("exclude", "provided_by"):
                    raise UsageError(message, fix)
                yield message, fix

    def names(self, patterns: Iterable[str], node: Node) -> bool:
        """Whether any of them matches a library of the wheel, by its file's name or its own."""
        library = self.catalog.match(node.name, self.format)
        files = filter(None, (node.name, node.binary.soname))
        return any(self._precision_for(p, file, library) for file in files for p in patterns)

    def is_for_another_platform(self, pattern: str) -> bool:
        library = self.catalog.named(pattern)
        return not for_format(library.files if library else [pattern], self.format)

    def _suggestion(self, pattern: str, links: list[Link]) -> str:
        names = [each.name for link in links for each in (link, link.library) if each]
        if close := nearest(pattern, [*names, *self.catalog.groups], library_stem):
            return f"Did you mean {' or '.join(close)}?"
        outside = [link.name for link in links if link.where != "system"]
        return f"The wheel links {listed(outside) or 'only system libraries'}."

    def _recorded(self, link: Link, names: Iterable[str]) -> bool:
        key = FORMATS[self.format].key
        return key(link.name) in map(key, names)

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
        return self._precision_for(pattern, link.name, link.library)

    def _precision_for(self, pattern: str, file: str, library: Library | None) -> Precision | None:
        word = pattern.lower()
        if library and word == library.name.lower():
            return Precision.CATALOG_NAME
        if word in self.catalog.groups:
            if library and library.in_group(word):
                return Precision.ALL_GPU if word == "gpu" else Precision.GROUP
            return None
        glob, name = map(FORMATS[self.format].key, (pattern, file))
        names = {name, posixpath.basename(name), unhashed(name)}
        if glob in names:
            return Precision.FILE_NAME
        is_match = (pattern, file) in self.by_path or any(fnmatchcase(n, glob) for n in names)
        return Precision.GLOB if is_match or self.is_part_of(pattern, file) else None

    def is_part_of(self, pattern: str, path: str) -> bool:
        """Where links are paths, `exclude` also takes any part of one, as delocate's does."""
        is_taken = FORMATS[self.format].links_by_path and pattern in self.options.exclude
        return is_taken and pattern in path
