"""A wheel's packages and modules, as Python will find them once it is installed."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property

from packaging.utils import canonicalize_name

from wheelkit.archive import Wheel
from wheelkit.formats import has_module_suffix

# Several distributions install the `__init__.py` of such a package, each over the last.
_OLD_STYLE_NAMESPACE = re.compile(rb"\b(extend_path|declare_namespace)\s*\(")
_TEST_FOLDER = re.compile(r"(^|/)(_?tests?|test_?data|test_?files|examples?|samples?)/", re.I)
# Shipped by accident more often than not, and rarely importable.
_STRAYS = re.compile(r"benchmarks|conftest|docs?|examples?|setup|tests?")
_SOURCE = re.compile(r"[^.]+\.pyc?")


class Packages:
    """A package is named by the member that is its `__init__.py`."""

    def __init__(
        self, wheel: Wheel, read: Callable[[str], bytes], namespaces: Iterable[str]
    ) -> None:
        self._wheel = wheel
        self._read = read
        self._namespaces = [name.replace(".", "/") + "/" for name in namespaces]
        self._patchable: dict[str, bool] = {}

    @cached_property
    def site(self) -> Mapping[str, str]:
        """For each path under site-packages, the member that is installed there."""
        places = ((self._wheel.installed(member), member) for member in self._wheel.members)
        return {place.path: member for place, member in places if place.scheme == "site"}

    def module_name(self, member: str) -> str:
        folder, file = posixpath.split(self._wheel.installed(member).path)
        parts = [*folder.split("/"), file.partition(".")[0]]
        return ".".join(part for part in parts if part not in ("", "__init__"))

    def enclosing(self, member: str) -> list[str]:
        """The packages that are imported on the way to a file, outermost first."""
        place, packages, folder = self._wheel.installed(member), [], ""
        for part in place.path.split("/")[:-1] if place.scheme == "site" else ():
            if not part.isidentifier():
                break
            folder += f"{part}/"
            packages.append(self.site.get(f"{folder}__init__.py"))
        return list(filter(None, packages))

    def owner(self, member: str) -> str | None:
        """The outermost enclosing package that can take a patch."""
        return next(filter(self._is_patchable, self.enclosing(member)), None)

    def top_level(self, native: Collection[str]) -> list[str]:
        """In a namespace package, the first real packages and modules below it. Public first."""
        modules = set()
        for path, member in self.site.items():
            *folders, name = path.split("/")
            if _SOURCE.fullmatch(name) or has_module_suffix(name) or member in native:
                modules.add((*folders, name.partition(".")[0]))
        tops = set()
        for parts in modules:
            prefixes = (parts[:length] for length in range(1, len(parts)))
            top = next((each for each in prefixes if (*each, "__init__") in modules), parts)
            if all(part.isidentifier() and not part.startswith("__") for part in top):
                tops.add(top)
        meant = {top for top in tops if not any(map(_STRAYS.fullmatch, top))} or tops
        return sorted(map(".".join, meant), key=lambda name: (name.startswith("_"), name))

    def is_in_test_folder(self, member: str) -> bool:
        top, _, rest = member.partition("/")
        return bool(_TEST_FOLDER.search(rest if top in self._own else member))

    @cached_property
    def _own(self) -> set[str]:
        """The project itself may be called `example`."""
        tops = {member.partition("/")[0] for member in self._wheel.members}
        tops = {top for top in tops if not re.search(r"^__|\.(dist-info|data|libs)$", top)}
        project = canonicalize_name(self._wheel.filename.distribution)
        return {top for top in tops if len(tops) == 1 or canonicalize_name(top) == project}

    def _is_patchable(self, package: str) -> bool:
        if package not in self._patchable:
            folder = self._wheel.installed(package).path.removesuffix("__init__.py")
            self._patchable[package] = not (
                folder in self._compiled
                or any(namespace.startswith(folder) for namespace in self._namespaces)
                or _OLD_STYLE_NAMESPACE.search(self._read(package))
            )
        return self._patchable[package]

    @cached_property
    def _compiled(self) -> set[str]:
        """Python prefers a compiled `__init__` to the source beside it."""
        parts = (path.rpartition("/__init__.") for path in self.site)
        return {f"{folder}/" for folder, _, end in parts if folder and has_module_suffix(f".{end}")}
