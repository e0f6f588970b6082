"""Bundles libraries that nothing links: those of `--include`, and GPU libraries' companions."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase

from wheelkit.catalog.system import is_foundation
from wheelkit.core.binary import NeededLibrary, library_key
from wheelkit.core.errors import UsageError
from wheelkit.core.wording import listed, nearest
from wheelkit.graph.choices import Precision
from wheelkit.graph.host import HostLibrary, HostSearch
from wheelkit.graph.model import Link, Node
from wheelkit.repair import unbundled
from wheelkit.repair.copies import Copies
from wheelkit.repair.draft import Draft
from wheelkit.repair.sources import Sources


def add_included(
    draft: Draft, sources: Sources, copies: Copies, homes: Callable[[], list[str]]
) -> None:
    for pattern in draft.options.include:
        if draft.choices.is_for_another_platform(pattern):
            continue
        if pattern.lower() in draft.catalog.groups:
            raise UsageError(
                f"--include {pattern} names a whole group.",
                f"Name the libraries, or pass --vendor {pattern} for those that are linked.",
            )
        library = draft.catalog.named(pattern)
        entry = library or draft.catalog.match(pattern, draft.platform.format)
        if entry and entry.driver:
            unbundled.report_driver(draft, pattern, None)
            continue
        globs = library.files if library else (pattern,)
        modules = (copies.importer(node) for node in draft.graph.roots)
        folders = [f for each in (*modules, None) for f in sources.folders(pattern, entry, each)]
        searches = (sources.host.search_glob(glob, folders) for glob in globs)
        search = next(filter(_has_found, searches), None)
        if search is None and not any(_is_in_wheel(draft, glob) for glob in globs):
            _report_unmatched(draft, sources, pattern, sources.host.search_glob(globs[0], folders))
        for copy in search.found if search else ():
            if copies.is_driver(copy):
                unbundled.report_driver(draft, copy.path.name, None)
            elif is_foundation(copy.path.name, draft.platform.system):
                unbundled.report_foundation(draft, copy.path.name, None)
            elif not _is_in_wheel(draft, copy.path.name):
                for home in homes():
                    copies.add(copy, home, None, opened_by_name=True)


def add_companions(draft: Draft, sources: Sources, copies: Copies, node: Node) -> None:
    """Its own parts must lie beside it; other libraries may be anywhere."""
    library, format = copies.library(node), draft.platform.format
    if library is None or not library.companion_globs:
        return
    importer = copies.importer(node)
    for glob in library.companions(node.name, format, sources.cuda_major(node.name, library)):
        other = draft.catalog.match(glob, format)
        folders = [draft.bundled[node].path.parent]
        if other and other is not library:
            folders += sources.folders(glob, other, importer)
        for copy in sources.host.search_glob(glob, folders).found:
            if not (copies.is_driver(copy) or _is_unwanted(draft, node, copy)):
                copies.add(copy, node.folder, node, opened_by_name=True)


def _has_found(search: HostSearch) -> bool:
    return bool(search.found)


def _is_in_wheel(draft: Draft, glob: str) -> bool:
    format = draft.platform.format
    names: Iterable[str] = (library_key(node.name, format) for node in draft.graph.nodes)
    return any(fnmatchcase(name, library_key(glob, format)) for name in names)


def _is_unwanted(draft: Draft, opener: Node, copy: HostLibrary) -> bool:
    name = copy.path.name
    library = draft.catalog.match(name, copy.binary.format)
    choice = draft.choices.placement(Link(opener, NeededLibrary(name), name, library, "external"))
    is_chosen = choice is not None and choice.precision > Precision.EARLIER_REPAIR
    return _is_in_wheel(draft, name) or bool(is_chosen and choice and choice.option != "vendor")


def _report_unmatched(draft: Draft, sources: Sources, pattern: str, search: HostSearch) -> None:
    close = nearest(pattern, sources.host.names_in(search.folders), 0.75)
    draft.report(
        "missing-library",
        "error",
        None,
        f"--include {pattern} matches nothing in the wheel or in {unbundled.places(search)}",
        (f"The nearest names are {listed(close)}. " if close else "")
        + "Pass its folder to --add-path.",
    )
