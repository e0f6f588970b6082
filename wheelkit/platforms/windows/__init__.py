"""Windows. Each module has one subject: its objections, and their cure."""

from collections.abc import Sequence

from wheelkit.analysis import Platform
from wheelkit.core.binary import Binary
from wheelkit.platforms.windows.files import MACHINES
from wheelkit.platforms.windows.platform import Windows

DEFAULT = Windows


def platform_for(tags: Sequence[str], python: str) -> Platform | None:
    return next((Windows(arch, python) for arch, m in MACHINES.items() if {m.tag} == {*tags}), None)


def platform_of(binary: Binary) -> Platform:
    return Windows(binary.arch)
