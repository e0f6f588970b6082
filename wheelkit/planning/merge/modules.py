"""The modules of a build, and the outermost ones, through which every import has to pass."""

import posixpath
from collections import defaultdict
from typing import NamedTuple

from wheelkit.planning.merge.build import Build


class Modules(NamedTuple):
    # The files of each module, by its import path, such as "pkg" or "pkg/core". The file that
    # Python prefers comes first.
    files: dict[str, list[str]]
    # The import paths of the outermost modules, which are called roots, with True for a package.
    # A namespace package runs no code of this wheel, so what lies in it counts instead.
    roots: dict[str, bool]

    def root_of(self, path: str) -> str | None:
        """The outermost package that holds a file, or the outermost module that the file is."""
        parts = stem_of(path).split("/")
        for length in range(1, len(parts) + 1):
            root = "/".join(parts[:length])
            if root in self.roots and (length < len(parts) or path in self.files[root]):
                return root
        return None


def stem_of(path: str) -> str:
    """The path without any suffix: "pkg/core" for pkg/core.abi3.so."""
    folder, slash, name = path.rpartition("/")
    return folder + slash + name.partition(".")[0]


def modules_of(build: Build) -> Modules:
    extensions = [build.path_of(node.member) for node in build.model.importable]
    sources = [path for path in build.sources if stem_of(path) == path.removesuffix(".py")]
    files = defaultdict(list)
    for path in sorted([*extensions, *sources], key=_preference):
        import_path = stem_of(path).removesuffix("/__init__")
        if posixpath.basename(import_path).isidentifier() and not _is_namespace(build, path):
            files[import_path].append(path)

    roots: dict[str, bool] = {}
    # A package sorts before all that it holds.
    for import_path in sorted(files):
        parts = import_path.split("/")
        parents = ("/".join(parts[:length]) for length in range(1, len(parts)))
        if all(map(str.isidentifier, parts)) and not any(map(roots.get, parents)):
            roots[import_path] = _is_init(files[import_path][0])
    return Modules(dict(files), roots)


def _preference(path: str) -> tuple[bool, bool, str]:
    """Python prefers a package to a module, and compiled code to source."""
    return not _is_init(path), path.endswith(".py"), path


def _is_init(path: str) -> bool:
    return stem_of(path).endswith("/__init__")


def _is_namespace(build: Build, path: str) -> bool:
    """Whether it is the `__init__.py` of a package that several distributions install."""
    member = build.files[path].member
    if not path.endswith("/__init__.py") or member not in build.wheel.members:
        return False
    compiled = (other for other in build.nodes if stem_of(other) == stem_of(path))
    return build.model.code.packages.owner(member) is None and not any(compiled)
