"""Undoes what Git's bash, which runs the Action's steps on Windows, does to a build's PATH."""

from __future__ import annotations

import os
from pathlib import Path


def with_unix_tools_last(path: str) -> str:
    """Git has a `link.exe` of its own, which build backends would take for Microsoft's linker."""

    def holds_unix_tools(folder: str) -> bool:
        return os.path.exists(Path(folder, "msys-2.0.dll"))  # noqa: PTH110 - it never raises

    return os.pathsep.join(sorted(path.split(os.pathsep), key=holds_unix_tools))
