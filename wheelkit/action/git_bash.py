"""Undoes what Git's bash, which runs the Action's steps on Windows, does to the job's PATH."""

from __future__ import annotations

import os
from pathlib import Path


def with_unix_tools_last(path: str) -> str:
    """Moves the folders that Git's bash has put first in PATH to its end.

    Otherwise build backends would take `usr/bin/link.exe` for Microsoft's linker, and repair would
    bundle the libstdc++, zlib or OpenSSL of `mingw64/bin` in place of the job's.
    """

    def holds_unix_tools(folder: str) -> bool:
        signs = Path(folder, "msys-2.0.dll"), Path(folder).parent.parent / "cmd/git.exe"
        return any(map(os.path.exists, signs))

    return os.pathsep.join(sorted(path.split(os.pathsep), key=holds_unix_tools))
