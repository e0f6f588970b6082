"""Makes the host's libraries nodes of the graph, once for each folder that needs them."""

from __future__ import annotations

from pathlib import Path

from wheelkit.catalog import Library
from wheelkit.graph.host import HostLibrary, Importer
from wheelkit.graph.model import Node
from wheelkit.graph.resolve import Resolver, catalog_entry
from wheelkit.repair.draft import Draft


class Copies:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._graph = draft.graph
        self._resolver = Resolver(draft.platform, draft.graph.nodes, draft.catalog)
        self._by_file: dict[tuple[str, Path], Node] = {}
        self._importers: dict[Node, Importer] = {}
        self._roots: dict[Node, Node] = {}

    def add(
        self, copy: HostLibrary, home: str, importer: Node | None, *, opened_by_name: bool = False
    ) -> Node:
        draft, location = self._draft, f"{home}/{copy.path.name}"
        node = self.existing(copy, home)
        # Wheels hold no links, so each name that is opened needs a file of its own.
        if node is None or (opened_by_name and node.location != location):
            file = draft.snapshots.of(copy).file
            node = Node(draft.member_at(location, importer), location, file, copy.binary)
            node.links = self._resolver.links_of(node)
            for link in node.links:
                link.found = False  # its run path will be written anew
            parent = self.importer(importer) if importer else None
            self._importers[node] = Importer(copy.binary, copy.path.parent, parent)
            self._roots[node] = self.root(importer) if importer else node
            self._by_file.setdefault((home, copy.real_path), node)
            draft.bundled[node] = copy
        if opened_by_name:
            draft.opened_by_name.add(node)
        return node

    def existing(self, copy: HostLibrary, home: str) -> Node | None:
        location = f"{home}/{copy.path.name}"
        same_file = (
            n for n, c in self._draft.bundled.items() if (n.location, c) == (location, copy)
        )
        return next(same_file, None) or self._by_file.get((home, copy.real_path))

    def importer(self, node: Node) -> Importer:
        if node not in self._importers:
            lineage = None
            for step in self._graph.path_to(node):
                lineage = Importer(step.binary, None, lineage)
                self._importers.setdefault(step, lineage)
        return self._importers[node]

    def root(self, node: Node) -> Node:
        """The file whose loading brings `node` in."""
        return self._roots.get(node) or self._graph.path_to(node)[0]

    def library(self, node: Node) -> Library | None:
        """The catalog's entry for a node that is being bundled."""
        if node not in self._draft.bundled:
            return None
        return self._draft.catalog.match(node.name, node.binary.format)

    def is_driver(self, copy: HostLibrary) -> bool:
        """Under any of its names."""
        names = (copy.path.name, copy.real_path.name, copy.binary.soname)
        entries = (catalog_entry(self._draft.catalog, name, copy.binary.format) for name in names)
        return any(entry and entry.driver for entry in entries)
