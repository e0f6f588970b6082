"""The scratch environment: a venv of the interpreter, with wheels installed in it."""

from __future__ import annotations

import configparser
import warnings
import zipfile
import zlib
from pathlib import Path
from typing import Literal, NamedTuple

import installer
from installer.destinations import SchemeDictionaryDestination
from installer.exceptions import InstallerError
from installer.records import InvalidRecordEntry
from installer.sources import WheelFile

from wheelkit.archive import PREFIX
from wheelkit.core.errors import UsageError
from wheelkit.execution.environment.downloads import InstallError
from wheelkit.execution.environment.interpreter import START_SECONDS, Interpreter
from wheelkit.execution.process import capture, last_line

_ScriptKind = Literal["posix", "win-ia32", "win-amd64", "win-arm64"]
_SCRIPT_KINDS: dict[str, _ScriptKind] = {
    "win32": "win-ia32",
    "win-amd64": "win-amd64",
    "win-arm64": "win-arm64",
}
# What installer lets through from a damaged wheel; it asserts that entry points are well formed.
_DAMAGE = (
    *(InstallerError, InvalidRecordEntry, AssertionError, ValueError, KeyError, RuntimeError),
    *(configparser.Error, zipfile.BadZipFile, zlib.error, EOFError),
)


class Environment(NamedTuple):
    interpreter: Interpreter
    prefix: Path

    @classmethod
    def create(cls, interpreter: Interpreter, prefix: Path) -> Environment:
        launcher = interpreter.launcher
        succeeded, output = capture(
            launcher.command(interpreter.executable, "-m", "venv", "--without-pip", prefix),
            variables=launcher.variables(),
            folder=prefix.parent,
            timeout=START_SECONDS,
        )
        if not succeeded:
            raise UsageError(
                f"{interpreter.executable} cannot create a venv: {last_line(output)}.",
                "Give --python a full installation; the embeddable package has no venv module.",
            )
        return cls(interpreter, prefix)

    @property
    def python(self) -> Path:
        target = self.interpreter.target
        return self.prefix / target.scripts_folder / f"python{target.program_suffix}"

    @property
    def site(self) -> Path:
        return self.prefix / self.interpreter.target.site.removeprefix(f"{PREFIX}/")

    def install(self, wheel: Path) -> None:
        folders = {
            "purelib": self.site,
            "platlib": self.site,
            "scripts": self.python.parent,
            "data": self.prefix,
            "headers": self.prefix / "include" / wheel.name.partition("-")[0],
        }
        destination = SchemeDictionaryDestination(
            {scheme: str(folder) for scheme, folder in folders.items()},
            self.interpreter.launcher.spell(self.python),
            _SCRIPT_KINDS.get(self.interpreter.platform, "posix"),
            overwrite_existing=True,
        )
        try:
            with warnings.catch_warnings(), WheelFile.open(wheel) as source:
                warnings.simplefilter("ignore")  # of each stray __pycache__ file
                installer.install(source, destination, {"INSTALLER": b"wheelkit\n"})
        except (*_DAMAGE, OSError) as error:
            cause = str(error) or "its entry points or RECORD are malformed"
            raise InstallError(f"{wheel.name} cannot be unpacked: {cause}") from error
