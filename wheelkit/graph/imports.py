"""The symbols that a lazy import must cover, with the best knowledge of each one's kind."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from wheelkit.core.binary import ImportedSymbol, SymbolKind
from wheelkit.formats import pe
from wheelkit.formats.toolkits import naming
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

    imports = [settled(LazyImport(link, link.needed.symbols), reference) for link in links]
    # Reading the code is slow, and rarely needed for a library in the catalog.
    in_doubt = {
        each.link.needed.name.lower()
        for each in imports
        if any(symbol.kind == "unproven" for symbol in each.symbols)
    }
    with naming(node.member):
        called = pe.called_imports(node.file, in_doubt) if in_doubt else set()

    def proven(link: Link, symbol: ImportedSymbol) -> ImportedSymbol:
        is_called = (link.needed.name.lower(), symbol.id) in called
        return (
            replace(symbol, kind="function") if is_called and symbol.kind == "unproven" else symbol
        )

    return [replace(e, symbols=tuple(proven(e.link, s) for s in e.symbols)) for e in imports]


def settled(lazy: LazyImport, reference: Reference) -> LazyImport:
    """The library's own word on a symbol outranks what the importer suggests."""
    library, source = lazy.link.library, lazy.link.provider or reference(lazy.link)

    def kind(symbol: ImportedSymbol) -> SymbolKind:
        exported = source and source.exports.get(symbol.id.unversioned)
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
