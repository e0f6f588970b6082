"""How a Python executable is started: directly, or under Wine."""

from __future__ import annotations

import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from wheelkit.core.errors import UsageError

# No crash dialog, no menu entries, and no offer to download Mono or Gecko.
_WINE_DISABLED = "winedbg.exe,winemenubuilder.exe,mscoree,mshtml=d"
# numpy needs Microsoft's runtime, where the interpreter brings it.
_WINE_NATIVE = "ucrtbase,vcruntime140,vcruntime140_1,msvcp140,msvcp140_1=n,b"


@cache
def wine_command(wine: str) -> tuple[str, ...]:
    """Without address randomisation, where the host allows that.

    Debian's Wine has no preloader. About once in 3,000 starts, the heap lands where Windows keeps
    its shared data, and Wine exits with status 1 before the program has run.
    """
    if setarch := shutil.which("setarch"):
        fixed = (setarch, platform.machine(), "--addr-no-randomize")
        with suppress(OSError, subprocess.SubprocessError):
            subprocess.run([*fixed, setarch, "--version"], capture_output=True, check=True)
            return (*fixed, wine)
    return (wine,)


class Launcher(NamedTuple):
    wine: str | None

    @classmethod
    def for_executable(cls, executable: Path) -> Launcher:
        if sys.platform == "win32" or executable.suffix.lower() != ".exe":
            return cls(None)
        if wine := shutil.which("wine") or shutil.which("wine64"):
            return cls(wine)
        raise UsageError(
            f"{executable} is a Windows program, and wine is not on PATH.",
            "Install Wine, or check the wheel on Windows.",
        )

    def command(self, executable: Path, *arguments: str | Path) -> list[str]:
        """-I keeps out the user's site-packages, the PYTHON variables and the current folder."""
        spelled = [self.spell(each) if isinstance(each, Path) else each for each in arguments]
        return [*(wine_command(self.wine) if self.wine else ()), str(executable), "-I", *spelled]

    def spell(self, path: Path) -> str:
        """An absolute path of the host, as the interpreter names it."""
        return "Z:" + str(path).replace("/", "\\") if self.wine else str(path)

    def variables(self, disabled_dlls: Iterable[str] = ()) -> dict[str, str]:
        # -I does not reach the Python processes that the wheel starts.
        variables = {k: v for k, v in os.environ.items() if not k.upper().startswith("PYTHON")}
        if self.wine:
            overrides = [_WINE_DISABLED, _WINE_NATIVE, variables.get("WINEDLLOVERRIDES", "")]
            overrides += [f"{name}=d" for name in disabled_dlls]
            variables["WINEDLLOVERRIDES"] = ";".join(filter(None, overrides))
            variables.setdefault("WINEDEBUG", "-all")
        return variables
