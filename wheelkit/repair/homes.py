"""The installed folder in which each bundled library goes."""

from __future__ import annotations

from functools import cached_property

from wheelkit.graph.model import Graph, Node, closure
from wheelkit.repair.draft import Draft


def entry_points(graph: Graph) -> list[Node]:
    """The roots, and the libraries that only import each other, as ctypes may load any."""
    led_to = closure(graph.roots)
    return [*graph.roots, *(node for node in graph.nodes if node not in led_to)]


class Homes:
    """Made before anything is bundled."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._graph = draft.graph

    def for_importer(self, importer: Node) -> str:
        draft = self._draft
        if importer in draft.bundled:
            return importer.folder
        if draft.platform.format == "pe":
            return importer.folder if importer in self._without_package else draft.libs_folder
        scheme = draft.wheel.installed(importer.member).scheme
        # Such a program is moved under site-packages.
        if scheme == "site" or (scheme == "scripts" and importer.binary.executable):
            return draft.libs_folder
        # The way from the prefix to site-packages differs between installations.
        if scheme == "data":
            return "/prefix/lib" + draft.libs_folder.removeprefix(draft.platform.site)
        return importer.folder

    def for_included(self) -> list[str]:
        """Any module may be the one that opens it."""
        modules = [node for node in self._graph.nodes if node.is_module]
        homes = {self.for_importer(node) for node in modules}
        return sorted(homes) or [self._draft.libs_folder]

    @cached_property
    def _without_package(self) -> set[Node]:
        """What can load with no `__init__.py` having run, and so finds only the DLLs beside it."""
        return set(
            closure(
                root
                for root in entry_points(self._graph)
                if root.binary.executable or not self._draft.packages.owner(root.location)
            )
        )
