"""Finds libraries on the machine that repairs the wheel."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from wheelkit.binary import Binary, library_key
from wheelkit.errors import BadBinaryError
from wheelkit.graph.contents import read_binary
from wheelkit.graph.platform import Platform
from wheelkit.graph.resolve import origin_folder


@dataclass(frozen=True)
class HostLibrary:
    path: Path
    binary: Binary


@dataclass
class HostSearch:
    # Usable copies, in the loader's order.
    found: list[HostLibrary] = field(default_factory=list)
    folders: list[Path] = field(default_factory=list)
    # Copies that cannot serve, each with the reason.
    rejected: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Importer:
    """A binary as the search sees it. `origin` is None for one that is only in the wheel."""

    binary: Binary
    origin: Path | None = None
    parent: Importer | None = None


class Host:
    def __init__(self, platform: Platform, add_path: Sequence[Path]) -> None:
        self._platform = platform
        self._add_path = [folder.absolute() for folder in add_path]
        self._listings: dict[Path, dict[str, str]] = {}

    def search(self, name: str, importer: Importer, *, every_copy: bool = False) -> HostSearch:
        result = HostSearch()
        folders = self.folders(importer)
        if "/" in name:
            folders, name = [Path(name).absolute().parent, *folders], Path(name).name
        for folder in folders:
            result.folders.append(folder)
            if entry := self.listing(folder).get(library_key(name, self._platform.format)):
                self._consider(folder / entry, result)
            if result.found and not every_copy:
                break
        return result

    def folders(self, importer: Importer) -> list[Path]:
        if self._platform.format == "pe":
            beside = [importer.origin] if importer.origin else []
            rest = [*beside, *_variable("PATH")]
        else:
            rest = list(_elf_folders(importer, self._platform))
        return list(dict.fromkeys([*self._add_path, *rest]))

    def listing(self, folder: Path) -> dict[str, str]:
        """File names by their `library_key`."""
        if folder not in self._listings:
            try:
                names = sorted(entry.name for entry in os.scandir(folder))
            except (OSError, ValueError):
                names = []
            self._listings[folder] = {library_key(n, self._platform.format): n for n in names}
        return self._listings[folder]

    def _consider(self, path: Path, result: HostSearch) -> None:
        try:
            binary = read_binary(str(path), path) if path.is_file() else None
        except (BadBinaryError, OSError):
            binary = None
        if "stubs" in (path.parent.name, Path(os.path.realpath(path)).parent.name):
            result.rejected.append(f"{path} is a link-time stub")
        elif binary is None:
            result.rejected.append(f"{path} is not a readable library")
        elif not self._platform.runs(binary):
            result.rejected.append(f"{path} is for {binary.arch}, not {self._platform.arch}")
        else:
            result.found.append(HostLibrary(path, binary))


def _variable(name: str) -> list[Path]:
    entries = os.environ.get(name, "").split(os.pathsep)
    return [Path(entry.strip('"')).absolute() for entry in entries if entry]


def _run_path(importer: Importer) -> Iterator[Path]:
    for entry in importer.binary.run_path:
        if entry.startswith("/"):
            yield Path(entry)
        elif importer.origin and (folder := origin_folder(entry, importer.origin.as_posix())):
            yield Path(folder)


def _elf_folders(importer: Importer, platform: Platform) -> Iterator[Path]:
    """ld.so's order: inherited DT_RPATH, the environment, DT_RUNPATH, the system."""
    if importer.binary.run_path_inherited:
        ancestor: Importer | None = importer
        while ancestor:
            if ancestor.binary.run_path_inherited:
                yield from _run_path(ancestor)
            ancestor = ancestor.parent
    yield from _variable("LD_LIBRARY_PATH")
    yield from _run_path(importer)
    yield from _system_folders(platform)


@cache
def _system_folders(platform: Platform) -> list[Path]:
    if platform.system == "musl":
        configured = _words(Path(f"/etc/ld-musl-{platform.arch}.path"))
        return list(map(Path, configured or ["/lib", "/usr/local/lib", "/usr/lib"]))
    defaults = ["/lib64", "/usr/lib64", "/lib", "/usr/lib"]
    return list(map(Path, [*_ld_so_conf(Path("/etc/ld.so.conf"), set()), *defaults]))


def _words(path: Path) -> list[str]:
    try:
        lines = path.read_text(errors="surrogateescape").splitlines()
    except OSError:
        return []
    return [word for line in lines for word in line.partition("#")[0].replace(":", " ").split()]


def _ld_so_conf(path: Path, seen: set[Path]) -> Iterable[str]:
    if path in seen:
        return
    seen.add(path)
    words = iter(_words(path))
    for word in words:
        if word == "include":
            for included in sorted(glob.glob(str(path.parent / next(words, "")))):  # noqa: PTH207
                yield from _ld_so_conf(Path(included), seen)
        elif word.startswith("/"):
            yield word
