"""Where a MinGW compiler on PATH keeps the runtime libraries that its output links."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_RUNTIME = re.compile(
    r"lib(gcc_s_\w+|stdc\+\+|winpthread|mcfgthread|gomp|gfortran|quadmath|atomic|ssp)-\d+\.dll"
    r"|lib(c\+\+|unwind|omp)\.dll"
)
_SECONDS_TO_ANSWER = 20


def runtime_folders(name: str, arch: str) -> Iterator[str]:
    """The folders in which this machine's compilers may keep a DLL of MinGW's runtime."""
    name = name.lower()
    if not _RUNTIME.fullmatch(name):
        return
    target = f"{arch}-w64-mingw32"
    for compiler in _compilers(target):
        if folder := _ask_for_folder(compiler, name):
            yield folder
        # Other toolchains keep DLLs with the target's programs, where the linker does not look.
        root = Path(compiler).resolve().parents[1]
        for place in (root / target / "bin", root / target / "sys-root/mingw/bin"):
            if place.is_dir():
                yield str(place)


def _compilers(target: str) -> list[str]:
    """The paths of the compilers for the target, likeliest first."""
    # Debian installs one for each threading model, and CC or CXX says which one was used.
    chosen = (os.environ.get(variable, "") for variable in ("CXX", "CC", "FC"))
    commands = [command for command in chosen if target in command]
    commands += [f"{target}-{tool}" for tool in ("g++", "gcc", "gfortran", "clang")]
    if os.name == "nt":
        commands += ["g++", "gcc", "gfortran"]
    paths = filter(None, map(shutil.which, commands))
    return list(dict.fromkeys(paths))


def _ask_for_folder(compiler: str, name: str) -> str | None:
    """The folder in which the compiler says that the file is. It echoes a name that it lacks."""
    command = [compiler, f"-print-file-name={name}"]
    with suppress(OSError, subprocess.SubprocessError):
        answer = subprocess.run(command, capture_output=True, timeout=_SECONDS_TO_ANSWER).stdout
        path = Path(os.fsdecode(answer).strip())
        if path.is_absolute():
            return str(path.parent.resolve())
    return None
