"""Notices Python code that opens a library, or looks for what a GPU wheel would have installed.

Either is called a "demand": of the kind "load" if ctypes opens a GPU library, and of the kind
"lookup" if code looks for a module, distribution or folder that is not installed.
"""

from __future__ import annotations

import os
import re
import sys
import traceback
from collections.abc import Collection
from fnmatch import fnmatch, fnmatchcase
from typing import Any

from .imports import ImportWatch
from .journal import Journal, describe_frames

_FOLDER_EVENTS = frozenset({"os.add_dll_directory", "os.listdir", "os.scandir"})


def _matches(name: str, globs: Collection[str]) -> bool:
    return name in globs or any(fnmatchcase(name, glob) for glob in globs if "*" in glob)


class DemandWatch:
    """Writes each demand for a GPU library to the journal.

    As an audit hook, it sees the libraries and folders that are opened. As the last finder on
    `sys.meta_path`, it is asked for each module and distribution that no other finder has.
    """

    def __init__(
        self,
        journal: Journal,
        imports: ImportWatch,
        site: str,
        library_globs: Collection[str],
        distributions: Collection[str],
        top_folders: Collection[str],
    ) -> None:
        self._journal = journal
        self._imports = imports
        self._site = os.path.join(site, "")
        self._library_globs = library_globs
        self._distributions = distributions
        self._top_folders = top_folders
        self._seen: set[object] = set()
        self.added_folders: list[str] = []
        self.last_opened: str | None = None

    def install(self) -> None:
        sys.addaudithook(self._audit)
        sys.meta_path.append(self)

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if _matches(name.partition(".")[0], self._top_folders):
            self._note("lookup", name)

    def find_distributions(self, context: Any = None) -> tuple[()]:
        # This normalises the name as the globs are normalised.
        name = re.sub(r"[-_.]+", "-", getattr(context, "name", None) or "").lower()
        if _matches(name, self._distributions):
            self._note("lookup", name)
        return ()

    def invalidate_caches(self) -> None:
        """Nothing is cached."""

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "ctypes.dlopen":
            self._on_dlopen(_as_text(arguments[0]))
        elif event in _FOLDER_EVENTS:
            folder = os.path.normpath(_as_text(arguments[0]))
            if event == "os.add_dll_directory":
                self.added_folders.append(folder)
            self._on_folder(folder)

    def _on_dlopen(self, path: str) -> None:
        self.last_opened = path
        name = os.path.basename(path)
        for glob in self._library_globs:
            # Windows adds the extension to a name that has none.
            if fnmatch(name, glob) or fnmatch(f"{name}.dll", glob):
                self._note("load", name)
                return

    def _on_folder(self, folder: str) -> None:
        """Note a look into a folder that only a GPU wheel would have installed."""
        if not folder.startswith(self._site):
            return
        parts = folder[len(self._site) :].split(os.sep)
        if _matches(parts[0], self._top_folders) and not os.path.exists(folder):
            self._note("lookup", "/".join(parts))

    def _note(self, kind: str, subject: str) -> None:
        stack = describe_frames(traceback.walk_stack(sys._getframe()))[::-1]
        # A demand that is repeated from the same place is written only once.
        key = (kind, subject, *stack[-3:])
        if key not in self._seen:
            self._seen.add(key)
            during_import = self._imports.importing is not None
            self._journal.write(
                "demand", kind=kind, subject=subject, stack=stack, during_import=during_import
            )


def _as_text(path: object) -> str:
    return os.fsdecode(path) if isinstance(path, (str, bytes, os.PathLike)) else ""
