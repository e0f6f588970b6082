"""A Wine prefix of our own, with a server that stays up between tests."""

import subprocess
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from tests.support.cache import CACHE, cached_folder, locked
from tests.support.processes import tool
from wheelkit.host.pythons.launcher import wine_command

_OVERRIDES = (
    # No crash dialog, and no offer to download Mono or Gecko.
    "winedbg.exe,winemenubuilder.exe,mscoree,mshtml=d",
    # Wine's own copies would hide a missing library.
    "opencl,vulkan-1=d",
    # numpy needs Microsoft's runtime, which conda-forge's Python brings.
    "ucrtbase,vcruntime140,vcruntime140_1,msvcp140,msvcp140_1=n,b",
)
_IDLE_SECONDS = 120


def windows_path(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


def command(*arguments: str | Path) -> list[str | Path]:
    return [*wine_command(str(tool("wine"))), *arguments]


def environment(variables: Mapping[str, str]) -> dict[str, str]:
    """A clean environment in which a Windows program sees `variables`."""
    # Wine ignores the host's PATH, and puts WINEPATH before its own.
    renamed = {"WINEPATH" if name == "PATH" else name: value for name, value in variables.items()}
    return {
        "HOME": str(CACHE / "home"),
        "LC_ALL": "C.UTF-8",
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": ";".join(_OVERRIDES),
        "WINEPREFIX": str(CACHE / "wine"),
        **renamed,
    }


@cache
def start() -> None:
    """Boot Wine once. The server leaves by itself when it has been idle for a while."""
    cached_folder("wine", _create_prefix)
    with locked("wineserver"):
        # Fails if one is running.
        _detached([tool("wineserver"), f"-p{_IDLE_SECONDS}"], check=False)
        _detached(command("cmd", "/c", "exit"))


def _create_prefix(prefix: Path) -> None:
    prefix.mkdir()
    _detached(command("wineboot", "--init"))
    _detached(command("winecfg", "-v", "win10"))
    _detached([tool("wineserver"), "--wait"])


def _detached(arguments: list[str | Path], *, check: bool = True) -> None:
    # Wine's services would inherit a pipe and hold it open.
    nowhere = subprocess.DEVNULL
    subprocess.run(
        arguments,
        env=environment({}),
        stdin=nowhere,
        stdout=nowhere,
        stderr=nowhere,
        check=check,
        start_new_session=True,
    )
