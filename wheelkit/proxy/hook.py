"""Finds the compiled hooks that wheelkit carries; hooks/build/build_hook.py makes them.

A hook is the native library, added to a repaired wheel, that loads lazy libraries on first use.
"""

from pathlib import Path
from typing import NamedTuple

from wheelkit.core.errors import WheelkitError

COMPILED = Path(__file__).with_name("compiled")
_ARCHITECTURES: dict[str, tuple[str, ...]] = {
    "glibc": ("x86_64", "aarch64"),
    "musl": ("x86_64", "aarch64"),
    "windows": ("x86_64", "aarch64", "i686"),
}


class Hook(NamedTuple):
    path: Path

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def entry(self) -> str:
        return entry_symbol(self.name)


def is_hook_name(file_name: str) -> bool:
    return file_name.removeprefix("lib").startswith("wheelkit-hook-")


def entry_symbol(hook_name: str) -> str:
    """The name of the hook's one export.

    It ends in the tag from the hook's file name, so a proxy never binds to another version's hook.
    """
    return "wheelkit_enter_" + hook_name.partition(".")[0].rpartition("-")[2]


def has_hook(system: str, arch: str) -> bool:
    return arch in _ARCHITECTURES.get(system, ())


def load_hook(system: str, arch: str) -> Hook:
    for path in (COMPILED / f"{system}-{arch}").glob("*wheelkit-hook-*"):
        return Hook(path)
    raise WheelkitError(
        f"This copy of wheelkit has no compiled hook for {system} {arch}.",
        "Install wheelkit with pip, which compiles it, or run `python hooks/build/build_hook.py`.",
    )
