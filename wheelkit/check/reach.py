"""Libraries that are in the wheel, but that the loader will not find or may confuse."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterator

from wheelkit.catalog.system import is_system_library
from wheelkit.check.subject import Subject
from wheelkit.core.binary import SEARCH_ADDED_FOLDERS, SEARCH_OWN_FOLDER, library_key
from wheelkit.core.results import Finding
from wheelkit.core.wording import listed
from wheelkit.graph.model import Link, Node, closure, is_eager
from wheelkit.graph.resolve import search_folders
from wheelkit.rules.loading import (
    DELAY_IMPORT_SEARCH,
    DEPENDENT_LOAD_FLAGS,
    DUPLICATE_LIBRARY,
    MISSING_LIBRARY,
)


def findings(subject: Subject) -> Iterator[Finding]:
    for link in subject.graph.links:
        if link.proxy:
            yield from _hidden_by_flags(subject, link, link.proxy)
        elif link.provider and link.needed.delayed:
            yield from _delayed(subject, link, link.provider)
        elif link.provider:
            yield from _hidden_by_flags(subject, link, link.provider)
            if not (_is_found(subject, link) or subject.is_provided_otherwise(link)):
                yield from _out_of_reach(subject, link, link.provider)
    yield from _duplicates(subject)


def _is_found(subject: Subject, link: Link) -> bool:
    """The graph takes it on trust that one of several copies is found. Here it must be shown."""
    if not (link.ambiguous and link.provider):
        return link.found
    folders = {copy.folder for copy in subject.copies(link.provider)}
    starts = subject.entry_points.get(link.importer) or subject.graph.path_to(link.importer)[:1]
    return link.importer.binary.format == "elf" and all(
        any(
            (node.binary.run_path_inherited and not folders.isdisjoint(search_folders(node)))
            or any(to.name == link.name and _loads_unaided(to) for to in node.links)
            for node in closure([start], is_eager)
        )
        for start in starts
    )


def _delayed(subject: Subject, link: Link, provider: Node) -> Iterator[Finding]:
    if provider not in subject.entry_points or subject.entry_points[provider] == [provider]:
        yield subject.finding(
            DELAY_IMPORT_SEARCH,
            link.importer,
            f"{link.importer.member} delay-loads {link.name} by name alone,"
            f" so Windows will not look for it at {provider.member}.",
            "Run `wheelkit repair`, or load it by its full path before the first call.",
            link.name,
        )


def _hidden_by_flags(subject: Subject, link: Link, target: Node) -> Iterator[Finding]:
    node = link.importer
    flags, searches = node.binary.dependent_load_flags, SEARCH_ADDED_FOLDERS
    if not flags or is_system_library(target.name, "windows"):
        return
    if target.folder == node.folder:
        added = flags & SEARCH_ADDED_FOLDERS and subject.code.adds_dll_folder(node.folder)
        searches = SEARCH_OWN_FOLDER | (SEARCH_ADDED_FOLDERS if added else 0)
    if flags & searches:
        return
    cause = f"{node.member} has DependentLoadFlags {flags:#x}, which hide {target.member} from it"
    fix = "Link without /DEPENDENTLOADFLAG, or run `wheelkit repair` to clear it."
    imported_plainly = any(
        other.provider is target and is_eager(other)
        for other in subject.graph.links
        if not other.importer.binary.dependent_load_flags
    )
    if imported_plainly or subject.code.opens(target.name):
        message = f"{cause}. It works only if that is loaded already."
        yield subject.finding(
            DEPENDENT_LOAD_FLAGS, node, message, fix, target.name, severity="warning"
        )
    else:
        yield subject.load_failure(DEPENDENT_LOAD_FLAGS, node, cause, fix, target.name)


def _out_of_reach(subject: Subject, link: Link, provider: Node) -> Iterator[Finding]:
    node, code = link.importer, subject.code
    on_windows = node.binary.format == "pe"
    # The host of a plugin has loaded its own libraries by then.
    is_plugin = node not in subject.entry_points and not node.binary.executable
    copies = subject.copies(provider)
    if (is_plugin and any(copy in subject.entry_points for copy in copies)) or (
        on_windows and _on_dll_search_path(subject, node, {copy.folder for copy in copies})
    ):
        return
    cause = f"{node.member} needs {link.name}, but the loader will not look at {provider.member}"
    fix = "Run `wheelkit repair` to make it reachable."
    if not on_windows and provider.name == link.name:
        entry = posixpath.relpath(provider.folder, node.folder)
        cause += f" without $ORIGIN{'' if entry == '.' else '/' + entry} in the run path"

    if loader := code.opens(link.name):
        doubt = f"{loader} may load it first."
    elif supplier := subject.suppliers.of(link):
        doubt = f"The requirement {supplier} may load its own copy first."
    elif on_windows and code.adds_dll_folders():
        doubt = "The package's Python code may add its folder to the search."
    elif helper := next(filter(None, (_loaded_earlier_by(subject, node, c) for c in copies)), None):
        doubt = f"It works only if {helper.member} is imported first."
    elif any(_is_opened_with_its_folder(subject, copy) for copy in copies):
        doubt = "The package's Python code may load it first."
    else:
        yield subject.load_failure(MISSING_LIBRARY, node, cause, fix, link.name)
        return
    message = f"{cause}. {doubt}"
    yield subject.finding(MISSING_LIBRARY, node, message, fix, link.name, severity="warning")


def _on_dll_search_path(subject: Subject, node: Node, folders: set[str]) -> bool:
    # Windows searches the folder of the file that Python opened, for indirect imports too.
    starts = subject.entry_points.get(node)
    if starts and all(start.folder in folders for start in starts):
        return True
    return not node.binary.executable and any(map(subject.code.adds_dll_folder, folders))


def _is_opened_with_its_folder(subject: Subject, provider: Node) -> bool:
    """Code may open every file of a folder, or one file that needs this one."""
    openers = [node for node in subject.graph.roots if not node.is_module]
    return subject.code.opens_files_in(provider.folder) or any(
        provider in closure([node], _loads_unaided) and subject.code.opens(node.name)
        for node in openers
    )


def _loads_unaided(link: Link) -> bool:
    return link.found and not link.ambiguous and is_eager(link)


def _loaded_earlier_by(subject: Subject, node: Node, provider: Node) -> Node | None:
    """A module that the package imports too, and that does find the library."""
    loaders = [
        module
        for module in subject.entry_points.get(provider, [])
        if module.is_module and provider in closure([module], _loads_unaided)
    ]
    # Windows has no run path, so subpackages commonly count on a module of a parent package.
    above = [module for module in loaders if node.folder.startswith(module.folder + "/")]
    if above and node.binary.format == "pe" and above[0].folder != subject.graph.platform.site:
        return above[0]
    helper = None
    for start in subject.entry_points.get(node, []) if loaders else []:
        earlier = subject.code.may_precede(start.member)
        helper = next(
            (m for m in loaders if m is start or subject.code.module_name(m.member) in earlier),
            None,
        )
        if helper is None:
            break
    return helper


def _duplicates(subject: Subject) -> Iterator[Finding]:
    format, members = subject.graph.platform.format, subject.wheel.members
    linked = {library_key(link.name, format) for link in subject.graph.links if link.provider}
    by_name: dict[str, dict[tuple[int, int], Node]] = defaultdict(dict)
    for node in subject.graph.nodes:
        name, member = library_key(node.binary.soname or node.name, format), members[node.member]
        if name in linked:
            by_name[name].setdefault((member.size, member.crc), node)
    for name, by_content in by_name.items():
        if len(copies := list(by_content.values())) > 1:
            yield subject.finding(
                DUPLICATE_LIBRARY,
                copies[-1],
                f"{listed(node.member for node in copies)} differ, but are all called {name}."
                " The first one loaded serves every importer.",
                "Ship one copy, or give each a name of its own.",
            )
