"""Gives bundled libraries names that no different library can have."""

from __future__ import annotations

import hashlib
import posixpath
from collections.abc import Collection
from functools import cache

from wheelkit.graph.model import Link, Node, closure
from wheelkit.repair.draft import Draft
from wheelkit.results import Action

_HASH_LENGTH = 16


def name_bundled(draft: Draft, lazy: Collection[Link]) -> None:
    """Loaders share libraries by name, so the hash covers all that a library goes on to load."""
    project = f"{draft.wheel.filename.distribution} {draft.wheel.filename.version}"

    @cache
    def fingerprint(node: Node) -> bytes:
        digest = hashlib.sha256()
        with node.file.open("rb") as file:
            while chunk := file.read(1 << 20):
                digest.update(chunk)
        for link in node.links:
            # A proxy searches on behalf of one project.
            digest.update(repr((link.name, link.where, link in lazy and project)).encode())
        return digest.digest()

    names = {}
    for node in draft.bundled:
        tag = hashlib.sha256(b"".join(map(fingerprint, closure([node])))).hexdigest()
        stem, dot, rest = node.name.partition(".")
        names[node] = (
            node.name if _keeps_name(draft, node) else f"{stem}-{tag[:_HASH_LENGTH]}{dot}{rest}"
        )
    for node, name in names.items():
        node.member = posixpath.join(posixpath.dirname(node.member), name)
        node.location = f"{node.folder}/{name}"
        if node.binary.format == "elf":
            draft.file(node).soname = name
        draft.actions.append(Action("bundle", node.member, f"from {node.file}"))


def _keeps_name(draft: Draft, node: Node) -> bool:
    """GPU libraries open their own parts by name."""
    library = draft.catalog.match(node.name, node.binary.format)
    return library is not None and library.builtin
