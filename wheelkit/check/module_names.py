"""Which Pythons import an extension module, going by its file name."""

from __future__ import annotations

import posixpath
import re

from wheelkit.archive import WheelName
from wheelkit.graph.platform import WINDOWS_TAGS, Platform

_CPYTHON_SUFFIX = re.compile(
    r"\.cpython-(?P<elf>\d+t?)[dmu]*(?:-(?P<triplet>[^.]+))?\.so$"
    r"|\.cp(?P<pe>\d+t?)-(?P<platform>[^.]+)\.pyd$",
    re.I,
)
_PYPY_SUFFIX = re.compile(r"\.pypy[^.]+\.(so|pyd)$", re.I)
_TRIPLET_MACHINES = {
    "i686": "i386",
    "armv7l": "arm",
    "ppc64": "powerpc64",
    "ppc64le": "powerpc64le",
}


def import_path(member: str) -> str:
    """The member without its suffix: the same for all builds of one module."""
    folder, file = posixpath.split(member)
    return posixpath.join(folder, file.partition(".")[0])


def python_of_suffix(member: str) -> str | None:
    """Such as "312" or "313t"; None for a suffix that any CPython takes."""
    match = _CPYTHON_SUFFIX.search(member)
    return (match["elf"] or match["pe"]).lower() if match else None


def pythons_of_tag(filename: WheelName) -> set[str]:
    """In the form of `python_of_suffix`. Empty if the tag is open-ended, as py3 and abi3 are."""
    if is_abi3(filename):
        return set()
    for tags in (filename.abi_tags, filename.python_tags):
        if found := {m[1] for tag in tags if (m := re.fullmatch(r"cp(\d\d+t?)[dmu]*", tag))}:
            return found
    return set()


def is_abi3(filename: WheelName) -> bool:
    return any(tag.startswith("abi3") for tag in filename.abi_tags)


def suffix_fault(member: str, filename: WheelName, platform: Platform) -> str | None:
    """Why no Python that takes the wheel imports the file, as a clause."""
    if member.lower().endswith(".pyd") != (platform.format == "pe"):
        return f"its suffix is not one of Python on {platform.name.title()}"
    implementations = {tag[:2] for tag in filename.python_tags}
    if _PYPY_SUFFIX.search(member) and implementations == {"cp"}:
        return "its suffix is PyPy's"
    match = _CPYTHON_SUFFIX.search(member)
    if match is None:
        return None
    if implementations == {"pp"}:
        return "its suffix is CPython's"
    named = match["triplet"] or match["platform"]
    if named and not re.fullmatch(_platform_pattern(platform), named, re.I):
        return f"its suffix is for {named}"
    pythons, python = pythons_of_tag(filename), python_of_suffix(member)
    return f"its suffix is for cp{python}" if pythons and python not in pythons else None


def _platform_pattern(platform: Platform) -> str:
    if platform.format == "pe":
        return WINDOWS_TAGS[platform.arch]
    # Before 3.11, Python on musl called itself gnu.
    libc = "(musl|gnu)" if platform.system == "musl" else "gnu"
    return rf"{_TRIPLET_MACHINES.get(platform.arch, platform.arch)}-linux-{libc}\w*"
