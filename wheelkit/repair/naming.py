"""Gives bundled libraries names that no different library can have."""

from __future__ import annotations

import hashlib
import posixpath
from collections.abc import Collection, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from wheelkit.core.binary import library_key
from wheelkit.core.results import Action
from wheelkit.graph.model import Link, Node, closure
from wheelkit.repair.draft import Draft

_HASH_LENGTH = 16


def name_bundled(draft: Draft, lazy: Collection[Link]) -> None:
    """Loaders share libraries by name, so the hash covers all that a library goes on to load."""
    project = f"{draft.wheel.filename.distribution} {draft.wheel.filename.version}"
    kept = {node for node in draft.bundled if _keeps_name(draft, node)}

    @cache
    def fingerprint(node: Node) -> bytes:
        # A proxy searches on behalf of one project.
        links = [
            (link.name, link.where, link in lazy and project, draft.choices.providing_folder(link))
            for link in node.links
        ]
        edits = (links, node in kept, draft.file(node).clear_executable_stack)
        return hashlib.sha256(ascii((draft.digest(node), edits)).encode()).digest()

    names = {}
    for node in draft.bundled:
        if node not in kept:
            tag = hashlib.sha256(b"".join(map(fingerprint, closure([node])))).hexdigest()
            stem, dot, rest = node.name.partition(".")
            names[node] = f"{stem}-{tag[:_HASH_LENGTH]}{dot}{rest}"
    members = {}
    for node, name in names.items():
        members[node.member] = posixpath.join(posixpath.dirname(node.member), name)
        node.member = members[node.member]
        node.location = f"{node.folder}/{name}"
        if node.binary.format == "elf":
            draft.file(node).soname = name
    _rename_in_report(draft, members)
    _require_free_names(draft)
    for member, copy in {node.member: copy for node, copy in draft.bundled.items()}.items():
        draft.actions.append(Action("bundle", member, f"from {copy.path}"))
        _add_side_files(draft, member, copy.path)


def _keeps_name(draft: Draft, node: Node) -> bool:
    """GPU libraries open their own parts by name."""
    format, options = node.binary.format, draft.options
    library = draft.catalog.match(node.name, format)
    if options.no_mangle_all or node in draft.opened_by_name or (library and library.builtin):
        return True
    return any(
        fnmatchcase(library_key(node.name, format), library_key(pattern, format))
        or (library and (pattern == library.name or library.in_group(pattern)))
        for pattern in options.no_mangle
    )


def _rename_in_report(draft: Draft, members: Mapping[str, str]) -> None:
    """What earlier steps said about a library must lead to it in the output."""
    draft.actions = [replace(a, subject=members.get(a.subject, a.subject)) for a in draft.actions]
    for index, finding in enumerate(draft.findings):
        finding = replace(finding, chain=tuple(members.get(step, step) for step in finding.chain))
        if finding.file and (member := members.get(finding.file)):
            message = finding.message.replace(finding.file, member)
            finding = replace(finding, file=member, message=message)
        draft.findings[index] = finding


def _require_free_names(draft: Draft) -> None:
    format = draft.platform.format
    members = {library_key(member, format) for member in draft.wheel.members}
    first_at: dict[str, Node] = {}
    for node, copy in draft.bundled.items():
        key = library_key(node.member, format)
        other = first_at.setdefault(key, node)
        if key in members:
            cause = f"{copy.path} would replace the wheel's own {node.member}."
        elif other is not node and draft.digest(other) != draft.digest(node):
            cause = f"{draft.bundled[other].path} and {copy.path} would both be {node.member}."
        else:
            continue
        fix = "Choose one copy with --add-path, or leave it out with --exclude."
        draft.report("name-clash", "error", node, cause, fix)


def _add_side_files(draft: Draft, member: str, source: Path) -> None:
    """They keep their names, as a DLL records its .pdb file's."""
    options = draft.options
    asked = {".pdb": options.include_symbols, ".lib": options.include_imports}
    wanted = {source.stem.lower() + suffix for suffix in asked if asked[suffix]}
    if not wanted or draft.platform.format != "pe":
        return
    for file in sorted(source.parent.iterdir()):
        side = posixpath.join(posixpath.dirname(member), file.name)
        if file.name.lower() in wanted and file.is_file() and side not in draft.wheel.members:
            draft.copied[side] = file
            draft.actions.append(Action("bundle", side, f"from {file}"))
