"""The symbols that a lazy import must cover, with the best knowledge of each one's kind."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from wheelkit import pe
from wheelkit.binary import ImportedSymbol, SymbolId, SymbolKind
from wheelkit.formats import naming
from wheelkit.graph.model import Graph, Link, Node
from wheelkit.graph.symbols import Reference, attribute


@dataclass(frozen=True)
class LazyImport:
    link: Link
    symbols: tuple[ImportedSymbol, ...]
    doubts: tuple[ImportedSymbol, ...] = ()
    # The importer uses the library's symbols without linking it.
    borrowed: bool = False
    # The library itself, where it can be read.
    source: Node | None = None


def imports_of(
    graph: Graph, node: Node, links: Sequence[Link], reference: Reference
) -> list[LazyImport]:
    """What `node` takes from each of `links`."""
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
        if symbol.kind != "unproven":
            return symbol.kind
        is_declared = library is not None and library.is_known_function(symbol.id.name)
        return "function" if exported == "function" or is_declared else "unproven"

    return replace(
        lazy, symbols=tuple(replace(s, kind=kind(s)) for s in lazy.symbols), source=source
    )
