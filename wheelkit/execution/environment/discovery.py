"""Finds the interpreter in which to run a wheel."""

import re
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

from wheelkit.analysis import LoadModel
from wheelkit.archive import Wheel, WheelName
from wheelkit.archive.wheel.metadata import field_values
from wheelkit.core.errors import UsageError
from wheelkit.host.pythons.interpreter import Interpreter, NotPythonError, find_named
from wheelkit.host.pythons.launcher import START_SECONDS, Launcher
from wheelkit.host.pythons.listing import candidates

_OLDEST_PYTHON = (3, 9)
_UNUSABLE_FIX = "--run needs CPython 3.9 or later. Name one with --python."


def named_interpreter(python: str | Path, scratch: Path) -> Interpreter:
    """Return the interpreter that a value of `--python` means, or raise UsageError."""
    if interpreter := find_named(python, partial(_probe, scratch=scratch), exact_build=False):
        return interpreter
    raise UsageError(
        f"--python {python} is neither a file nor a program on PATH.",
        "Give the path of a Python executable.",
    )


def fitting_interpreter(model: LoadModel, scratch: Path) -> Interpreter | None:
    """Return the running interpreter if it can install the wheel, or else the first that can."""
    for executable, version in candidates():
        if _is_for_other_system(executable, model) or not _may_fit(version, model.wheel.filename):
            continue
        # PATH holds dead shims and old Pythons. Nobody asked for those, so they are no error.
        with suppress(UsageError):
            interpreter = _probe(executable, scratch)
            if misfit(model.wheel, interpreter) is None:
                return interpreter
    return None


def misfit(wheel: Wheel, interpreter: Interpreter) -> str | None:
    """Say why the wheel cannot be installed in the interpreter, or return None if it can.

    The words follow the wheel as their subject, as in "requires Python >=3.12".
    """
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    if not interpreter.accepts(wheel.filename):
        return f"is for {wheel.filename.joined_tags}"
    for required in field_values(wheel.metadata, "Requires-Python"):
        # pip ignores an invalid specifier too.
        with suppress(InvalidSpecifier):
            if not SpecifierSet(required).contains(interpreter.full_version):
                return f"requires Python {required}"
    return None


def _probe(executable: Path, scratch: Path) -> Interpreter:
    """Probe a Python, under Wine if need be, and raise UsageError unless `--run` can use it."""
    launcher = Launcher.for_executable(executable)
    try:
        found = Interpreter.probe(executable, launcher, folder=scratch, timeout=START_SECONDS)
    except NotPythonError as error:
        raise UsageError(error.message, _UNUSABLE_FIX) from None
    if found.implementation != "cpython" or tuple(found.release) < _OLDEST_PYTHON:
        raise UsageError(f"{executable} is {found.implementation} {found.version}.", _UNUSABLE_FIX)
    return found


def _is_for_other_system(executable: Path, model: LoadModel) -> bool:
    """Return whether only one of the Python and the wheel is for Windows.

    That matters only outside Windows, where a python.exe runs under Wine.
    """
    if sys.platform == "win32":
        return False
    is_windows_python = executable.suffix.lower() == ".exe"
    is_windows_wheel = bool(model.platform.program_suffix)
    return is_windows_python != is_windows_wheel


def _may_fit(version: str, wheel: WheelName) -> bool:
    """Return whether a Python whose name says `version` is worth starting for the wheel."""
    is_tied_to_version = all(re.fullmatch(r"cp3\d+[mt]?", abi) for abi in wheel.abi_tags)
    if not version or not is_tied_to_version:
        return True
    python_tag = "cp" + version.replace(".", "").rstrip("t")
    return python_tag in wheel.python_tags
