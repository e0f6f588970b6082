"""The Pythons and platforms that a wheel's tags stand for."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from wheelkit.archive import WheelName
from wheelkit.archive.linux_tags import parse_tag

_MACOS = re.compile(r"macosx_\d+_\d+_(\w+)")
_SLICES = {
    "macosx universal2": ("macosx arm64", "macosx x86_64"),
    "macosx intel": ("macosx x86_64",),
}
_PYTHON = re.compile(r"([a-z]+)3(\d+)")
_TITLES = {"cp": "Python", "pp": "PyPy", "graalpy": "GraalPy"}


class Python(NamedTuple):
    implementation: str
    free_threaded: bool
    minor: int

    def __str__(self) -> str:
        title = _TITLES.get(self.implementation, self.implementation)
        suffix = "t" if self.free_threaded else ""
        return f"{title} 3.{self.minor}{suffix}"


def python_label(name: WheelName) -> str:
    """A short name for the wheel's Pythons, such as cp312, cp313t, cp39-abi3 or py3."""
    python = ".".join(name.python_tags)
    abi = ".".join(name.abi_tags)
    if abi.startswith("abi3"):
        return f"{python}-{abi}"
    return f"{python}t" if abi.endswith("t") else python


def platforms_of(name: WheelName) -> tuple[str, ...]:
    """The wheel's platforms without the system's version, such as "manylinux x86_64"."""
    found = []
    for tag in map(str.lower, name.platform_tags):
        if linux := parse_tag(tag):
            found.append(f"{linux.family} {linux.arch}")
        elif macos := _MACOS.fullmatch(tag):
            found.append(f"macosx {macos[1]}")
        else:
            found.append(re.sub(r"(_\d+)*_", " ", tag, count=1))
    return tuple(dict.fromkeys(found))


def machines_of(name: WheelName) -> list[str]:
    """The wheel's platforms, with each architecture of a universal wheel on its own."""
    machines: list[str] = []
    for platform in platforms_of(name):
        machines += _SLICES.get(platform, [platform])
    return machines


def named_pythons(names: Iterable[WheelName]) -> set[Python]:
    """The Pythons whose versions the tags spell out. A tag such as py39 counts as CPython's."""
    pythons = set()
    for name in names:
        for tag in name.python_tags:
            found = _PYTHON.fullmatch(tag)
            if found is None:
                continue
            implementation = "cp" if found[1] == "py" else found[1]
            for abi in name.abi_tags:
                pythons.add(Python(implementation, abi.endswith("t"), int(found[2])))
    return pythons


def serves(name: WheelName, python: Python) -> bool:
    """Whether the wheel's Python and ABI tags let this Python install it."""
    for tag in name.python_tags:
        found = _PYTHON.fullmatch("py30" if tag == "py3" else tag)
        if found is None:
            continue
        implementation = found[1]
        minor = int(found[2])
        if minor > python.minor:
            continue
        if implementation == "py":
            return True
        has_abi = any(_abi_serves(abi, minor, python) for abi in name.abi_tags)
        if implementation == python.implementation and has_abi:
            return True
    return False


def _abi_serves(abi: str, tagged_minor: int, python: Python) -> bool:
    suits_build = abi == "none" or abi.endswith("t") == python.free_threaded
    suits_version = abi.startswith("abi3") or tagged_minor == python.minor
    return suits_build and suits_version
