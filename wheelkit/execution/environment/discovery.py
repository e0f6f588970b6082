"""Finds the interpreter in which to run a wheel."""

import re
import sys
from contextlib import suppress
from pathlib import Path

from wheelkit.analysis import LoadModel
from wheelkit.archive import WheelName
from wheelkit.core.errors import UsageError
from wheelkit.execution.environment.interpreter import Interpreter
from wheelkit.host import pythons


def named_interpreter(python: str | Path, scratch: Path) -> Interpreter:
    version = pythons.wanted_version(python)
    for executable in pythons.named(python):
        if version is None:
            return Interpreter.probe(executable, scratch)
        with suppress(UsageError):
            found = Interpreter.probe(executable, scratch)
            if version in (found.short_version + "t" * found.free_threaded, found.short_version):
                return found
    raise UsageError(
        f"--python {python} is neither a file nor a program on PATH.",
        "Give the path of a Python executable.",
    )


def fitting_interpreter(model: LoadModel, scratch: Path) -> Interpreter | None:
    """The running interpreter if it fits, or else the first on PATH that does."""
    for executable, version in pythons.candidates():
        is_exe = executable.suffix.lower() == ".exe"
        is_foreign = sys.platform != "win32" and is_exe != bool(model.platform.program_suffix)
        if is_foreign or not _may_fit(version, model.wheel.filename):
            continue
        # PATH holds dead shims and old Pythons, which nobody asked for.
        with suppress(UsageError):
            interpreter = Interpreter.probe(executable, scratch)
            if interpreter.misfit(model.wheel) is None:
                return interpreter
    return None


def _may_fit(version: str, wheel: WheelName) -> bool:
    if not version or not all(re.fullmatch(r"cp3\d+[mt]?", abi) for abi in wheel.abi_tags):
        return True
    return "cp" + version.replace(".", "").rstrip("t") in wheel.python_tags
