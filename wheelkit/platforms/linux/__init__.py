"""Linux, with glibc or musl. Each module has one subject: its objections, and their cure."""

import re
from collections.abc import Sequence

from wheelkit.analysis import Platform
from wheelkit.core.binary import Binary
from wheelkit.platforms.linux.platform import Glibc, Musl

DEFAULT = Glibc
_TAG = re.compile(r"(linux|manylinux(?:\d+|_\d+_\d+)|musllinux_\d+_\d+)_(\w+)")
_SAME_MACHINE = {"armv6l": "armv7l", "armv8l": "armv7l", "i386": "i686", "i586": "i686"}


def platform_for(tags: Sequence[str], python: str) -> Platform | None:
    arches = {m and _SAME_MACHINE.get(m[2], m[2]) for m in map(_TAG.fullmatch, tags)}
    if len(arches) != 1 or not (arch := arches.pop()):
        return None
    return (Musl if any(tag.startswith("musl") for tag in tags) else Glibc)(arch, python)


def platform_of(binary: Binary) -> Platform:
    return Glibc(binary.arch).by_binaries([binary])
