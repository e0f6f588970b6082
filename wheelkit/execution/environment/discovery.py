"""Finds the interpreter in which to run a wheel."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from wheelkit.analysis import LoadModel
from wheelkit.core.errors import UsageError
from wheelkit.execution.environment.interpreter import Interpreter

_PYTHON_NAME = re.compile(r"python(3(\.\d+t?)?)?(\.exe)?", re.IGNORECASE)


def named_interpreter(python: str | Path, scratch: Path) -> Interpreter:
    # Links are not resolved: a version manager's shim goes by its own name.
    found = python if isinstance(python, Path) and python.is_file() else shutil.which(python)
    if found is None:
        raise UsageError(
            f"--python {python} is neither a file nor a program on PATH.",
            "Give the path of a Python executable.",
        )
    return Interpreter.probe(Path(found).absolute(), scratch)


def fitting_interpreter(model: LoadModel, scratch: Path) -> Interpreter | None:
    """The running interpreter if it fits, or else the first on PATH that does."""
    seen = set()
    for executable in _candidates():
        is_exe = executable.suffix.lower() == ".exe"
        if executable.resolve() in seen or (
            sys.platform != "win32" and is_exe != bool(model.platform.program_suffix)
        ):
            continue
        seen.add(executable.resolve())
        # PATH holds dead shims and old Pythons, which nobody asked for.
        with suppress(UsageError):
            interpreter = Interpreter.probe(executable, scratch)
            if interpreter.misfit(model.wheel) is None:
                return interpreter
    return None


def _candidates() -> Iterator[Path]:
    yield Path(sys.executable)
    for folder in map(Path, os.get_exec_path()):
        with suppress(OSError):
            if folder.is_absolute():
                named = (path for path in folder.iterdir() if _PYTHON_NAME.fullmatch(path.name))
                yield from sorted(path for path in named if path.is_file())
