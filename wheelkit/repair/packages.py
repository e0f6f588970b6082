"""A wheel's regular packages, whose `__init__.py` runs before anything inside them loads."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable
from functools import cached_property

from wheelkit.archive import Wheel
from wheelkit.graph.model import has_module_suffix
from wheelkit.graph.platform import Platform

# Several distributions install the `__init__.py` of such a package, each over the last.
_OLD_STYLE_NAMESPACE = re.compile(rb"\b(extend_path|declare_namespace)\s*\(")


class Packages:
    """Packages are named by their installed folders."""

    def __init__(self, wheel: Wheel, platform: Platform, namespaces: Iterable[str]) -> None:
        self._wheel = wheel
        self._platform = platform
        self._namespaces = [f"{platform.site}/{name.replace('.', '/')}/" for name in namespaces]
        self._patchable: dict[str, bool] = {}

    @cached_property
    def sources(self) -> dict[str, str]:
        """The member of each .py and .pth file, by installed location."""
        return {
            self._platform.location(self._wheel.installed(member)): member
            for member in self._wheel.members
            if member.endswith((".py", ".pth"))
        }

    def init_member(self, package: str) -> str:
        return self.sources[f"{package}/__init__.py"]

    def enclosing(self, location: str) -> list[str]:
        """The packages that are imported on the way to a file, outermost first."""
        if not self._platform.in_site(location):
            return []
        packages, folder = [], self._platform.site
        for part in posixpath.relpath(location, folder).split("/")[:-1]:
            if not part.isidentifier():
                break
            folder = f"{folder}/{part}"
            if f"{folder}/__init__.py" in self.sources:
                packages.append(folder)
        return packages

    def owner(self, location: str) -> str | None:
        """The outermost enclosing package whose `__init__.py` can take a patch."""
        return next(filter(self._is_patchable, self.enclosing(location)), None)

    def _is_patchable(self, package: str) -> bool:
        if package not in self._patchable:
            self._patchable[package] = not (
                package in self._compiled
                or any(namespace.startswith(package + "/") for namespace in self._namespaces)
                or _OLD_STYLE_NAMESPACE.search(self._wheel.read(self.init_member(package)))
            )
        return self._patchable[package]

    @cached_property
    def _compiled(self) -> set[str]:
        """Python prefers a compiled `__init__` to the source beside it."""
        return {
            posixpath.dirname(self._platform.location(self._wheel.installed(member)))
            for member in self._wheel.members
            if posixpath.basename(member).startswith("__init__.") and has_module_suffix(member)
        }
