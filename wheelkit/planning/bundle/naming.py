"""Gives bundled libraries names that no different library can have, and links them by those."""

import hashlib
import posixpath
from fnmatch import fnmatchcase
from functools import cache

from wheelkit.analysis import Edit, LoadModel, Move, Node, Objection, Step
from wheelkit.analysis.nodes import Source
from wheelkit.core.binary import Edits
from wheelkit.core.results import Action
from wheelkit.rules import NAME_CLASH
from wheelkit.stages.bundling import BundlingRules

_HASH_LENGTH = 16


def name_bundled(model: LoadModel) -> Step:
    """Loaders share libraries by name, so the hash covers all that a library goes on to load."""
    graph, key = model.graph, model.platform.key
    project = f"{model.wheel.filename.distribution} {model.wheel.filename.version}"
    bundled = {node: node.source for node in graph.nodes if node.source}
    kept = {node for node, source in bundled.items() if _keeps_name(model, node, source)}

    @cache
    def fingerprint(node: Node) -> bytes:
        # A proxy searches on behalf of one project.
        links = [
            (
                link.name,
                link.where,
                link.is_deferred and project,
                model.choices.providing_folder(link),
            )
            for link in graph.links_of(node)
        ]
        edits = (links, node in kept, model.platform.part(BundlingRules).fingerprint(node))
        return hashlib.sha256(ascii((_digest(node), edits)).encode()).digest()

    taken = {key(member) for member in model.wheel.members} if bundled else set()
    first_at: dict[str, Node] = {}
    for node, source in bundled.items():
        name, member = None, node.member
        if node not in kept:
            tag = hashlib.sha256(b"".join(map(fingerprint, graph.closure([node])))).hexdigest()
            stem, dot, rest = node.name.partition(".")
            name = f"{stem}-{tag[:_HASH_LENGTH]}{dot}{rest}"
            member = posixpath.join(posixpath.dirname(member), name)
            yield Move(node, member, f"{node.folder}/{name}")
        other = first_at.setdefault(key(member), node)
        fix = "Choose one copy with --add-path, or leave it out with --exclude."
        if key(member) in taken:
            message = f"{source.path} would replace the wheel's own {member}."
            yield Objection(NAME_CLASH, node, message, fix)
        elif other is node:
            yield Action("bundle", member, f"from {source.path}")
        elif _digest(other) != _digest(node):
            message = f"{bundled[other].path} and {source.path} would both be {member}."
            yield Objection(NAME_CLASH, node, message, fix)
        yield from model.platform.part(BundlingRules).name_bundled(model, node, name)


def rename_links(model: LoadModel) -> Step:
    """Also where a library of the wheel's own is linked by a name that is not its file's."""
    key = model.platform.key
    for link in () if model.platform.links_by_path else model.graph.links:
        provider, name = link.provider, link.needed.name
        if provider and not link.is_proxied and key(provider.name) != key(name):
            is_reached = not (provider.source or link.importer.source) and model.is_found(link)
            if not (is_reached or model.choices.is_users_to_reach(link)):
                yield Edit(link.importer, Edits({name: provider.name}))


def _keeps_name(model: LoadModel, node: Node, source: Source) -> bool:
    """GPU libraries open their own parts by name."""
    library, key = model.catalog.match(node.name, node.binary.format), model.platform.key
    # A forwarder's text has no room for a longer name.
    if any(link.needed.forwards and link.provider is node for link in model.graph.links):
        return True
    if model.options.no_mangle_all or source.opened_by_name:
        return True
    if library and library.builtin and not _would_lose_to_a_namesake(model, node):
        return True
    return any(
        fnmatchcase(key(node.name), key(pattern))
        or (library and (pattern == library.name or library.in_group(pattern)))
        for pattern in model.options.no_mangle
    )


def _would_lose_to_a_namesake(model: LoadModel, node: Node) -> bool:
    """The loader takes any loaded copy for a link by name. Only the hook can open one by path."""
    links = (k for k in model.graph.links if k.provider is node and not model.choices.vendor_of(k))
    bound = {each.link.key for each in model.view.intents.deferred if each.binds_at_import}
    return any(not link.is_lazy or link.key in bound for link in links)


def _digest(node: Node) -> str:
    """The SHA-256 of a binary as it is before any edit."""
    if node.source and node.file == node.source.snapshot:
        return node.source.sha256
    digest = hashlib.sha256()
    with node.file.open("rb") as stream:
        while chunk := stream.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()
