"""Finds libraries on the machine that repairs the wheel, where its loader would."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import NamedTuple

from wheelkit.analysis import Node, Platform
from wheelkit.analysis.loader import Chain
from wheelkit.catalog import Library
from wheelkit.config import Options
from wheelkit.core.binary import Binary
from wheelkit.core.errors import BadBinaryError
from wheelkit.core.file_identity import Stamp
from wheelkit.core.wording import listed
from wheelkit.formats import read_binary
from wheelkit.host.rules import HostRules

DAMAGED = "is damaged or unreadable"


class HostLibrary(NamedTuple):
    path: Path
    real_path: Path
    binary: Binary
    # From before `binary` was read.
    stamp: Stamp


class HostSearch(NamedTuple):
    # Usable copies, in the order of `folders`.
    found: list[HostLibrary]
    folders: list[Path]
    # A sentence for each copy that cannot serve.
    rejected: list[str]

    def __str__(self) -> str:
        """Ends a sentence with the places tried."""
        places = listed(self.folders, len(self.folders)) or "no folder"
        return " ".join([f"{places}.", *self.rejected])


class Host:
    """It reads each folder and each file once."""

    def __init__(self, platform: Platform, options: Options, wheel: Sequence[Node]) -> None:
        self._platform = platform
        self._options = options
        self._wheel = wheel
        self.add_path = [folder.absolute() for folder in options.add_path]
        self.listing = cache(self._listing)
        self.at = cache(self._at)

    def folders(
        self, name: str, chain: Chain, library: Library | None = None, cuda_major: int | None = None
    ) -> list[Path]:
        searched = map(
            Path, self._platform.part(HostRules).host_folders(name, chain, self._options)
        )
        if library is None:
            return [*self.add_path, *searched]
        # Libraries of one family must come from one installation.
        beside = [Path(each.folder) for each in chain[:1] if each.folder and library.builtin]
        return [*self.add_path, *beside, *searched, *self._installations(library, cuda_major)]

    def search(self, name: str, folders: Iterable[Path], *, every_copy: bool = False) -> HostSearch:
        if "/" in name:
            own = [] if self._platform.links_by_path else [Path(name).absolute().parent]
            folders, name = [*own, *folders], Path(name).name
        return self._search(folders, self._platform.key(name), every_copy)

    def search_glob(self, pattern: str, folders: Iterable[Path]) -> HostSearch:
        """The matches in the first folder that has any; of a chain of links, the soname."""
        glob = self._platform.key(pattern)
        found, tried, rejected = self._search(folders, glob, is_glob=True)
        sonames = [each for each in found if each.binary.soname == each.path.name]
        linked = {each.real_path for each in sonames}
        found = [each for each in found if each in sonames or each.real_path not in linked]
        return HostSearch(found, tried, rejected)

    def _search(
        self, folders: Iterable[Path], name: str, every_copy: bool = False, is_glob: bool = False
    ) -> HostSearch:
        result = HostSearch([], [], [])
        for folder in dict.fromkeys(folders):
            result.folders.append(folder)
            listing = self.listing(folder)
            for key in (
                [n for n in listing if fnmatchcase(n, name)] if is_glob else {name} & listing.keys()
            ):
                if isinstance(copy := self.at(folder / listing[key]), str):
                    result.rejected.append(f"{folder / listing[key]} {copy}.")
                else:
                    result.found.append(copy)
            if result.found and not every_copy:
                break
        return result

    def _listing(self, folder: Path) -> dict[str, str]:
        """File names, by the form in which the loader compares them."""
        try:
            return {self._platform.key(name): name for name in sorted(os.listdir(folder))}  # noqa: PTH208
        except (OSError, ValueError):
            return {}

    def _at(self, path: Path) -> HostLibrary | str:
        """The library, or why it cannot serve."""
        real_path = Path(os.path.realpath(path))
        try:
            stamp = Stamp.of(path) if path.is_file() else None
            if not (stamp and (binary := read_binary(str(path), path))):
                return "is not a library"
            if "stubs" in (path.parent.name, real_path.parent.name):
                return "is a link-time stub"
            if binary.format != self._platform.format:
                return f"is not for {self._platform.title}"
            fault = self._platform.part(HostRules).unfit(path, binary, self._wheel)
            return fault or HostLibrary(path, real_path, self._platform.narrowed(binary), stamp)
        except (BadBinaryError, OSError):
            return DAMAGED

    def _installations(self, library: Library, cuda_major: int | None) -> Iterator[Path]:
        platform = self._platform
        pip = library.pip_folders(platform.format, platform.arch, cuda_major)
        roots = filter(None, map(os.environ.get, ("CONDA_PREFIX", *library.homes)))
        folders = [
            path
            for folder in pip
            for entry in map(Path, filter(None, sys.path))
            for path in (sorted(entry.glob(folder)) if "*" in folder else [entry / folder])
        ]
        folders += (
            Path(root, folder) for root in roots for folder in platform.installation_folders
        )
        return map(Path.absolute, filter(os.path.isdir, folders))


def variable_folders(name: str) -> list[str]:
    entries = os.environ.get(name, "").split(os.pathsep)
    return [str(Path(entry.strip('"')).absolute()) for entry in entries if entry]
