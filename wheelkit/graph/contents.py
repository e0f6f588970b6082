"""Finds and reads the binaries in a wheel."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from pathlib import Path

from wheelkit.archive import Wheel
from wheelkit.core.binary import Binary, sniff
from wheelkit.core.errors import BadBinaryError, WheelkitError
from wheelkit.formats.toolkits import TOOLKITS, naming
from wheelkit.graph.model import Node, has_module_suffix
from wheelkit.graph.platform import Platform, platform_of
from wheelkit.proxy.spec import NAME_MARK
from wheelkit.proxy.table import ProxyContents, read_table

_LIBRARY_NAME = re.compile(r"\.(so(\.\d+)*|dll|pyd)$", re.I)
_LARGEST_PROXY = 64 << 20


def may_be_binary(name: str, head: bytes) -> bool:
    """The test to give `Wheel.unpack`."""
    return sniff(head) is not None or has_module_suffix(name)


def read_binary(name: str, file: Path) -> Binary | None:
    """None for what only looks like a binary. Damage counts when the name says it is loaded."""
    with file.open("rb") as stream:
        head = stream.read(4)
    format = sniff(head)
    try:
        with naming(name):
            if format:
                return TOOLKITS[format].read(file)
            # A module for another system is not damaged; a few bytes of a header are.
            if has_module_suffix(name) and len(head) < 4:
                raise BadBinaryError("it is empty or truncated")
    except BadBinaryError:
        if _LIBRARY_NAME.search(name):
            raise
    return None


def read_node(member: str, location: str, file: Path, binary: Binary) -> Node:
    proxy: ProxyContents | None = None
    if NAME_MARK in location.rpartition("/")[2] and file.stat().st_size <= _LARGEST_PROXY:
        with naming(member):
            proxy = read_table(file.read_bytes())
    return Node(member, location, file, binary, proxy)


def read_nodes(
    wheel: Wheel,
    files: Mapping[str, Path],
    on_damage: Callable[[WheelkitError], None] | None = None,
) -> tuple[Platform | None, list[Node]]:
    """The wheel's platform and binaries. With `on_damage`, a damaged one is left out."""
    # Locations depend on the platform, which a bare `linux` tag leaves to the binaries.
    layout = platform_of(wheel.filename) or Platform("glibc", "")
    nodes = []
    for member in sorted(files):
        try:
            if binary := read_binary(member, files[member]):
                location = layout.location(wheel.installed(member))
                nodes.append(read_node(member, location, files[member], binary))
        except BadBinaryError as error:
            if on_damage is None:
                raise
            on_damage(error)
    return platform_of(wheel.filename, (node.binary for node in nodes)), nodes
