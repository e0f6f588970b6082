"""Finds libraries on the machine that repairs the wheel, where the loader would."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from wheelkit.core.binary import Binary, library_key
from wheelkit.core.errors import BadBinaryError
from wheelkit.core.file_identity import Stamp
from wheelkit.graph.contents import read_binary
from wheelkit.graph.platform import Platform, linked_libc
from wheelkit.graph.resolve import origin_folder
from wheelkit.graph.system_folders import system_folders

# As Microsoft's tools and folders spell them.
WINDOWS_ARCHES = {"x86_64": "x64", "i686": "x86", "aarch64": "arm64"}
_LIB_TOKEN = re.compile(r"\$(?:LIB\b|\{LIB\})")
_WINE_MARKS = (b"Wine builtin DLL", b"Wine placeholder DLL")


@dataclass(frozen=True)
class HostLibrary:
    path: Path
    binary: Binary
    # From before `binary` was read.
    stamp: Stamp = field(compare=False)

    @property
    def real_path(self) -> Path:
        return Path(os.path.realpath(self.path))


@dataclass
class HostSearch:
    # Usable copies, in the order of `folders`.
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
    def __init__(
        self,
        platform: Platform,
        add_path: Sequence[Path],
        ldpaths: Sequence[Path] | None = None,
        *,
        soft_float: bool = False,
    ) -> None:
        """`ldpaths` takes the place of LD_LIBRARY_PATH and the system's folders."""
        self._platform = platform
        self._soft_float = soft_float
        self.add_path = [folder.absolute() for folder in add_path]
        self._ldpaths = None if ldpaths is None else [folder.absolute() for folder in ldpaths]
        self._listings: dict[Path, dict[str, str]] = {}

    def search(self, name: str, importer: Importer) -> HostSearch:
        return self.search_in(name, self.folders(importer))

    def search_in(
        self, name: str, folders: Iterable[Path], *, every_copy: bool = False
    ) -> HostSearch:
        result = HostSearch()
        if "/" in name:
            folders, name = [Path(name).absolute().parent, *folders], Path(name).name
        for folder in dict.fromkeys(folders):
            result.folders.append(folder)
            if entry := self._listing(folder).get(library_key(name, self._platform.format)):
                self._consider(folder / entry, result)
            if result.found and not every_copy:
                break
        return result

    def search_glob(self, pattern: str, folders: Iterable[Path]) -> HostSearch:
        """The matches in the first folder that has any; of a chain of links, the soname."""
        result = HostSearch()
        pattern = library_key(pattern, self._platform.format)
        for folder in dict.fromkeys(folders):
            result.folders.append(folder)
            for key, entry in self._listing(folder).items():
                if fnmatchcase(key, pattern):
                    self._consider(folder / entry, result)
            if result.found:
                break
        by_soname = {each.real_path for each in result.found if _has_its_soname(each)}
        result.found = [
            each
            for each in result.found
            if _has_its_soname(each) or each.real_path not in by_soname
        ]
        return result

    def names_in(self, folders: Iterable[Path]) -> list[str]:
        return [name for folder in folders for name in self._listing(folder).values()]

    def folders(self, importer: Importer | None) -> list[Path]:
        """Without an importer, those that are searched for any."""
        if self._platform.format == "pe":
            beside = [importer.origin] if importer and importer.origin else []
            rest = [*beside, *variable_folders("PATH")]
        else:
            rest = self._elf_folders(importer)
        return list(dict.fromkeys([*self.add_path, *rest]))

    def _elf_folders(self, importer: Importer | None) -> list[Path]:
        environment, system = variable_folders("AUDITWHEEL_LD_LIBRARY_PATH"), self._ldpaths
        if system is None:
            environment += variable_folders("LD_LIBRARY_PATH")
            system = system_folders(self._platform.system)
        lineage = []
        while importer:
            lineage.append(importer)
            importer = importer.parent
        # musl passes every run path on. glibc passes on DT_RPATH, which also comes first.
        if self._platform.system == "musl":
            return [*environment, *_run_paths(lineage), *system]
        if lineage and lineage[0].binary.run_path_inherited:
            inherited = (each for each in lineage if each.binary.run_path_inherited)
            return [*_run_paths(inherited), *environment, *system]
        return [*environment, *_run_paths(lineage[:1]), *system]

    def _listing(self, folder: Path) -> dict[str, str]:
        """File names by their `library_key`."""
        if folder not in self._listings:
            try:
                names = sorted(entry.name for entry in os.scandir(folder))
            except (OSError, ValueError):
                names = []
            self._listings[folder] = {library_key(n, self._platform.format): n for n in names}
        return self._listings[folder]

    def _consider(self, path: Path, result: HostSearch) -> None:
        objection = "is not a library"
        try:
            if path.is_file():
                stamp = Stamp.of(path)
                binary = read_binary(str(path), path)
                if binary and not (objection := self._objection(path, binary)):
                    result.found.append(HostLibrary(path, binary, stamp))
                    return
        except (BadBinaryError, OSError):
            objection = "is damaged or unreadable"
        result.rejected.append(f"{path} {objection}")

    def _objection(self, path: Path, binary: Binary) -> str:
        platform = self._platform
        if "stubs" in (path.parent.name, Path(os.path.realpath(path)).parent.name):
            return "is a link-time stub"
        if binary.format != platform.format:
            return f"is not for {platform.name.title()}"
        if binary.arch != platform.arch:
            names = WINDOWS_ARCHES if binary.format == "pe" else {}
            found, wanted = (names.get(arch, arch) for arch in (binary.arch, platform.arch))
            return f"is for {found}, not {wanted}"
        if binary.format == "pe":
            with path.open("rb") as file:
                return "is Wine's" if file.read(96)[64:].startswith(_WINE_MARKS) else ""
        if binary.soft_float != self._soft_float:
            return f"is not for the {'soft' if self._soft_float else 'hard'}-float ABI"
        libc = linked_libc(binary) or platform.system
        return "" if libc == platform.system else f"is for {libc}, not {platform.system}"


def variable_folders(name: str) -> list[Path]:
    entries = os.environ.get(name, "").split(os.pathsep)
    return [Path(entry.strip('"')).absolute() for entry in entries if entry]


def _has_its_soname(library: HostLibrary) -> bool:
    return library.binary.soname == library.path.name


def _run_paths(importers: Iterable[Importer]) -> Iterator[Path]:
    for importer in importers:
        for written in importer.binary.run_path:
            for entry in dict.fromkeys(_LIB_TOKEN.sub(lib, written) for lib in ("lib64", "lib")):
                if entry.startswith("/"):
                    yield Path(entry)
                elif importer.origin and origin_folder(entry, "/"):
                    # `..` is left to the file system, which follows links first.
                    yield importer.origin / entry.partition("/")[2]
