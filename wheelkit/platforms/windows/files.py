"""A node as a PE file, and the names of its architecture."""

from typing import NamedTuple, cast

from wheelkit.analysis import Node
from wheelkit.formats.pe.records import PeBinary


class Machine(NamedTuple):
    tag: str
    # The name that `platform.machine()` gives.
    python: str
    # The name in Microsoft's tools and folders.
    microsoft: str


MACHINES = {
    "x86_64": Machine("win_amd64", "AMD64", "x64"),
    "aarch64": Machine("win_arm64", "ARM64", "arm64"),
    "i686": Machine("win32", "x86", "x86"),
}


def pe(node: Node) -> PeBinary:
    return cast(PeBinary, node.binary)
