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
    if not _RUNTIME.fullmatch(name := name.lower()):
        return
    target = f"{arch}-w64-mingw32"
    # Debian installs one for each threading model, and CC or CXX says which one was used.
    named = (os.environ.get(variable, "") for variable in ("CXX", "CC", "FC"))
    known = (f"{target}-{tool}" for tool in ("g++", "gcc", "gfortran", "clang"))
    native = ("g++", "gcc", "gfortran") if os.name == "nt" else ()
    compilers = map(shutil.which, (*(each for each in named if target in each), *known, *native))
    for compiler in dict.fromkeys(filter(None, compilers)):
        with suppress(OSError, subprocess.SubprocessError):
            command = [compiler, f"-print-file-name={name}"]
            answer = subprocess.run(command, capture_output=True, timeout=_SECONDS_TO_ANSWER).stdout
            if (path := Path(os.fsdecode(answer).strip())).is_absolute():
                yield str(path.parent.resolve())
        # Other toolchains keep DLLs with the target's programs, where the linker does not look.
        root = Path(compiler).resolve().parents[1]
        places = (root / target / "bin", root / target / "sys-root/mingw/bin")
        yield from map(str, filter(Path.is_dir, places))
