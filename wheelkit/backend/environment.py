"""The interpreter that builds, and its isolated environment.

pypa/build's own environment is only ever for the running Python.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Collection
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from packaging.specifiers import SpecifierSet

from wheelkit.backend.output import Output
from wheelkit.core.errors import UsageError
from wheelkit.host import pythons

_PROBE = (
    "import sys, sysconfig; print(sys.platform, '%d.%d' % sys.version_info[:2],"
    " 't' * bool(sysconfig.get_config_var('Py_GIL_DISABLED')))"
)
_PROBE_SECONDS = 60


class BuildPython(NamedTuple):
    executable: Path
    version: str

    @classmethod
    def own(cls) -> "BuildPython":
        return cls(Path(sys.executable), "{}.{}".format(*sys.version_info))

    @classmethod
    def named(cls, python: str | Path) -> "BuildPython":
        wanted, state = (
            pythons.wanted_version(python),
            "is no file, program or version such as 3.12",
        )
        for executable in pythons.named(python):
            with suppress(OSError, ValueError, subprocess.SubprocessError):
                command = [str(executable), "-I", "-c", _PROBE]
                answer = subprocess.check_output(
                    command, stderr=subprocess.DEVNULL, text=True, timeout=_PROBE_SECONDS
                )
                system, version, *build = answer.split()
                if system == sys.platform and wanted in (None, "".join([version, *build])):
                    return cls(executable, version)
            state = "does not run here as Python 3"
        if wanted:
            state = "is not on PATH, nor among pyenv's versions"
        fix = "Install that Python, or give the path of its executable."
        raise UsageError(f"--build-python {python} {state}.", fix)


class Environment:
    """What pypa/build asks of an isolated environment."""

    def __init__(
        self, python: BuildPython, folder: Path, installer: str | None, output: Output
    ) -> None:
        folder = folder.resolve()
        self._output, self._requirements = output, folder.with_name("requirements.txt")
        self._scripts = folder / ("Scripts" if sys.platform == "win32" else "bin")
        self.python_executable = str(
            self._scripts / ("python" + ".exe" * (sys.platform == "win32"))
        )
        pip = ["install", "--no-input", "--no-compile", "--no-warn-script-location"]
        own_pip = SpecifierSet(metadata.metadata("pip")["Requires-Python"])
        venv = [str(python.executable), "-I", "-m", "venv", str(folder), "--without-pip"]
        if installer == "uv":
            self._install = [_uv(), "pip", "install", "--python", self.python_executable]
        elif own_pip.contains(python.version):
            self._install = [sys.executable, "-m", "pip", "--python", self.python_executable, *pip]
        else:
            self._install = [self.python_executable, "-I", "-m", "pip", *pip]
            venv.pop()
        output.run(venv)

    def make_extra_environ(self) -> dict[str, str]:
        path = os.pathsep.join([str(self._scripts), *os.get_exec_path()])
        return {"PATH": path, "PYTHONPATH": ""}

    def install(self, requirements: Collection[str]) -> None:
        if requirements:
            # pip obeys environment markers only in a file.
            self._requirements.write_text("\n".join(sorted(requirements)), encoding="utf-8")
            command = [*self._install, "-r", str(self._requirements)]
            self._output.run(command, None, {"PYTHONPATH": ""})


def _uv() -> str:
    beside = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    if found := shutil.which(os.environ.get("UV") or "uv", path=beside):
        return found
    raise UsageError("--installer uv finds no uv on PATH.", "Install uv, or drop --installer.")
