"""Which of a wheel's binaries each link means, without looking at the host."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from wheelkit.analysis.changes import Intents
from wheelkit.analysis.library_options import Choices
from wheelkit.analysis.loader import Chain, Loader, Process
from wheelkit.analysis.nodes import SYSTEM_KINDS, Link, Node, is_eager, lineage
from wheelkit.analysis.platform import Platform
from wheelkit.core.binary import ImportedSymbol, NeededLibrary, SymbolId, SymbolKind
from wheelkit.core.results import BinaryReport, ImportReport, Load, Role, Where
from wheelkit.formats import naming, toolkit, unhashed
from wheelkit.formats.kernels import gpu_architectures


class Graph:
    def __init__(
        self, platform: Platform, nodes: Sequence[Node], choices: Choices, intents: Intents
    ) -> None:
        self.platform = platform
        self.choices = choices
        self.by_key = {node.key: node for node in nodes}
        native = [node for node in nodes if platform.runs(node.binary)]
        # The binaries that the platform can load, without wheelkit's proxies and hook.
        self.nodes = [node for node in native if not node.is_wheelkits]
        self.runtime = [node for node in native if node.is_wheelkits]
        # Binaries of another format or architecture. Their links are not followed.
        self.foreign = [node for node in nodes if not platform.runs(node.binary)]

        self._intents = intents
        self._deferred = {each.link.key for each in intents.deferred}
        self._by_name: dict[str, list[Node]] = defaultdict(list)
        self._by_soname: dict[str, list[Node]] = defaultdict(list)
        for node in (each for each in native if each.key not in intents.unseen):
            self._by_name[platform.key(node.name)].append(node)
            self._by_soname[node.binary.soname].append(node)
        # The links that their importer's own search satisfies, whatever loads it.
        self.unaided: set[Link] = set()
        self._links = {node: self._read_links(node) for node in self.nodes}
        self.links = [link for links in self._links.values() for link in links]
        # A C++ library's take tens of megabytes, so they last only as long as this graph.
        self._exports: dict[Node, dict[SymbolId, SymbolKind]] = {}

    def links_of(self, node: Node) -> Sequence[Link]:
        return self._links.get(node, ())

    def named(self, name: str) -> Sequence[Node]:
        return self._by_name.get(self.platform.key(name.rpartition("/")[2]), ())

    def find(self, name: str, chain: Chain, process: Process) -> Node | None:
        """The first of the wheel's files that the loader's search comes to."""
        key = self.platform.key
        if copies := {key(node.folder): node for node in reversed(self.named(name))}:
            for folder in self.platform.part(Loader).search(name, chain, process):
                if node := copies.get(key(posixpath.normpath(folder))):
                    return node
        return None

    def exports(self, node: Node) -> dict[SymbolId, SymbolKind]:
        if node not in self._exports:
            with naming(node.member):
                self._exports[node] = toolkit(node.binary.format).read_exports(node.file)
        return self._exports[node]

    def defines(self, nodes: Iterable[Node], symbol: ImportedSymbol) -> bool:
        name = SymbolId(symbol.id.name)
        return any(name in self.exports(node) for node in nodes)

    def closure(
        self, starts: Iterable[Node], follow: Callable[[Link], bool] = bool
    ) -> dict[Node, Node | None]:
        """Each node that `starts` lead to, breadth first, with the node that led to it."""
        parents: dict[Node, Node | None] = dict.fromkeys(starts)
        queue = list(parents)
        for node in queue:
            for link in self.links_of(node):
                if link.provider and link.provider not in parents and follow(link):
                    parents[link.provider] = node
                    queue.append(link.provider)
        return parents

    @cached_property
    def modules(self) -> list[Node]:
        return [node for node in self.nodes if node.is_module]

    @cached_property
    def entries(self) -> list[Node]:
        """What something outside the graph opens by path: modules first."""
        linked = {*self.modules, *(link.provider for link in self.links)}
        roots = [*self.modules, *(node for node in self.nodes if node not in linked)]
        # ctypes may open any of the libraries that only link each other.
        led_to = self.closure(roots)
        return [*roots, *(node for node in self.nodes if node not in led_to)]

    @cached_property
    def reached(self) -> set[Node]:
        """All but the plugins. A wheel without modules (ctypes, cffi) has none."""
        # A framework's extension is opened by the framework, in place of an import.
        extensions = (link.importer for link in self.links if link.is_framework)
        return set(self.closure([*(self.modules or self.nodes), *extensions]))

    @property
    def opened_folders(self) -> set[str]:
        """Those with a bundled library that something opens by its name."""
        return {node.folder for node in self.nodes if node.source and node.source.opened_by_name}

    def path_to(self, node: Node) -> list[Node]:
        """The shortest way to `node`, from a module and by eager links where there is one."""
        return lineage(node, self._parents)[::-1]

    def forwarded(self, link: Link) -> list[SymbolId]:
        """What other files reach in the link's library through its importer's exports."""
        if not link.needed.forwards:
            return []
        users = (k for k in self.links if k.provider is link.importer)
        # A forwarder that others forward to is taken to be used.
        used = {s for k in users for s in (*k.wanted, *(to for _, to in k.needed.forwards))}
        return [target for export, target in link.needed.forwards if export in used]

    def is_dispensable(self, link: Link) -> bool:
        """Whether the importer, and all that links it, load without the library."""
        needed = link.needed
        if needed.indirect == "forwarder" and not needed.symbols:
            return not self.forwarded(link)
        return needed.delayed or needed.indirect in ("auxiliary", "weak")

    def where(self, link: Link) -> Where:
        is_accepted = link.where == "missing" and self.choices.is_left_outside(link)
        return "external" if is_accepted else link.where

    def describe(self, *, gpu_code: bool) -> tuple[BinaryReport, ...]:
        def import_of(link: Link) -> ImportReport:
            path = link.provider.member if link.provider else None
            load: Load = "lazy" if link.is_lazy else "eager"
            return ImportReport(link.name, self.where(link), load, path, link.is_optional)

        return tuple(
            BinaryReport(
                *(node.member, node.binary.format, node.binary.arch, self._role(node)),
                tuple(map(import_of, self.links_of(node))),
                gpu_architectures(node.file, node.binary.format) if gpu_code else (),
            )
            for node in sorted((*self.nodes, *self.foreign), key=lambda node: node.member)
        )

    def link(self, importer: Node, needed: NeededLibrary) -> Link:
        return self._link(importer, needed)[0]

    def _link(self, importer: Node, needed: NeededLibrary) -> tuple[Link, bool]:
        """With whether the importer's own search satisfies it."""
        name, proxy = needed.linked_as or needed.name, None
        provider, is_unaided = self._meant(importer, needed.name)
        if provider and provider.proxy:
            name, proxy = needed.linked_as or provider.proxy.library, provider
            provider, _ = self._meant(importer, provider.proxy.library)
        library = self.choices.catalog.entry(name, self.platform.format)
        kind = self.platform.part(Loader).classify_for(importer, name)
        where: Where = "missing"
        builtin = library if library and library.builtin else None
        is_python = kind == "python" and not importer.binary.executable
        if builtin.system if builtin else kind in SYSTEM_KINDS:
            where = "system"
            # A copy that the loader would not find does not displace the system's.
            provider = provider if is_unaided or needed.linked_as else None
        elif proxy or builtin or is_python or kind == "redistributable":
            where = "external"

        key = (importer.key, name, needed.delayed)
        if bound := self.by_key.get(self._intents.providers.get(key)):
            provider, is_unaided = bound, is_unaided and (proxy is not None or bound is provider)
        where = "wheel" if provider else where
        is_deferred = key in self._deferred
        link = Link(importer, needed, name, library, kind, where, provider, proxy, is_deferred)
        if where == "system" and kind == "promised" and self.choices.is_provided(link):
            link = replace(link, where="external")  # so that it has no say in the tag
        return link, is_unaided

    def _read_links(self, node: Node) -> list[Link]:
        links = dict(self._link(node, needed) for needed in node.binary.needed)
        self.unaided.update(link for link, is_unaided in links.items() if is_unaided)
        # A delay import that has been redirected lives on beside the import of its proxy.
        key = self.platform.key
        proxied = {key(unhashed(link.name)) for link in links if link.proxy}
        delayed = (link for link in links if link.needed.delayed and not link.proxy)
        replaced = {link for link in delayed if key(unhashed(link.name)) in proxied}
        return [link for link in links if link not in replaced]

    def _meant(self, importer: Node, name: str) -> tuple[Node | None, bool]:
        """The copy that the importer's own search finds, or else the nearest."""
        copies = self.named(name) or (self._by_soname.get(name, ()) if name else ())
        if not copies:
            return None, False
        if found := self.find(name, [importer], Process()):
            return found, True

        def closeness(node: Node) -> int:
            return len(posixpath.commonpath([node.folder, importer.folder]))

        others = (n for n in copies if n is not importer)
        meant = (n for n in others if self.platform.part(Loader).may_mean(importer, name, n))
        return max(meant, key=closeness, default=None), False

    def _role(self, node: Node) -> Role:
        if node.is_module:
            return "module"
        if node.binary.executable:
            return "program"
        return "library" if node in self.reached or node not in self._links else "plugin"

    @cached_property
    def _parents(self) -> dict[Node, Node | None]:
        modules = self.modules
        return self.closure(self.entries) | self.closure(modules) | self.closure(modules, is_eager)
