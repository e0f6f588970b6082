"""The symbols that a lazy import must cover, and the reasons why one cannot be lazy."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from wheelkit import pe
from wheelkit.binary import ImportedSymbol, SymbolId, SymbolKind
from wheelkit.formats import naming
from wheelkit.graph.model import Graph, Link, Node, closure
from wheelkit.graph.symbols import Reference, attribute, defines, is_python_api
from wheelkit.proxy.hook import has_hook
from wheelkit.wording import listed

# What the hook and Python themselves run on.
_FOUNDATION = re.compile(
    r"ld-.*|libc\..*|lib(dl|pthread)\.so.*|libpython.*|kernel32\.dll|ntdll\.dll|python\d.*\.dll",
    re.I,
)
_REGISTRATION = re.compile(r"__(cuda|hip)(Unr|R)egister")
_SYMBOL_PROBLEMS = {
    "data": ("the variable", "a read makes no call that could load the library"),
    "tls": ("the thread-local variable", "a read makes no call that could load the library"),
    "unproven": ("the symbol", "wheelkit cannot tell function from variable there"),
    "vector-call": (
        "the vector-call function",
        "the hook does not save the registers of such calls",
    ),
    "weak": ("the weak symbol", "a test for absence would always find the proxy"),
}


@dataclass(frozen=True)
class Blocker:
    # Continues "… cannot load lazily: ".
    cause: str
    fix: str


@dataclass(frozen=True)
class LazyImport:
    link: Link
    symbols: tuple[ImportedSymbol, ...]
    doubts: tuple[ImportedSymbol, ...] = ()
    # The importer uses the library's symbols without linking it.
    borrowed: bool = False


def imports_of(
    graph: Graph, node: Node, links: Sequence[Link], reference: Reference
) -> list[LazyImport]:
    """What `node` takes from each of `links`, with the best knowledge of each symbol's kind."""
    if node.binary.format == "elf":
        found = attribute(node, graph.nodes, reference)
        imports = [
            LazyImport(link, tuple(found.by_link[link]), tuple(found.doubts[link]))
            for link in links
        ]
        return [settled(each, reference) for each in imports]

    with naming(node.member):
        called = pe.called_imports(node.file, {link.needed.name.lower() for link in links})

    def proven(link: Link, symbol: ImportedSymbol) -> ImportedSymbol:
        is_called = (link.needed.name.lower(), symbol.id) in called
        return replace(symbol, kind="function") if is_called else symbol

    imports = [LazyImport(to, tuple(proven(to, s) for s in to.needed.symbols)) for to in links]
    return [settled(each, reference) for each in imports]


def settled(lazy: LazyImport, reference: Reference) -> LazyImport:
    """The library's own word on a symbol outranks what the importer suggests."""
    library, source = lazy.link.library, lazy.link.provider or reference(lazy.link)

    def kind(symbol: ImportedSymbol) -> SymbolKind:
        exported = source and source.exports.get(SymbolId(symbol.id.name, "", symbol.id.ordinal))
        if exported in ("data", "tls"):
            return "tls" if exported == "tls" else "data"
        if library and library.is_variable(symbol.id.name):
            return "data"
        # A name that merely fits the catalog's patterns is no proof: it may be a new variable.
        return "function" if (symbol.kind, exported) == ("unproven", "function") else symbol.kind

    return replace(lazy, symbols=tuple(replace(s, kind=kind(s)) for s in lazy.symbols))


def blockers(graph: Graph, lazy: LazyImport) -> Iterator[Blocker]:
    link, platform = lazy.link, graph.platform
    importer = link.importer
    leave = f"Pass --eager {link.library.name if link.library else link.name} to accept that."
    if not has_hook(platform.system, platform.arch) or importer.binary.hybrid:
        arch = "hybrid ARM64 code" if importer.binary.hybrid else platform.arch
        yield Blocker(f"wheelkit has no hook for {arch} on {platform.name.title()}", leave)
        return
    if _FOUNDATION.fullmatch(link.name):
        yield Blocker("Python and the hook need it to run", "Narrow the --lazy pattern.")
        return
    if platform.format == "elf" and not platform.in_site(importer.location):
        yield Blocker("it is installed outside site-packages, where no proxy is in reach", leave)
    if "/" in link.name:
        yield Blocker("it is linked by path, not by name", "Give the library a soname and relink.")

    for problem, (noun, reason) in _SYMBOL_PROBLEMS.items():
        names = [s.id for s in lazy.symbols if problem == ("weak" if s.weak else s.kind)]
        if names:
            plural = "s" if len(names) > 1 else ""
            fix = (
                "Reach them through a function or dlsym, or move that code to a module of its own."
            )
            if problem == "unproven" and not link.provider:
                fix = "If they are functions, pass the library's folder to --add-path."
            cause = f"it imports {noun}{plural} {listed(names, 20)}, and {reason}"
            yield Blocker(cause, f"{fix} {leave}")
    if unknown := [s.id for s in lazy.symbols if _is_unknown_registration(link, s.id.name)]:
        yield Blocker(f"wheelkit cannot replay the load-time call {listed(unknown)}", leave)
    if lazy.doubts:
        yield Blocker(
            f"nothing shows which library provides {listed(s.id for s in lazy.doubts)}",
            "Pass the libraries' folder to --add-path, or list their `symbols` in the config.",
        )
    if link.provider:
        yield from _shipped_library_blockers(lazy, link.provider, leave)


def _is_unknown_registration(link: Link, name: str) -> bool:
    """A newer compiler's call would end the process during import if the runtime were missing."""
    library = link.library
    is_known = library is not None and (library.registration(name) or library.failure(name))
    return link.is_gpu and bool(_REGISTRATION.match(name)) and not is_known


def _shipped_library_blockers(lazy: LazyImport, provider: Node, leave: str) -> Iterator[Blocker]:
    if not lazy.symbols and not lazy.link.is_gpu:
        yield Blocker("it calls none of its functions, so the library would never load", leave)
    # Loaded on its own, a library no longer sees the symbols of the file that links it.
    own = closure([provider])
    others = [node for node in closure([lazy.link.importer]) if node not in own]
    taken = [
        symbol.id
        for node in own
        for symbol in node.binary.unattributed
        if symbol.untyped and not symbol.weak and not is_python_api(symbol)
        if any(defines(other, symbol) for other in others)
        and not any(defines(each, symbol) for each in own)
    ]
    if taken:
        yield Blocker(f"the library takes {listed(taken)} from the file that links it", leave)
