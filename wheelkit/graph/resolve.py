"""Links a wheel's binaries to each other, without looking at the host."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from wheelkit.catalog import Catalog, Library
from wheelkit.catalog.system import is_libpython, is_microsoft_runtime, is_system_library
from wheelkit.core.binary import Format, NeededLibrary, library_key
from wheelkit.core.results import Where
from wheelkit.graph.model import Graph, Link, Node, unhashed
from wheelkit.graph.platform import Platform

_ORIGIN = re.compile(r"\$(?:ORIGIN\b|\{ORIGIN\})")


def origin_folder(entry: str, folder: str) -> str | None:
    """The folder that a run path entry means for a file in `folder`, if it is relative to it."""
    match = _ORIGIN.match(entry)
    return posixpath.normpath(folder + entry[match.end() :]) if match else None


def origin_folders(run_path: Iterable[str], folder: str) -> tuple[str, ...]:
    return tuple(filter(None, (origin_folder(entry, folder) for entry in run_path)))


def search_folders(node: Node) -> tuple[str, ...]:
    """Where the loader looks because of the file itself. Python has Windows look beside it."""
    if node.binary.format == "pe":
        return (node.folder,)
    return origin_folders(node.binary.run_path, node.folder)


def catalog_entry(catalog: Catalog, name: str, format: Format) -> Library | None:
    name = posixpath.basename(name)
    return catalog.match(name, format) or catalog.match(unhashed(name), format)


def resolve(platform: Platform, nodes: Sequence[Node], catalog: Catalog) -> Graph:
    native = [node for node in nodes if platform.runs(node.binary)]
    resolver = Resolver(platform, native, catalog)
    graph = Graph(
        platform,
        tuple(node for node in native if not node.is_wheelkits),
        tuple(node for node in native if node.is_wheelkits),
        tuple(node for node in nodes if not platform.runs(node.binary)),
    )
    for node in graph.nodes:
        node.links = resolver.links_of(node)
    if platform.format == "elf":
        _credit_inherited_paths(graph)
    return graph


class Resolver:
    def __init__(self, platform: Platform, nodes: Iterable[Node], catalog: Catalog) -> None:
        self._platform = platform
        self._catalog = catalog
        self._by_name: dict[str, list[Node]] = defaultdict(list)
        self._by_soname: dict[str, list[Node]] = defaultdict(list)
        for node in nodes:
            self._by_name[self._key(node.name)].append(node)
            self._by_soname[node.binary.soname].append(node)

    def _key(self, name: str) -> str:
        return library_key(name, self._platform.format)

    def links_of(self, node: Node) -> list[Link]:
        links = [self._link(node, needed) for needed in node.binary.needed]
        # A delay import that has been redirected lives on beside the import of its proxy.
        proxied = {self._key(unhashed(link.name)) for link in links if link.proxy}
        return [
            link
            for link in links
            if link.proxy
            or not link.needed.delayed
            or self._key(unhashed(link.name)) not in proxied
        ]

    def _link(self, importer: Node, needed: NeededLibrary) -> Link:
        name, proxy = needed.name, None
        provider, found = self._find(importer, name)
        if provider and provider.proxy:
            name, proxy = provider.proxy.library, provider
            provider, _ = self._find(importer, name)
        library = catalog_entry(self._catalog, name, self._platform.format)
        where = self._outside(name, library, importer)
        # A copy that the loader would not find does not displace the system's.
        if provider and (found or where != "system"):
            if not found and not proxy and len(self._by_name.get(self._key(name), ())) > 1:
                return Link(importer, needed, name, library, "wheel", provider, ambiguous=True)
            return Link(importer, needed, name, library, "wheel", provider, proxy, found)
        if proxy and where == "missing":
            where = "external"
        return Link(importer, needed, name, library, where, None, proxy, found or not proxy)

    def _find(self, importer: Node, name: str) -> tuple[Node | None, bool]:
        """The wheel's copy, and whether the importer's own search finds it."""
        candidates = self._by_name.get(self._key(posixpath.basename(name)), [])
        if "/" in name:  # the loader opens such a name as a path
            target = origin_folder(name, importer.folder)
            exact = [node for node in candidates if node.location == target]
        else:
            folders = map(self._key, search_folders(importer))
            exact = [n for folder in folders for n in candidates if self._key(n.folder) == folder]
        if exact:
            return exact[0], True

        def closeness(node: Node) -> int:
            return len(posixpath.commonpath([node.folder, importer.folder]))

        others = candidates or (self._by_soname.get(name, []) if name else [])
        return max((n for n in others if n is not importer), key=closeness, default=None), False

    def _outside(self, name: str, library: Library | None, importer: Node) -> Where:
        if library and library.builtin:
            return "system" if library.system else "external"
        if is_system_library(name, self._platform.system):
            return "system"
        if self._platform.format == "pe":
            return "external" if is_microsoft_runtime(name) else "missing"
        # Inside Python its symbols are there already, and repair drops the link.
        return "external" if is_libpython(name) and not importer.binary.executable else "missing"


def _credit_inherited_paths(graph: Graph) -> None:
    """A library is also found by an importer's DT_RPATH, or by having been loaded already."""
    unfound = {link for link in graph.links if not link.found}
    if not unfound:
        return
    succeeded: set[Link] = set()
    failed: set[Link] = set()
    for root in graph.roots:
        loaded = {root.binary.soname}
        inherited: dict[Node, frozenset[str]] = {root: frozenset()}
        queue = [root]
        for node in queue:
            uses_inherited = node.binary.run_path_inherited
            passed_on = inherited[node] | frozenset(search_folders(node) if uses_inherited else ())
            for link in node.links:
                target = link.proxy or link.provider
                if target is None:
                    continue
                on_path = uses_inherited and target.folder in passed_on
                if link.needed.name in loaded or (on_path and target.name == link.needed.name):
                    succeeded.add(link)
                elif link in unfound:
                    failed.add(link)
                    if target in inherited:
                        continue
                loaded |= {link.needed.name, target.binary.soname}
                if link.provider and link.provider not in inherited:
                    inherited[link.provider] = frozenset() if link.proxy else passed_on
                    queue.append(link.provider)
    for link in succeeded - failed:
        link.found = True
