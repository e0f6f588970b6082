"""Finds the libraries to bundle on the host, and adds them to the graph."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from wheelkit.binary import library_key
from wheelkit.catalog.system import is_microsoft_runtime
from wheelkit.graph.host import Host, HostLibrary, HostSearch, Importer
from wheelkit.graph.model import Link, Node
from wheelkit.graph.resolve import Resolver
from wheelkit.repair.draft import Draft
from wheelkit.wording import listed


class Bundler:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._host = Host(draft.platform, draft.options.add_path)
        self._resolver = Resolver(draft.platform, draft.graph.nodes, draft.catalog)
        self._importers = {node: Importer(node.binary) for node in draft.graph.nodes}
        self._by_name: dict[tuple[str, str], Node] = {}
        self._references: dict[str, Node | None] = {}

    def bundle(self) -> None:
        draft = self._draft
        nodes = list(draft.graph.nodes)
        problems: list[tuple[Link, HostSearch | None]] = []
        for node in nodes:  # grows as libraries are found
            for link in node.links:
                if not self._is_wanted(link):
                    continue
                if link.library and link.library.driver:
                    problems.append((link, None))
                elif search := self._attach(link, nodes):
                    problems.append((link, search))
        draft.graph = replace(draft.graph, nodes=tuple(nodes))
        for link, search in problems:
            if search:
                self._report_missing(link, search)
            else:
                self._report_driver(link)

    def reference(self, link: Link) -> Node | None:
        """The host's copy of an external library that the catalog does not describe."""
        if link.provider or link.where == "system" or (link.library and link.library.builtin):
            return None
        if link.name not in self._references:
            found = self._host.search(link.name, self._importers[link.importer]).found
            copies = (Node(str(f.path), f.path.as_posix(), f.path, f.binary) for f in found)
            self._references[link.name] = next(copies, None)
        return self._references[link.name]

    def _is_wanted(self, link: Link) -> bool:
        if link.provider or link.proxy:
            return False
        choices = self._draft.choices
        is_driver = link.library is not None and link.library.driver
        if placement := choices.placement(link):
            unsuited = is_driver or link.where == "system"
            return placement.option == "vendor" and (placement.is_named or not unsuited)
        if link.where == "system" or is_driver:
            return False
        return is_microsoft_runtime(link.name) or not choices.is_left_outside(link)

    def _attach(self, link: Link, nodes: list[Node]) -> HostSearch | None:
        """Gives the link a provider, or returns the search that found none."""
        draft, importer = self._draft, link.importer
        home = importer.folder if draft.platform.format == "pe" else draft.libs_folder
        key = (home, library_key(link.name, draft.platform.format))
        if key not in self._by_name:
            search = self._host.search(link.name, self._importers[importer])
            if not search.found:
                return search
            self._by_name[key] = self._add(search.found[0], home, importer)
            nodes.append(self._by_name[key])
        link.provider, link.where, link.found = self._by_name[key], "wheel", False
        return None

    def _add(self, found: HostLibrary, home: str, importer: Node) -> Node:
        location = f"{home}/{found.path.name}"
        node = Node(self._draft.member_at(location, importer), location, found.path, found.binary)
        node.links = self._resolver.links_of(node)
        origin: Path = found.path.parent
        self._importers[node] = Importer(found.binary, origin, self._importers[importer])
        self._draft.bundled.append(node)
        return node

    def _report_driver(self, link: Link) -> None:
        self._draft.report(
            "vendored-driver",
            "error",
            link.importer,
            f"{link.name} cannot be bundled: a driver must match the user's kernel module.",
            "Leave it out of --vendor.",
            link.name,
        )

    def _report_missing(self, link: Link, search: HostSearch) -> None:
        draft, importer = self._draft, link.importer
        places = listed(search.folders, len(search.folders)) or "no folder"
        seen = "".join(f" {reason}." for reason in search.rejected)
        asked = draft.choices.placement(link) is not None
        if is_microsoft_runtime(link.name) and not asked:
            message = (
                f"{importer.member} needs {link.name}, part of Microsoft's C++ runtime,"
                f" which users must have installed.{seen}"
            )
            fix = "To bundle it, pass the folder of a copy to --add-path."
            draft.report("msvc-runtime", "warning", importer, message, fix, link.name)
            return
        draft.report(
            "missing-library",
            # The import works without a library that is delay-loaded.
            "warning" if link.needed.delayed and not asked else "error",
            importer,
            f"{importer.member} needs {link.name}, which is neither in the wheel nor in"
            f" {places}.{seen}",
            "Pass its folder to --add-path. If something else provides it, use --exclude or"
            " --provided-by; if it is optional, --lazy.",
            link.name,
        )
