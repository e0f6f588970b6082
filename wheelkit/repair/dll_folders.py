"""Has each package add the folders in which Windows must look for its DLLs.

Unaided, Windows looks only beside the file that Python, ctypes or the hook asks it to load.
"""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from wheelkit.core.errors import RefusedError
from wheelkit.core.results import Action
from wheelkit.core.wording import listed
from wheelkit.graph.model import Link, Node
from wheelkit.repair import init_patch, own_folders
from wheelkit.repair.draft import Draft
from wheelkit.repair.homes import entry_points

_BEFORE_PYTHON_3_8 = re.compile(r"cp(2\d|3[0-7])[dmu]*")


@dataclass(frozen=True)
class _Need:
    folder: str
    link: Link
    # A plain LoadLibrary call will look for it.
    by_name: bool = False


def add_dll_folders(draft: Draft, lazy: Collection[Link]) -> None:
    # By package and folder: whether the folder must also be on PATH.
    additions: dict[str, dict[str, bool]] = defaultdict(dict)
    own_code = _OwnCode(draft)
    for root in entry_points(draft.graph):
        needs = list(_needs_of(draft, root, lazy))
        packages = _packages_for(draft, root) if needs else []
        for need in needs:
            if not packages:
                if not own_code.may_add(need.folder):
                    _report_unreachable(draft, root, need.link, need.folder)
                continue
            for package in packages:
                if not own_code.adds(need, package, root):
                    folders = additions[package]
                    folders[need.folder] = need.by_name or folders.get(need.folder, False)
    for package, folder in _for_included(draft):
        additions[package][folder] = True
    if draft.options.custom_patch and additions:
        _patch_at_markers(draft, additions)
    else:
        for package, folders in sorted(additions.items()):
            _patch(draft, f"{package}/__init__.py", folders)


def _needs_of(draft: Draft, root: Node, lazy: Collection[Link]) -> Iterator[_Need]:
    """Each entry of `loads` is a file, and the folder that is searched on its behalf."""
    loads = [(root, root.folder)]
    seen = set(loads)
    for node, searched in loads:
        for link in node.links:
            provider, is_lazy = link.provider, link in lazy or link.proxy is not None
            if provider is None:
                if not is_lazy and (folder := draft.choices.providing_folder(link)):
                    yield _Need(f"{draft.platform.site}/{folder}", link, link.needed.delayed)
                continue
            is_left = is_lazy or link.needed.delayed or draft.is_users_to_reach(link)
            if not is_lazy and provider in draft.bundled and _loads_by_name(draft, link):
                yield _Need(provider.folder, link, by_name=True)
            elif not is_left and provider.folder.lower() != searched.lower():
                yield _Need(provider.folder, link)
            load = (provider, provider.folder if is_lazy else searched)
            if load not in seen:
                seen.add(load)
                loads.append(load)


def _loads_by_name(draft: Draft, link: Link) -> bool:
    """A linker's delay helper does, and so does a GPU library with no hook to load its parts."""
    has_parts = link.library is not None and bool(link.library.companion_globs)
    return link.needed.delayed or (has_parts and link.importer not in draft.bundled)


def _packages_for(draft: Draft, root: Node) -> list[str]:
    if root.binary.executable:
        return []
    if owner := draft.packages.owner(root.location):
        return [owner]
    return [] if root.is_module else _openers(draft)


def _openers(draft: Draft) -> list[str]:
    """The packages that may open a DLL which lies outside them all."""
    packages = draft.packages
    own = [node.location for node in draft.graph.nodes if node not in draft.bundled]
    owners = {packages.owner(location) for location in own} - {None}
    return sorted(filter(None, owners or map(packages.owner, packages.sources)))


def _for_included(draft: Draft) -> set[tuple[str, str]]:
    if not draft.options.include:
        return set()
    folders = {node.folder for node in draft.opened_by_name} & {draft.libs_folder}
    return {(package, folder) for folder in folders for package in _openers(draft)}


class _OwnCode:
    """What the wheel's Python does already, as delvewheel's patch and torch do."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._parts: dict[str, set[str]] = {}

    def adds(self, need: _Need, package: str, root: Node) -> bool:
        """Strict, since a needless patch does no harm and a missing one does."""
        packages = self._draft.packages.enclosing(root.location) or [package]
        return any(self._names(f"{each}/__init__.py", need) for each in packages)

    def may_add(self, folder: str) -> bool:
        """Lenient, since the alternative is to refuse a wheel that may work."""
        name = posixpath.basename(folder).lower().encode()
        members = self._draft.packages.sources.values()
        sources = (self._draft.wheel.read(member) for member in members)
        return any(
            name in source.lower() and own_folders.adds_any_folder(source) for source in sources
        )

    def _names(self, location: str, need: _Need) -> bool:
        if location not in self._parts:
            source = self._draft.wheel.read(self._draft.packages.sources[location])
            self._parts[location] = own_folders.added_path_parts(source)
        parts = self._parts[location]
        way = posixpath.relpath(need.folder, posixpath.dirname(location)).lower().split("/")
        # `..` is often spelled another way, but a path of nothing else must show in some form.
        expected = {*way} - {".."} or {".."}
        return expected | ({"path"} if need.by_name else set()) <= parts


def _report_unreachable(draft: Draft, root: Node, link: Link, folder: str) -> None:
    if folder.lower() == root.folder.lower():
        return
    # Whoever starts a program sets its PATH, and users import torch before its extensions.
    is_fatal = root.is_module and link.provider is not None
    draft.report(
        "unreachable-library",
        "error" if is_fatal else "warning",
        link.importer,
        f"Windows will not look for {link.name} in"
        f" {posixpath.relpath(folder, draft.platform.site)} when it loads {root.member}, and no"
        " __init__.py runs before that to add the folder.",
        "Put the DLL beside that file, or the file in a regular package. If other code loads the"
        f" DLL first, pass --exclude {link.name}.",
        link.name,
    )


def _patch_at_markers(draft: Draft, additions: dict[str, dict[str, bool]]) -> None:
    folders: dict[str, bool] = defaultdict(bool)
    for each in additions.values():
        for folder, by_name in each.items():
            folders[folder] |= by_name
    sources = {place: draft.wheel.read(member) for place, member in draft.packages.sources.items()}
    marked = [place for place, source in sources.items() if init_patch.has_marker(source)]
    if not marked and not all(map(_OwnCode(draft).may_add, folders)):
        raise RefusedError(
            f"{draft.wheel.path.name} has no line '# delvewheel: patch' for --custom-patch.",
            "Add one to a Python file, or drop the option.",
        )
    for location in marked:
        _patch(draft, location, folders)


def _patch(draft: Draft, location: str, folders: dict[str, bool]) -> None:
    member = draft.packages.sources[location]
    if all(map(_BEFORE_PYTHON_3_8.fullmatch, draft.filename.abi_tags)):
        message = f"{member} must add a DLL folder, and Python before 3.8 has no call for that."
        draft.report("unreachable-library", "error", None, message, "Use delvewheel for it.")
        return
    relative = [posixpath.relpath(each, posixpath.dirname(location)) for each in sorted(folders)]
    patch = init_patch.patch_text(relative, extend_path=any(folders.values()))
    custom = draft.options.custom_patch
    insert = init_patch.patched_at_markers if custom else init_patch.patched_at_start
    try:
        draft.write(member, insert(draft.wheel.read(member), patch))
    except ValueError as error:
        message = f"The start of {member} cannot be read as Python: {error}."
        draft.report("unreadable-python", "error", None, message, "Correct that file.")
    else:
        draft.actions.append(Action("patch", member, f"adds the DLL folder {listed(relative)}"))
