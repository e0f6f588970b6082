"""A node as a Mach-O file."""

import posixpath
from collections.abc import Iterable
from dataclasses import replace
from typing import cast

from wheelkit.analysis import Edit, Link, Node
from wheelkit.analysis.nodes import Placed
from wheelkit.core.wording import listed
from wheelkit.formats.macho.records import MachOBinary, MachOEdits, Slice, apple_name

RPATH, LOADER_PATH, EXECUTABLE_PATH = "@rpath", "@loader_path", "@executable_path"


def macho(node: Node | Placed) -> MachOBinary:
    return cast(MachOBinary, node.binary)


def arches_in(arch: str) -> list[str]:
    """Those that a platform's or a binary's `arch` stands for."""
    return ["x86_64", "aarch64"] if arch == "universal2" else arch.split("+")


def spelled(arches: Iterable[str]) -> str:
    return listed(map(apple_name, arches))


def slices_with(link: Link) -> list[Slice]:
    slices, name = macho(link.importer).slices, link.needed.name
    return [each for each in slices if any(command.text == name for command in each.links)]


def run_paths(node: Node | Placed) -> list[str]:
    return list(dict.fromkeys(entry for each in macho(node).slices for entry in each.run_paths))


def editing(node: Node, edits: MachOEdits | None = None) -> Edit:
    """For the slices that the wheel's tag is about. Each is signed anew, whatever the edits."""
    return Edit(node, replace(edits or MachOEdits(), arches=frozenset(macho(node).arches)))


def under(path: str, token: str) -> str | None:
    """What follows the token, if the path starts with it."""
    return path[len(token) :] if f"{path}/".startswith(f"{token}/") else None


def way_to(place: str, start: str) -> str:
    """The path that leads there for a file in the folder `start`."""
    relative = posixpath.relpath(place, start)
    return LOADER_PATH if relative == "." else f"{LOADER_PATH}/{relative}"
