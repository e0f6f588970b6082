"""Has each package add the folders in which Windows must look for its DLLs."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from wheelkit.analysis import Link, LoadModel, Node, Objection, Step, Write
from wheelkit.core.errors import RefusedError
from wheelkit.core.results import Action
from wheelkit.core.wording import listed
from wheelkit.platforms.windows.added_folders import added_before, may_add
from wheelkit.pysource import patching
from wheelkit.pysource.facts import names_folder
from wheelkit.rules import UNREACHABLE_LIBRARY, UNREADABLE_PYTHON

_BEFORE_PYTHON_3_8 = re.compile(r"cp(2\d|3[0-7])[dmu]*")


_PLAIN_LOAD = re.compile(rb"winmode|LoadLibrary(Ex)?[AW]\b|win32api\.LoadLibrary")
_FROM_PYTHON_3_10 = re.compile(r"[cp][py]3\d\d")


class _Need(NamedTuple):
    entry: Node
    link: Link
    folder: str
    # A plain LoadLibrary call will look for it, so the folder must be on PATH too.
    by_name: bool = False


def homes(model: LoadModel) -> dict[Node, str]:
    """What can load with no `__init__.py` having run finds only the DLLs beside it."""
    graph, owner = model.graph, model.code.packages.owner
    alone = graph.closure(e for e in graph.entries if e.binary.executable or not owner(e.member))
    return {node: node.folder if node in alone else model.libs_folder for node in graph.nodes}


def obstacles(model: LoadModel) -> Iterator[Objection]:
    for entry, link, folder, _ in _needs(model):
        if _packages_for(model, entry) or folder.lower() == entry.folder.lower():
            continue
        if (verdict := may_add(model, folder, entry)) == "surely":
            continue
        # Whoever starts a program sets its PATH, and users import torch before its extensions.
        is_fatal = entry.is_module and link.provider is not None and not verdict
        yield Objection(
            UNREACHABLE_LIBRARY,
            link.importer,
            f"Windows will not look for {link.name} in"
            f" {posixpath.relpath(folder, model.platform.site)} when it loads {entry.member}, and"
            " no __init__.py runs before that to add the folder.",
            "Put the DLL beside that file, or the file in a regular package. If other code loads"
            f" the DLL first, pass --exclude {link.name}.",
            link.name,
            "error" if is_fatal else "warning",
        )


def reach(model: LoadModel) -> Step:
    # By package and folder: whether the folder must also be on PATH.
    additions: dict[str, dict[str, bool]] = defaultdict(lambda: defaultdict(bool))
    for entry, _, folder, by_name in _needs(model):
        for package in _packages_for(model, entry):
            packages = model.code.packages.enclosing(entry.member) or [package]
            own = added_before(model.code, entry, packages)
            is_added = {False, by_name} <= {a.on_path for a in own if a.folder == folder.lower()}
            if not (is_added and any(_spells(model, each, folder) for each in packages)):
                additions[package][folder] |= by_name
    if model.options.include and model.libs_folder in model.graph.opened_folders:
        for package in _openers(model):
            additions[package][model.libs_folder] = True
    if model.options.custom_patch and additions:
        additions = _at_markers(model, additions)
    for member, folders in sorted(additions.items()):
        yield from _patch(model, member, folders)


def _spells(model: LoadModel, package: str, folder: str) -> bool:
    """Strict, since a needless patch does no harm and a missing one does."""
    way = posixpath.relpath(folder, posixpath.dirname(model.location_of(package)))
    source = model.code.read(package)
    return patching.is_patched(source) if way == "." else names_folder(source, way)


def _needs(model: LoadModel) -> Iterator[_Need]:
    for entry in model.graph.entries:
        loads = {(each.target, each.opened): None for each in model.load(entry)}
        for node, opened in {(entry, entry): None} | loads:
            for link in model.graph.links_of(node):
                yield from _need(model, entry, opened, link)


def _need(model: LoadModel, entry: Node, opened: Node, link: Link) -> Iterator[_Need]:
    provider, delayed = link.provider, link.needed.delayed
    is_plain = opens_plainly(model, entry)
    if is_plain and link.is_deferred and opened is entry:
        yield _Need(entry, link, link.importer.folder, by_name=True)  # where its proxy will lie
    if link.is_proxied or model.choices.is_users_to_reach(link):
        return
    if provider is None:
        if folder := model.choices.providing_folder(link):
            yield _Need(entry, link, f"{model.platform.site}/{folder}", delayed)
        return
    # A linker's delay helper loads by name, and so does a GPU library with no hook for its parts.
    has_parts = bool(link.library and link.library.companion_globs and not link.importer.source)
    if provider.source and (delayed or has_parts or is_plain):
        yield _Need(entry, link, provider.folder, by_name=True)
    elif not delayed and provider.folder.lower() != opened.folder.lower():
        yield _Need(entry, link, provider.folder)


def opens_plainly(model: LoadModel, entry: Node) -> bool:
    """Whether Python code may open the DLL so that Windows searches PATH, and not beside it."""
    if entry.is_module or entry.binary.executable:
        return False
    return any(
        _PLAIN_LOAD.search(text)
        for text in model.code.having((b"winmode", b"LoadLibrary")).values()
    )


def can_extend_path(model: LoadModel, entry: Node) -> bool:
    """Whether a package's `__init__.py` runs before any code that opens the DLL."""
    openers = (
        m
        for m, text in model.code.having((b"winmode", b"LoadLibrary")).items()
        if _PLAIN_LOAD.search(text)
    )
    return all(
        model.code.packages.owner(member) in _packages_for(model, entry) for member in openers
    )


def _packages_for(model: LoadModel, entry: Node) -> list[str]:
    if entry.binary.executable:
        return []
    if owner := model.code.packages.owner(entry.member):
        return [owner]
    return [] if entry.is_module else _openers(model)


def _openers(model: LoadModel) -> list[str]:
    """The packages that may open a DLL which lies outside them all."""
    owner = model.code.packages.owner
    owners = {owner(node.member) for node in model.graph.nodes if not node.source} - {None}
    sources = (member for member in model.wheel.members if member.endswith(".py"))
    return sorted(filter(None, owners or set(map(owner, sources))))


def _at_markers(
    model: LoadModel, additions: dict[str, dict[str, bool]]
) -> dict[str, dict[str, bool]]:
    needs = sorted(need for folders in additions.values() for need in folders.items())
    marked = [member for member, source in model.code.files() if patching.has_marker(source)]
    if not marked and not all(may_add(model, folder, None) for folder, _ in needs):
        raise RefusedError(
            f"{model.wheel.path.name} has no line '# delvewheel: patch' for --custom-patch.",
            "Add one to a Python file, or drop the option.",
        )
    return {member: dict(needs) for member in marked}


def _patch(model: LoadModel, member: str, folders: dict[str, bool]) -> Step:
    if all(map(_BEFORE_PYTHON_3_8.fullmatch, model.view.filename.abi_tags)):
        message = f"{member} must add a DLL folder, and Python before 3.8 has no call for that."
        yield Objection(UNREACHABLE_LIBRARY, None, message, "Use delvewheel for it.")
        return
    start, is_custom = posixpath.dirname(model.location_of(member)), model.options.custom_patch
    relative = [posixpath.relpath(folder, start) for folder in sorted(folders)]
    is_recent = all(map(_FROM_PYTHON_3_10.match, model.view.filename.python_tags))
    patch = patching.patch_text(
        relative, extend_path=any(folders.values()), old_conda=not is_recent
    )
    insert = patching.patched_at_markers if is_custom else patching.patched_at_start
    try:
        yield Write(member, insert(model.wheel.read(member), patch))
    except ValueError as error:
        message = f"The start of {member} cannot be read as Python: {error}."
        yield Objection(UNREADABLE_PYTHON, None, message, "Correct that file.")
    else:
        yield Action("patch", member, f"adds the DLL folder {listed(relative)}")
