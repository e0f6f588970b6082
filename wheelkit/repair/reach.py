"""Makes the loader find each library that stays eager."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from wheelkit.core.binary import library_key
from wheelkit.core.results import Action
from wheelkit.graph.model import Link, Node
from wheelkit.graph.platform import UNKNOWN_PYTHON
from wheelkit.repair.dll_folders import add_dll_folders
from wheelkit.repair.draft import Draft

_OPENERS = frozenset({"dlopen", "dlmopen"})


def make_reachable(draft: Draft, lazy: Collection[Link]) -> None:
    format = draft.platform.format
    for link in _eager_links(draft, lazy):
        if link.provider and not link.found:
            names = (link.provider.name, link.needed.name)
            if len({library_key(name, format) for name in names}) > 1:
                draft.file(link.importer).rename_needed[link.needed.name] = link.provider.name
    if format == "pe":
        add_dll_folders(draft, lazy)
    else:
        _add_run_paths(draft, lazy)


def _eager_links(draft: Draft, lazy: Collection[Link]) -> Iterator[Link]:
    for link in draft.graph.links:
        if link not in lazy and not link.proxy and not draft.is_users_to_reach(link):
            yield link


def _add_run_paths(draft: Draft, lazy: Collection[Link]) -> None:
    for link in _eager_links(draft, lazy):
        if link.provider and not link.found:
            _reach(draft, link, link.provider.folder)
        elif not link.provider and (folder := draft.choices.providing_folder(link)):
            _reach(draft, link, f"{draft.platform.site}/{folder}")
    # dlopen searches the run path of the file that calls it.
    callers = draft.graph.nodes if draft.options.include else draft.bundled
    for folder in sorted({node.folder for node in draft.opened_by_name}):
        for node in filter(_opens_libraries, callers):
            if draft.platform.in_site(node.location) == draft.platform.in_site(folder):
                draft.file(node).reach(folder)


def _reach(draft: Draft, link: Link, folder: str) -> None:
    platform, importer = draft.platform, link.importer
    enters_site = platform.in_site(folder) and not platform.in_site(importer.location)
    if enters_site and platform.python == UNKNOWN_PYTHON:
        draft.report(
            "unreachable-library",
            "error",
            importer,
            f"{importer.member} is installed outside site-packages and needs {link.name} from"
            " inside it. The path between them holds the Python version, and this wheel serves"
            " several.",
            f"Install both in the package or both outside it, or pass --exclude {link.name}.",
            link.name,
        )
    elif ":" in folder:
        message = f"A run path cannot lead to {folder}, as ':' separates its entries."
        draft.report("unreachable-library", "error", importer, message, "Rename it.", link.name)
    elif (entry := draft.file(importer).reach(folder)) and not (
        importer in draft.bundled or link.provider in draft.bundled
    ):
        draft.actions.append(Action("run-path", importer.member, f"{entry}, for {link.name}"))


def _opens_libraries(node: Node) -> bool:
    binary = node.binary
    versioned = (symbol for needed in binary.needed for symbol in needed.symbols)
    return any(symbol.id.name in _OPENERS for symbol in (*binary.unattributed, *versioned))
