"""The top-level packages of a wheel, and where its members are installed."""

from __future__ import annotations

import re
from collections.abc import Mapping

from wheelkit.archive import Wheel
from wheelkit.graph.model import Graph, has_module_suffix

# Shipped by accident more often than not, and rarely importable.
_STRAYS = frozenset(
    {"benchmarks", "conftest", "doc", "docs", "example", "examples", "setup", "test", "tests"}
)
_SOURCE = re.compile(r"[^.]+\.pyc?")


def site_members(wheel: Wheel) -> dict[str, str]:
    """For each path under site-packages, the member that is installed there."""
    places = {member: wheel.installed(member) for member in wheel.members}
    return {place.path: member for member, place in places.items() if place.scheme == "site"}


def top_level_packages(members: Mapping[str, str], graph: Graph | None) -> list[str]:
    """In a namespace package, the first real packages and modules below it. Public ones first."""
    native = (
        {node.member for node in (*graph.nodes, *graph.foreign) if node.is_module} if graph else ()
    )
    modules = set()
    for path, member in members.items():
        *folders, name = path.split("/")
        if _SOURCE.fullmatch(name) or has_module_suffix(name) or member in native:
            modules.add((*folders, name.partition(".")[0]))
    tops = set()
    for parts in modules:
        prefixes = (parts[:length] for length in range(1, len(parts)))
        top = next((each for each in prefixes if (*each, "__init__") in modules), parts)
        if all(part.isidentifier() and not part.startswith("__") for part in top):
            tops.add(top)
    meant = {top for top in tops if _STRAYS.isdisjoint(top)} or tops
    return sorted(map(".".join, meant), key=lambda name: (name.startswith("_"), name))
