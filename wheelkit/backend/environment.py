"""The interpreter that builds, and its isolated environment.

pypa/build has an isolated environment of its own, but only for the running Python. A build never
runs under Wine, so Pythons are started with `DIRECT`, the launcher that does not use it.
"""

import os
import shutil
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from wheelkit.backend.output import Output
from wheelkit.core.errors import UsageError
from wheelkit.host.pythons.interpreter import Interpreter, NotPythonError, find_named
from wheelkit.host.pythons.launcher import DIRECT
from wheelkit.host.pythons.listing import wanted_version
from wheelkit.host.pythons.venv import Venv

_PROBE_SECONDS = 60
_PIP_INSTALL = ("install", "--no-input", "--no-compile", "--no-warn-script-location")


class BuildPython(NamedTuple):
    executable: Path
    # For example, "3.12".
    version: str

    @classmethod
    def own(cls) -> "BuildPython":
        """Return the Python that runs wheelkit."""
        return cls(Path(sys.executable), f"{sys.version_info.major}.{sys.version_info.minor}")

    @classmethod
    def named(cls, python: str | Path) -> "BuildPython":
        """Return the Python that a value of `--build-python` means, or raise UsageError."""
        problem = "does not run here as Python 3"
        with suppress(NotPythonError):
            # With `exact_build`, "3.13" does not match a free-threaded 3.13t.
            if interpreter := find_named(python, _probe_native, exact_build=True):
                return cls(interpreter.executable, interpreter.short_version)
            if wanted_version(python):
                problem = "is not on PATH, nor among pyenv's versions"
            else:
                problem = "is no file, program or version such as 3.12"
        fix = "Install that Python, or give the path of its executable."
        raise UsageError(f"--build-python {python} {problem}.", fix)


class Environment:
    """A new venv for one build, with the interface of pypa/build's `IsolatedEnv`."""

    def __init__(
        self, python: BuildPython, folder: Path, installer: str | None, output: Output
    ) -> None:
        self._output = output
        self._venv = Venv(folder.resolve(), is_windows=sys.platform == "win32")
        self.python_executable = str(self._venv.python)
        target = ["--python", self.python_executable]
        needs_own_pip = False
        if installer == "uv":
            self._install_command = [_find_uv(), "pip", "install", *target]
        elif _our_pip_supports(python):
            self._install_command = [sys.executable, "-m", "pip", *target, *_PIP_INSTALL]
        else:
            self._install_command = [self.python_executable, "-I", "-m", "pip", *_PIP_INSTALL]
            needs_own_pip = True
        output.run(self._venv.creation_command(python.executable, DIRECT, with_pip=needs_own_pip))

    def make_extra_environ(self) -> dict[str, str]:
        path = os.pathsep.join([str(self._venv.scripts), *os.get_exec_path()])
        return {"PATH": path, "PYTHONPATH": ""}

    def install(self, requirements: Collection[str]) -> None:
        if not requirements:
            return
        # pip obeys environment markers only in a file.
        file = self._venv.prefix.with_name("requirements.txt")
        file.write_text("\n".join(sorted(requirements)), encoding="utf-8")
        command = [*self._install_command, "-r", str(file)]
        self._output.run(command, extra_environ={"PYTHONPATH": ""})


def _probe_native(executable: Path) -> Interpreter:
    """Probe a Python, and refuse one of another system, such as a python.exe in WSL."""
    # The probe runs in the current folder, since a pyenv shim chooses its version by the folder.
    interpreter = Interpreter.probe(executable, DIRECT, folder=None, timeout=_PROBE_SECONDS)
    if interpreter.sys_platform != sys.platform:
        raise NotPythonError(f"{executable} is for {interpreter.sys_platform}.")
    return interpreter


def _our_pip_supports(python: BuildPython) -> bool:
    """Return whether the pip beside wheelkit can run in that Python, as `pip --python` needs."""
    from importlib import metadata

    from packaging.specifiers import SpecifierSet

    supported = SpecifierSet(metadata.metadata("pip")["Requires-Python"])
    return supported.contains(python.version)


def _find_uv() -> str:
    """Look for uv beside the running Python, and then on PATH. The variable UV may name it."""
    folders = [str(Path(sys.executable).parent), *os.get_exec_path()]
    if found := shutil.which(os.environ.get("UV") or "uv", path=os.pathsep.join(folders)):
        return found
    raise UsageError("--installer uv finds no uv on PATH.", "Install uv, or drop --installer.")
