"""Chooses which of the host's copies of a library to bundle."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from wheelkit.catalog import Library
from wheelkit.catalog.system import is_microsoft_runtime
from wheelkit.core.binary import Binary
from wheelkit.graph.host import WINDOWS_ARCHES, Host, HostSearch, Importer
from wheelkit.repair.cuda import wheel_cuda_major
from wheelkit.repair.draft import Draft

_VISUAL_CPP_MAJOR = 14
_INSTALLATION_FOLDERS = {
    "elf": ("lib64", "lib"),
    "pe": ("bin/x64", "bin", "bin/arm64", "Library/bin"),
}


class Sources:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        options = draft.options
        soft_float = any(node.binary.soft_float for node in draft.graph.nodes)
        self.host = Host(draft.platform, options.add_path, options.ldpaths, soft_float=soft_float)

    def search(self, name: str, library: Library | None, importer: Importer) -> HostSearch:
        return self.host.search_in(name, self.folders(name, library, importer))

    def folders(self, name: str, library: Library | None, importer: Importer | None) -> list[Path]:
        folders = self.host.folders(importer)
        if library is None:
            return folders
        # Libraries of one family must come from one installation.
        beside = [importer.origin] if importer and importer.origin and library.builtin else []
        return [*self.host.add_path, *beside, *folders, *self._installations(name, library)]

    def cuda_major(self, name: str, library: Library) -> int | None:
        draft = self._draft
        return library.cuda_major(name) or draft.options.cuda_major or wheel_cuda_major(draft)

    def search_project(self, name: str, importer: Importer) -> HostSearch:
        """Only where the user points, or beside a DLL that is bundled."""
        folders = [*self.host.add_path, *filter(None, [importer.origin])]
        own = (folder for folder in folders if folder.name.lower() not in ("system32", "syswow64"))
        return self.host.search_in(name, own)

    def search_runtime(self, name: str, importer: Importer, toolset: tuple[int, int]) -> HostSearch:
        """The newest copy that is new enough; PATH often leads with a JDK's stale one."""
        folders = [*self.host.folders(importer), *self._redistributables()]
        search = self.host.search_in(name, folders, every_copy=True)
        search.found.sort(
            key=lambda copy: (
                not is_too_old(copy.binary, toolset),
                copy.path.parent in self.host.add_path,
                copy.binary.linker_version,
            ),
            reverse=True,
        )
        return search

    def _installations(self, name: str, library: Library) -> Iterator[Path]:
        platform = self._draft.platform
        major = self.cuda_major(name, library)
        for folder in library.pip_folders(platform.format, platform.arch, major):
            yield from _existing(Path(entry, folder) for entry in sys.path if entry)
        for variable in ("CONDA_PREFIX", *library.homes):
            if root := os.environ.get(variable):
                yield from _existing(Path(root, f) for f in _INSTALLATION_FOLDERS[platform.format])

    def _redistributables(self) -> Iterator[Path]:
        """Visual Studio keeps the runtime of every architecture it can build for."""
        parts = f"{WINDOWS_ARCHES[self._draft.platform.arch]}/Microsoft.VC*"
        if root := os.environ.get("VCTOOLSREDISTDIR"):
            yield from sorted(Path(root).glob(parts))
        for variable in ("PROGRAMFILES", "PROGRAMFILES(X86)"):
            if root := os.environ.get(variable):
                studios = Path(root, "Microsoft Visual Studio")
                yield from sorted(studios.glob(f"*/*/VC/Redist/MSVC/*/{parts}"))


def newest_toolset(binaries: Iterable[Binary]) -> tuple[int, int]:
    """Other linkers put their own version in this field."""
    versions = (each.linker_version for each in binaries)
    return max((v for v in versions if v[0] == _VISUAL_CPP_MAJOR), default=(0, 0))


def is_too_old(runtime: Binary, toolset: tuple[int, int]) -> bool:
    """Only the tens count: Microsoft's 14.51 runtime, for one, is itself linked by 14.50."""
    major, minor = runtime.linker_version
    return (major, minor // 10) < (toolset[0], toolset[1] // 10)


def follows_toolset(name: str) -> bool:
    """Older runtimes have one file name per release."""
    return is_microsoft_runtime(name) and "140" in name and not name.lower().startswith("libomp")


def _existing(folders: Iterable[Path]) -> Iterator[Path]:
    return (folder.absolute() for folder in folders if os.path.isdir(folder))  # noqa: PTH112
