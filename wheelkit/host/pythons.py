"""This machine's Python executables, found without starting any."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_NAME = re.compile(r"python(?:3(?:\.(\d+t?))?)?(?:\.exe)?", re.IGNORECASE)
_RELEASE = re.compile(r"3\.(\d+)(?:\.(\d+))?.*?(t)?(?:-dev)?")


class Candidate(NamedTuple):
    executable: Path
    # Such as "3.12" or "3.13t", where its name or its folder's tells. Otherwise empty.
    version: str


def candidates() -> Iterator[Candidate]:
    """The running one, and then those on PATH. Each file comes once."""
    seen = set()
    for each in (Candidate(Path(sys.executable), ""), *_on_path()):
        if (real := each.executable.resolve()) not in seen:
            seen.add(real)
            named = _NAME.fullmatch(real.name)
            yield each._replace(version=f"3.{named[1]}") if named and named[1] else each


def _on_path() -> Iterator[Candidate]:
    for folder in filter(Path.is_absolute, map(Path, os.get_exec_path())):
        with suppress(OSError):
            if folder.name == "shims" and (folder.parent / "versions").is_dir():
                yield from _of_pyenv(folder.parent / "versions")
                continue
            named = ((folder / n, _NAME.fullmatch(n)) for n in sorted(os.listdir(folder)))  # noqa: PTH208
            for path, found in named:
                if found and path.is_file():
                    yield Candidate(path, f"3.{found[1]}" if found[1] else "")


def _of_pyenv(versions: Path) -> Iterator[Candidate]:
    """The latest first. A shim is slow to start, and fails unless its version is selected."""
    releases = ((_RELEASE.fullmatch(folder.name), folder) for folder in versions.iterdir())
    known = [(int(r[1]), int(r[2] or 0), r[3] or "", folder) for r, folder in releases if r]
    for minor, _, build, folder in sorted(known, reverse=True):
        for path in filter(Path.is_file, (folder / "bin/python3", folder / "python.exe")):
            yield Candidate(path, f"3.{minor}{build}")


def named(python: str | Path) -> Iterator[Path]:
    """What a user may mean by a path, a program's name or a version such as 3.12."""
    if version := wanted_version(python):
        if own := shutil.which(python):
            yield Path(own).absolute()
        yield from (each.executable for each in candidates() if each.version in (version, ""))
    elif found := python if isinstance(python, Path) and python.is_file() else shutil.which(python):
        # Links are not resolved: a virtual environment's Python goes by its own path.
        yield Path(found).absolute()


def wanted_version(python: str | Path) -> str | None:
    found = re.fullmatch(r"(?:python)?(3\.\d+t?)", python) if isinstance(python, str) else None
    return found[1] if found else None
