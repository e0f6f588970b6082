"""Refuses a wheel that was built for another platform than its tag names.

Some wheels carry builds for several platforms, so one that fits is enough.
"""

from __future__ import annotations

from wheelkit.graph.model import Node, closure
from wheelkit.graph.platform import linked_libc
from wheelkit.repair.draft import Draft
from wheelkit.repair.retag import requested_policy


def require_own_platform(draft: Draft) -> None:
    for node in _wrong_architecture(draft):
        draft.report(
            "wrong-architecture",
            "error",
            node,
            f"{node.member} is {node.binary.format.upper()} code for {node.binary.arch}, but"
            f" the wheel's tag is for {draft.platform.name.title()} on {draft.platform.arch}.",
            "Correct the tag, or build for that platform.",
        )
    own = draft.platform.system
    for node in _wrong_libc(draft):
        draft.report(
            "wrong-libc",
            "error",
            node,
            f"{node.member} is linked against {linked_libc(node.binary)}, but the wheel's tag or"
            f" its other files are for {own}.",
            "Build all of the wheel against the C library that its tag names.",
        )


def _wrong_architecture(draft: Draft) -> list[Node]:
    graph = draft.graph
    if any(node.is_module for node in graph.nodes):
        return []
    # Without modules the files may be data, so only a new tag would be a false promise.
    if not graph.nodes and requested_policy(draft):
        return [node for node in graph.foreign if node.is_module or not _is_standalone(node)]
    return [node for node in graph.foreign if node.is_module]


def _is_standalone(node: Node) -> bool:
    """Firmware, or a program that the kernel may run whatever the system's libraries are for."""
    return node.binary.executable and not node.binary.needed


def _wrong_libc(draft: Draft) -> list[Node]:
    if draft.platform.format != "elf":
        return []
    own, nodes = draft.platform.system, draft.graph.nodes
    starts = [node for node in nodes if node.is_module] or nodes
    if any({linked_libc(n.binary) for n in closure([each])} - {None} == {own} for each in starts):
        return []
    return [node for node in closure(starts) if linked_libc(node.binary) not in (own, None)]
