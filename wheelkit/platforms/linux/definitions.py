"""Whether files define a symbol that one of the wheel's binaries imports.

All the exports of a large C++ library take tens of megabytes. The rest of the wheel imports few of
them, so only those are kept.
"""

from collections.abc import Iterable
from weakref import WeakKeyDictionary

from wheelkit.analysis import Graph, Node
from wheelkit.core.binary import ImportedSymbol, SymbolId
from wheelkit.formats import naming
from wheelkit.formats.elf.definitions import defined_among


class _Definitions:
    """For each file, those of its exports that the graph's files import without a version."""

    def __init__(self, graph: Graph) -> None:
        self.imported: set[str] = set()
        for node in graph.nodes:
            self.imported.update(symbol.id.name for symbol in node.binary.unattributed)
        self._by_node: dict[Node, frozenset[str]] = {}

    def of(self, node: Node) -> frozenset[str]:
        if node not in self._by_node:
            with naming(node.member):
                self._by_node[node] = defined_among(node.file, self.imported)
        return self._by_node[node]


_BY_GRAPH: WeakKeyDictionary[Graph, _Definitions] = WeakKeyDictionary()


def defines(graph: Graph, nodes: Iterable[Node], symbol: ImportedSymbol) -> bool:
    """Gives the same answer as `graph.defines`, with far less memory."""
    return any(exports(graph, node, symbol.id.name) for node in nodes)


def exports(graph: Graph, node: Node, name: str) -> bool:
    """Whether the file exports a symbol of this name, at any version."""
    definitions = _definitions_in(graph)
    if name in definitions.imported:
        return name in definitions.of(node)
    return SymbolId(name) in graph.exports(node)


def used_exports(graph: Graph, node: Node) -> frozenset[str]:
    """Those of the file's exports that some file of the graph imports without a version."""
    return _definitions_in(graph).of(node)


def _definitions_in(graph: Graph) -> _Definitions:
    if graph not in _BY_GRAPH:
        _BY_GRAPH[graph] = _Definitions(graph)
    return _BY_GRAPH[graph]
