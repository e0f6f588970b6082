"""Lists this machine's Python executables without starting any.

findpython is not used, because it starts every Python that it finds, and overlooks a python.exe
that Wine could run.
"""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

# For example, python, python3, python3.13t or python.exe.
_EXECUTABLE_NAME = re.compile(r"python(?:3(?:\.(?P<minor>\d+t?))?)?(?:\.exe)?", re.IGNORECASE)
# For example, 3.12.4, 3.14.0rc1t or 3.15-dev.
_PYENV_FOLDER = re.compile(r"3\.(?P<minor>\d+)(?:\.(?P<patch>\d+))?.*?(?P<build>t)?(?:-dev)?")


class Candidate(NamedTuple):
    executable: Path
    # For example "3.12" or "3.13t". It is empty if neither the file's name nor its folder tells.
    version: str


def candidates() -> Iterator[Candidate]:
    """Yield the running Python and then those on PATH, each file once."""
    seen = set()
    for candidate in (Candidate(Path(sys.executable), ""), *_on_path()):
        real_path = candidate.executable.resolve()
        if real_path in seen:
            continue
        seen.add(real_path)
        version = _version_in_name(real_path.name) or candidate.version
        yield Candidate(candidate.executable, version)


def named(python: str | Path) -> Iterator[Path]:
    """Yield the executables that a user may mean by a path, a program's name or a version."""
    # Links are not resolved, because a venv's Python finds its environment by its own path.
    version = wanted_version(python)
    if isinstance(python, Path) and python.is_file():
        yield python.absolute()
    elif program := shutil.which(python):
        yield Path(program).absolute()
    if version:
        for candidate in candidates():
            if candidate.version in (version, ""):
                yield candidate.executable


def wanted_version(python: str | Path) -> str | None:
    """Return "3.12" for "3.12" or "python3.12", and None for a path or any other name."""
    if not isinstance(python, str):
        return None
    found = re.fullmatch(r"(?:python)?(3\.\d+t?)", python)
    return found[1] if found else None


def _version_in_name(file_name: str) -> str:
    found = _EXECUTABLE_NAME.fullmatch(file_name)
    return f"3.{found['minor']}" if found and found["minor"] else ""


def _on_path() -> Iterator[Candidate]:
    for folder in map(Path, os.get_exec_path()):
        if folder.is_absolute():
            with suppress(OSError):
                yield from _in_folder(folder)


def _in_folder(folder: Path) -> Iterator[Candidate]:
    pyenv_versions = folder.parent / "versions"
    if folder.name == "shims" and pyenv_versions.is_dir():
        # A shim of pyenv is slow to start, and fails unless its version is the selected one.
        yield from _of_pyenv(pyenv_versions)
        return
    for name in sorted(os.listdir(folder)):  # noqa: PTH208 - a Path for each name is slow
        if _EXECUTABLE_NAME.fullmatch(name) and (folder / name).is_file():
            yield Candidate(folder / name, _version_in_name(name))


def _of_pyenv(versions: Path) -> Iterator[Candidate]:
    """Yield the Pythons that pyenv has installed, the latest first."""
    releases = []
    for folder in versions.iterdir():
        if found := _PYENV_FOLDER.fullmatch(folder.name):
            patch = int(found["patch"] or 0)
            releases.append((int(found["minor"]), patch, found["build"] or "", folder))
    for minor, _, build, folder in sorted(releases, reverse=True):
        for executable in (folder / "bin/python3", folder / "python.exe"):
            if executable.is_file():
                yield Candidate(executable, f"3.{minor}{build}")
