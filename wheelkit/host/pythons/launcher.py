"""How a Python executable is started: directly, or under Wine."""

from __future__ import annotations

import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from wheelkit.core.errors import UsageError

# A Python gets this long to start, because Wine's first start sets up its prefix.
START_SECONDS = 300
# This turns off the crash dialog, menu entries, and the offer to download Mono or Gecko.
_WINE_DISABLED = "winedbg.exe,winemenubuilder.exe,mscoree,mshtml=d"
# This prefers Microsoft's runtime to Wine's, if the interpreter brings it. numpy needs that.
_WINE_NATIVE = "ucrtbase,vcruntime140,vcruntime140_1,msvcp140,msvcp140_1=n,b"


@cache
def wine_command(wine: str) -> tuple[str, ...]:
    """Return the command that starts Wine, without address randomisation if the host allows.

    Debian's Wine has no preloader. About once in 3,000 starts, the heap lands where Windows keeps
    its shared data, and Wine exits with status 1 before the program has run.
    """
    setarch = shutil.which("setarch")
    if setarch is None:
        return (wine,)
    wrapper = (setarch, platform.machine(), "--addr-no-randomize")
    try:
        subprocess.run([*wrapper, setarch, "--version"], capture_output=True, check=True)
    except (OSError, subprocess.SubprocessError):
        return (wine,)
    return (*wrapper, wine)


class Launcher(NamedTuple):
    # The path of Wine, or None if the Python is started directly.
    wine: str | None

    @classmethod
    def for_executable(cls, executable: Path) -> Launcher:
        if sys.platform == "win32" or executable.suffix.lower() != ".exe":
            return DIRECT
        if wine := shutil.which("wine") or shutil.which("wine64"):
            return cls(wine)
        raise UsageError(
            f"{executable} is a Windows program, and wine is not on PATH.",
            "Install Wine, or check the wheel on Windows.",
        )

    def command(self, executable: Path, *arguments: str | Path) -> list[str]:
        """Return the command that runs a Python with these arguments."""
        command = list(wine_command(self.wine)) if self.wine else []
        # -I keeps out the user's site-packages, the PYTHON variables and the current folder.
        command += [str(executable), "-I"]
        for argument in arguments:
            command.append(self.spell(argument) if isinstance(argument, Path) else argument)
        return command

    def spell(self, path: Path) -> str:
        """Return an absolute path of the host as the interpreter names it."""
        if self.wine:
            return "Z:" + str(path).replace("/", "\\")
        return str(path)

    def variables(self, disabled_dlls: Iterable[str] = ()) -> dict[str, str]:
        """Return the environment variables for a Python. Wine will not load `disabled_dlls`."""
        # Variables such as PYTHONPATH are removed, because -I does not apply to a further Python
        # that this one starts.
        variables = {
            name: value
            for name, value in os.environ.items()
            if not name.upper().startswith("PYTHON")
        }
        if self.wine:
            overrides = [_WINE_DISABLED, _WINE_NATIVE, variables.get("WINEDLLOVERRIDES", "")]
            overrides += [f"{name}=d" for name in disabled_dlls]
            variables["WINEDLLOVERRIDES"] = ";".join(filter(None, overrides))
            variables.setdefault("WINEDEBUG", "-all")
        return variables


# Starts a Python as it is, without Wine.
DIRECT = Launcher(wine=None)
