"""Decides which linked libraries to bundle, and follows their own links."""

from __future__ import annotations

from collections import deque
from dataclasses import replace

from wheelkit.catalog.system import is_foundation, is_microsoft_runtime, is_newer_than_windows_7
from wheelkit.core.binary import library_key
from wheelkit.graph.choices import Precision
from wheelkit.graph.host import HostLibrary, HostSearch
from wheelkit.graph.model import Link, Node
from wheelkit.repair import unbundled
from wheelkit.repair.copies import Copies
from wheelkit.repair.draft import Draft
from wheelkit.repair.homes import Homes
from wheelkit.repair.retag import requested_policy
from wheelkit.repair.runtime_opened import add_companions, add_included
from wheelkit.repair.sources import Sources, follows_toolset, is_too_old, newest_toolset


class Bundler:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._sources = Sources(draft)
        self._homes = Homes(draft)
        self._copies = Copies(draft)
        self._policy = requested_policy(draft)
        # A loader reuses what it has loaded under a name: by the file it started from, and name.
        self._loaded: dict[tuple[Node, str], HostLibrary] = {}
        self._references: dict[str, Node | None] = {}
        self._unfound: list[tuple[Link, HostSearch]] = []

    def bundle(self) -> None:
        draft = self._draft
        add_included(draft, self._sources, self._copies, self._homes.for_included)
        pending = deque([*draft.graph.nodes, *draft.bundled])
        # Microsoft's runtime comes last, when the newest toolset that needs it is known.
        runtimes: deque[Link] = deque()
        while pending or runtimes:
            known = len(draft.bundled)
            if pending:
                node = pending.popleft()
                for link in filter(self._is_wanted, node.links):
                    (runtimes.append if follows_toolset(link.name) else self._attach)(link)
                add_companions(draft, self._sources, self._copies, node)
            else:
                self._attach_runtime(runtimes.popleft())
            pending.extend(list(draft.bundled)[known:])
        draft.graph = replace(draft.graph, nodes=(*draft.graph.nodes, *draft.bundled))
        self._share_gpu_libraries()
        self._report()

    def reference(self, link: Link) -> Node | None:
        """The host's copy of an external library that the catalog does not describe."""
        if link.provider or link.where == "system" or (link.library and link.library.builtin):
            return None
        if link.name not in self._references:
            importer = self._copies.importer(link.importer)
            found = self._sources.host.search(link.name, importer).found
            copies = (Node(str(f.path), f.path.as_posix(), f.path, f.binary) for f in found)
            self._references[link.name] = next(copies, None)
        return self._references[link.name]

    def _is_wanted(self, link: Link) -> bool:
        draft = self._draft
        if link.provider or link.proxy or link.is_driver:
            return False
        placement = draft.choices.placement(link)
        if link.is_gpu and self._is_bundled_gpu_library(link.importer):
            is_chosen = placement is not None and placement.precision > Precision.EARLIER_REPAIR
            return placement is None or not is_chosen or placement.option == "vendor"
        if link.where != "system":
            if placement:
                return placement.option == "vendor"
            if is_microsoft_runtime(link.name):
                # msvcp140.dll has a delay import that only Windows XP follows.
                return not (link.needed.delayed and is_microsoft_runtime(link.importer.name))
            return not draft.choices.is_left_outside(link)
        return self._replaces_system_library(link)

    def _replaces_system_library(self, link: Link) -> bool:
        draft = self._draft
        if is_foundation(link.name, draft.platform.system):
            return False
        if placement := draft.choices.placement(link):
            if placement.option != "vendor" and draft.platform.format == "elf":
                link.where = "external"  # so that it has no say in the tag
            return placement.option == "vendor" and placement.is_named
        if draft.platform.format == "elf":
            return self._policy is not None and not self._policy.allows_library(link.name)
        return (
            link.library is None
            and is_newer_than_windows_7(link.name)
            and bool(
                self._sources.search_project(link.name, self._copies.importer(link.importer)).found
            )
        )

    def _is_bundled_gpu_library(self, node: Node) -> bool:
        library = self._copies.library(node)
        return library is not None and library.builtin

    def _attach(self, link: Link) -> None:
        name = library_key(link.name, self._draft.platform.format)
        key = (self._copies.root(link.importer), name)
        if key not in self._loaded:
            importer = self._copies.importer(link.importer)
            search = self._sources.search(link.name, link.library, importer)
            # It may count on another file having loaded the library first.
            elsewhere = (copy for (_, other), copy in self._loaded.items() if other == name)
            if copy := next(iter(search.found), None) or next(elsewhere, None):
                self._loaded[key] = copy
            else:
                self._unfound.append((link, search))
                return
        self._provide(link, self._loaded[key])

    def _attach_runtime(self, link: Link) -> None:
        draft = self._draft
        # One copy serves the whole wheel, whichever folders its importers came from.
        for copy in draft.bundled.values():
            if copy.path.name.lower() == link.name.lower():
                self._provide(link, copy)
                return
        toolset = newest_toolset(node.binary for node in (*draft.graph.nodes, *draft.bundled))
        importer = self._copies.importer(link.importer)
        search = self._sources.search_runtime(link.name, importer, toolset)
        if search.found:
            self._provide(link, search.found[0])
        else:
            self._unfound.append((link, search))

    def _provide(self, link: Link, copy: HostLibrary) -> None:
        home = self._homes.for_importer(link.importer)
        link.provider = self._copies.add(copy, home, link.importer)
        link.where, link.found = "wheel", False

    def _share_gpu_libraries(self) -> None:
        """A GPU library that came along with another also serves the files that link it."""
        format = self._draft.platform.format
        came = {library_key(node.name, format): copy for node, copy in self._draft.bundled.items()}
        for link in self._draft.graph.links:
            copy = came.get(library_key(link.name, format))
            if copy and link.is_gpu and not (link.provider or link.proxy):
                home = self._homes.for_importer(link.importer)
                if node := self._copies.existing(copy, home):
                    link.provider, link.where, link.found = node, "wheel", False

    def _report(self) -> None:
        """Once the graph is whole, so that findings have their chains."""
        draft = self._draft
        for link, search in self._unfound:
            unbundled.report_missing(draft, link, search)
        for link in draft.graph.links:
            copy = draft.bundled.get(link.provider) if link.provider else None
            placement = draft.choices.placement(link)
            if copy and self._copies.is_driver(copy):
                unbundled.report_driver(draft, link.name, link)
            elif copy and follows_toolset(link.name):
                if is_too_old(copy.binary, newest_toolset([link.importer.binary])):
                    unbundled.report_stale_runtime(draft, link, copy)
            elif link.provider or placement is None or placement.option != "vendor":
                continue
            elif link.is_driver:
                if placement.is_named:
                    unbundled.report_driver(draft, link.name, link)
            elif is_foundation(link.name, draft.platform.system):
                if placement.precision > Precision.GLOB:
                    unbundled.report_foundation(draft, link.name, link)
            elif link.proxy:
                unbundled.report_already_external(draft, link, is_named=placement.is_named)
