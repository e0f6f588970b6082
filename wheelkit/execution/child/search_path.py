"""Takes the folders that hold GPU libraries off PATH, which Windows searches for DLLs."""

from __future__ import annotations

import fnmatch
import os
from collections.abc import Collection


def hide_path_folders(library_globs: Collection[str]) -> None:
    # System32 is searched anyway, and programs need it on PATH.
    windows = os.path.normcase(os.path.join(os.environ.get("SYSTEMROOT", "C:\\Windows"), ""))

    def is_kept(folder: str) -> bool:
        try:
            names = os.listdir(folder.strip('"'))
        except OSError:
            return True
        holds_gpu_library = any(fnmatch.filter(names, glob) for glob in library_globs)
        return not holds_gpu_library or os.path.normcase(folder).startswith(windows)

    folders = os.environ.get("PATH", "").split(os.pathsep)
    os.environ["PATH"] = os.pathsep.join(filter(is_kept, folders))
