"""Decides which imports become lazy."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from wheelkit.core.binary import ImportedSymbol, NeededLibrary
from wheelkit.core.wording import listed
from wheelkit.graph.blockers import Blocker, blockers
from wheelkit.graph.choices import Choice, Precision
from wheelkit.graph.imports import LazyImport, imports_of, settled
from wheelkit.graph.model import Link, Node, closure
from wheelkit.graph.symbols import Reference, attribute, defines, is_python_api
from wheelkit.repair.draft import Draft


def choose_lazy(draft: Draft, reference: Reference) -> list[LazyImport]:
    chosen = []
    in_plugins: dict[Node, dict[Link, Choice]] = {}
    for node in draft.graph.nodes:
        wanted = _wanted(draft, node)
        if wanted and node not in draft.graph.reached and not draft.options.lazy_plugins:
            in_plugins[node] = wanted
        elif wanted:
            for lazy in imports_of(draft.graph, node, list(wanted), reference):
                if found := list(blockers(draft.graph, lazy)):
                    _report_blocked(draft, lazy.link, found)
                else:
                    chosen.append(lazy)
    _report_plugins(draft, in_plugins)
    return _with_borrowers(draft, chosen, reference)


def _wanted(draft: Draft, node: Node) -> dict[Link, Choice]:
    wanted: dict[Link, Choice] = {}
    for link in node.links:
        choice = draft.choices.loading(link)
        if choice is None:
            continue
        if link.proxy:
            _check_already_lazy(draft, link, choice)
        elif choice.option == "lazy" and (choice.is_named or not draft.choices.vendor_of(link)):
            wanted[link] = choice
    return wanted


def _report_plugins(draft: Draft, in_plugins: dict[Node, dict[Link, Choice]]) -> None:
    elsewhere = {
        link.name for link in draft.graph.links if link.importer not in in_plugins or link.proxy
    }
    for node, wanted in in_plugins.items():
        named = {link.name for link, choice in wanted.items() if choice.is_named}
        # A request that would change nothing at all is refused.
        refused = bool(named - elsewhere)
        draft.report(
            "cannot-be-lazy" if refused else "plugin-left-eager",
            "error" if refused else "warning" if named else "note",
            node,
            f"No extension module imports {node.member}, so its imports of"
            f" {listed(link.name for link in wanted)} are left as they are.",
            "If it should load without them, pass --lazy-plugins.",
        )


def _check_already_lazy(draft: Draft, link: Link, choice: Choice) -> None:
    if choice.option == "eager" and choice.precision > Precision.EARLIER_REPAIR:
        draft.report(
            "already-lazy",
            "error" if choice.is_named else "warning",
            link.importer,
            f"An earlier repair made {link.name} lazy for {link.importer.member},"
            f" so --eager {choice.pattern} cannot apply.",
            "Repair the wheel as it was built.",
            link.name,
        )


def _report_blocked(draft: Draft, link: Link, found: list[Blocker]) -> None:
    choice = draft.choices.loading(link)
    refused = choice is not None and choice.is_named
    draft.report(
        "cannot-be-lazy" if refused else "stays-eager",
        "error" if refused else "warning",
        link.importer,
        f"{link.importer.member} cannot load {link.name} lazily: "
        + "; ".join(blocker.cause for blocker in found)
        + ".",
        found[0].fix,
        link.name,
    )


def _with_borrowers(
    draft: Draft, chosen: list[LazyImport], reference: Reference
) -> list[LazyImport]:
    """A file that uses a library without linking it loses it when another's link turns lazy.

    Such a file gets a lazy import of its own. If it cannot, the library stays eager for all.
    """
    by_library: dict[str, list[LazyImport]] = defaultdict(list)
    for lazy in chosen:
        by_library[lazy.link.name].append(lazy)
    result = []
    for imports in by_library.values():
        borrowers = list(_borrowers(draft, imports[0].link, reference))
        blocked = [(each, list(blockers(draft.graph, each))) for each in borrowers]
        for borrower, found in blocked:
            if found:
                unlinked = Blocker("it uses the library without linking it", found[0].fix)
                _report_blocked(draft, borrower.link, [unlinked, *found])
        if not any(found for _, found in blocked):
            result += imports + borrowers
    return result


def _borrowers(draft: Draft, link: Link, reference: Reference) -> Iterator[LazyImport]:
    source = link.provider or reference(link)
    own = closure([source]) if source else {}

    def provided(symbols: Iterable[ImportedSymbol]) -> tuple[ImportedSymbol, ...]:
        loose = (s for s in symbols if s.untyped and not s.weak and not is_python_api(s))
        if source:
            return tuple(symbol for symbol in loose if defines(source, symbol))
        return tuple(s for s in loose if link.library and link.library.owns(s.id.name))

    for node in draft.graph.nodes:
        if node in own or not provided(node.binary.unattributed):
            continue
        found = attribute(node, draft.graph.nodes, reference)
        # It may also reach them through a library that it does link.
        through = [s for to in node.links if to.name != link.name for s in found.by_link[to]]
        others = [other for other in draft.graph.nodes if other not in own]
        symbols = tuple(
            symbol
            for symbol in provided([*found.borrowed, *(through if link.provider else ())])
            if not any(defines(other, symbol) for other in others)
        )
        if symbols:
            unlinked = replace(link, importer=node, needed=NeededLibrary(link.name))
            yield settled(LazyImport(unlinked, symbols, borrowed=True), reference)
