"""Has each package add the folders in which Windows must look for its DLLs.

An entry is a binary that is opened by path, such as an extension module. A plain load is a
LoadLibrary call without search flags, which looks on PATH and ignores `os.add_dll_directory`.
"""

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

# The folders that each Python file is to add, and whether each must also be on PATH.
_Additions = dict[str, dict[str, bool]]


class _Need(NamedTuple):
    """A folder that Windows must search for a link when the entry is loaded."""

    entry: Node
    link: Link
    folder: str
    # A plain LoadLibrary call will look for it, so the folder must be on PATH too.
    by_name: bool = False


def homes(model: LoadModel) -> dict[Node, str]:
    """For each file, the folder in which to bundle the DLLs that it needs.

    A file that can load before any `__init__.py` has run finds only the DLLs beside it.
    """
    graph = model.graph
    owner = model.code.packages.owner
    unpackaged = [
        entry for entry in graph.entries if entry.binary.executable or not owner(entry.member)
    ]
    too_early = graph.closure(unpackaged)
    return {node: node.folder if node in too_early else model.libs_folder for node in graph.nodes}


def obstacles(model: LoadModel) -> Iterator[Objection]:
    """Reports the folders that are needed, and that no package is in a position to add."""
    for entry, link, folder, _ in _needs(model):
        if _packages_for(model, entry) or folder.lower() == entry.folder.lower():
            continue
        verdict = may_add(model, folder, entry)
        if verdict == "surely":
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
    """Patches Python files so that they add the folders that are needed."""
    additions: _Additions = defaultdict(lambda: defaultdict(bool))
    for need in _needs(model):
        for package in _packages_for(model, need.entry):
            if not _is_added_already(model, need, package):
                additions[package][need.folder] |= need.by_name
    if model.options.include and model.libs_folder in model.graph.opened_folders:
        for package in _opening_packages(model):
            additions[package][model.libs_folder] = True
    if model.options.custom_patch and additions:
        additions = _at_markers(model, additions)
    for member, folders in sorted(additions.items()):
        yield from _patch(model, member, folders)


def _is_added_already(model: LoadModel, need: _Need, package: str) -> bool:
    """Whether the wheel's own code surely adds the folder in time, and to PATH if need be."""
    packages = model.code.packages.enclosing(need.entry.member) or [package]
    earlier = added_before(model.code, need.entry, packages)
    matching = [added for added in earlier if added.folder == need.folder.lower()]
    if not any(not added.on_path for added in matching):
        return False
    if need.by_name and not any(added.on_path for added in matching):
        return False
    return any(_spells(model, enclosing, need.folder) for enclosing in packages)


def _spells(model: LoadModel, package: str, folder: str) -> bool:
    """Whether the package's source names the folder outright.

    The test is strict, since a needless patch does no harm and a missing one does.
    """
    way = posixpath.relpath(folder, posixpath.dirname(model.location_of(package)))
    source = model.code.read(package)
    return patching.is_patched(source) if way == "." else names_folder(source, way)


def _needs(model: LoadModel) -> Iterator[_Need]:
    """Each folder that Windows must search, for each link that each entry leads to."""
    for entry in model.graph.entries:
        # Each file that loads, and the file whose opening brings it in.
        loads = [(entry, entry)]
        loads += [(resolution.target, resolution.opened) for resolution in model.load(entry)]
        for node, opened in dict.fromkeys(loads):
            for link in model.graph.links_of(node):
                yield from _needs_of_link(model, entry, opened, link)


def _needs_of_link(model: LoadModel, entry: Node, opened: Node, link: Link) -> Iterator[_Need]:
    provider = link.provider
    is_delayed = link.needed.delayed
    is_plain = opens_plainly(model, entry)
    if is_plain and link.is_deferred and opened is entry:
        # The link's proxy will lie beside its importer.
        yield _Need(entry, link, link.importer.folder, by_name=True)
    if link.is_proxied or model.choices.is_users_to_reach(link):
        return
    if provider is None:
        if folder := model.choices.providing_folder(link):
            yield _Need(entry, link, f"{model.platform.site}/{folder}", by_name=is_delayed)
    elif provider.source and (is_plain or _is_loaded_by_name(link)):
        yield _Need(entry, link, provider.folder, by_name=True)
    elif not is_delayed and provider.folder.lower() != opened.folder.lower():
        yield _Need(entry, link, provider.folder)


def _is_loaded_by_name(link: Link) -> bool:
    """A linker's delay helper loads by name, and so does a GPU library that opens its own parts."""
    has_parts = bool(link.library and link.library.companion_globs and not link.importer.source)
    return link.needed.delayed or has_parts


def opens_plainly(model: LoadModel, entry: Node) -> bool:
    """Whether Python code may open the DLL so that Windows searches PATH, and not beside it."""
    if entry.is_module or entry.binary.executable:
        return False
    return any(_plain_openers(model))


def can_extend_path(model: LoadModel, entry: Node) -> bool:
    """Whether a package's `__init__.py` runs before any code that opens the DLL."""
    owner = model.code.packages.owner
    return all(owner(member) in _packages_for(model, entry) for member in _plain_openers(model))


def _plain_openers(model: LoadModel) -> Iterator[str]:
    """The Python files that may open a DLL with a plain LoadLibrary call."""
    for member, source in model.code.having((b"winmode", b"LoadLibrary")).items():
        if _PLAIN_LOAD.search(source):
            yield member


def _packages_for(model: LoadModel, entry: Node) -> list[str]:
    """The `__init__.py` files that can add a folder before the entry loads."""
    if entry.binary.executable:
        return []
    if owner := model.code.packages.owner(entry.member):
        return [owner]
    return [] if entry.is_module else _opening_packages(model)


def _opening_packages(model: LoadModel) -> list[str]:
    """The packages that may open a DLL which lies outside them all.

    They are those that have binaries of their own or, if none has, all of them.
    """
    owner = model.code.packages.owner
    owners = {owner(node.member) for node in model.graph.nodes if not node.source} - {None}
    if not owners:
        owners = {owner(member) for member in model.wheel.members if member.endswith(".py")}
    return sorted(filter(None, owners))


def _at_markers(model: LoadModel, additions: _Additions) -> _Additions:
    """For `--custom-patch`, gives all the additions to each file that has a marker."""
    folders: list[tuple[str, bool]] = []
    for of_package in additions.values():
        folders += of_package.items()
    # True sorts last, so a folder goes on PATH if any package needs it there.
    folders.sort()
    marked = [member for member, source in model.code.files() if patching.has_marker(source)]
    if not marked and not all(may_add(model, folder, None) for folder, _ in folders):
        raise RefusedError(
            f"{model.wheel.path.name} has no line '# delvewheel: patch' for --custom-patch.",
            "Add one to a Python file, or drop the option.",
        )
    return {member: dict(folders) for member in marked}


def _patch(model: LoadModel, member: str, folders: dict[str, bool]) -> Step:
    if all(map(_BEFORE_PYTHON_3_8.fullmatch, model.view.filename.abi_tags)):
        message = f"{member} must add a DLL folder, and Python before 3.8 has no call for that."
        yield Objection(UNREACHABLE_LIBRARY, None, message, "Use delvewheel for it.")
        return
    start = posixpath.dirname(model.location_of(member))
    relative = [posixpath.relpath(folder, start) for folder in sorted(folders)]
    is_recent = all(map(_FROM_PYTHON_3_10.match, model.view.filename.python_tags))
    patch = patching.patch_text(
        relative, extend_path=any(folders.values()), old_conda=not is_recent
    )
    insert = (
        patching.patched_at_markers if model.options.custom_patch else patching.patched_at_start
    )
    try:
        yield Write(member, insert(model.wheel.read(member), patch))
    except ValueError as error:
        message = f"The start of {member} cannot be read as Python: {error}."
        yield Objection(UNREADABLE_PYTHON, None, message, "Correct that file.")
    else:
        yield Action("patch", member, f"adds the DLL folder {listed(relative)}")
