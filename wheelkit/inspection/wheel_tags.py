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
        return f"{title} 3.{self.minor}{'t' * self.free_threaded}"


def python_label(name: WheelName) -> str:
    """Such as cp312, cp313t, cp39-abi3 or py3."""
    python, abi = ".".join(name.python_tags), ".".join(name.abi_tags)
    if abi.startswith("abi3"):
        return f"{python}-{abi}"
    return python + "t" * abi.endswith("t")


def platforms_of(name: WheelName) -> tuple[str, ...]:
    """Without the system's version, such as "manylinux x86_64"."""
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
    """Its platforms, with each architecture of a universal wheel on its own."""
    return [each for platform in platforms_of(name) for each in _SLICES.get(platform, [platform])]


def named_pythons(names: Iterable[WheelName]) -> set[Python]:
    return {
        Python("cp" if found[1] == "py" else found[1], abi.endswith("t"), int(found[2]))
        for name in names
        for found in map(_PYTHON.fullmatch, name.python_tags)
        for abi in name.abi_tags
        if found
    }


def serves(name: WheelName, python: Python) -> bool:
    for tag in name.python_tags:
        found = _PYTHON.fullmatch("py30" if tag == "py3" else tag)
        if found is None or int(found[2]) > python.minor:
            continue
        if found[1] == "py":
            return True
        for abi in name.abi_tags if found[1] == python.implementation else ():
            is_of_its_build = abi == "none" or abi.endswith("t") == python.free_threaded
            if is_of_its_build and (abi.startswith("abi3") or int(found[2]) == python.minor):
                return True
    return False
