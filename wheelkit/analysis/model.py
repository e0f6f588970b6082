"""What the loader will do with an installed wheel, and how much each failure matters."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain

from wheelkit.analysis.changes import Bind, Step, WheelView
from wheelkit.analysis.graph import Graph
from wheelkit.analysis.library_options import Choices
from wheelkit.analysis.loader import Resolution, load
from wheelkit.analysis.module_names import suffix_fault
from wheelkit.analysis.nodes import Link, Node, Objection
from wheelkit.analysis.platform import Platform
from wheelkit.analysis.requirements import Requirements
from wheelkit.core.results import Finding
from wheelkit.formats import library_stem
from wheelkit.pysource.facts import PythonFacts

_PLUGIN_FOLDER = re.compile(r"(^|/)(plugins?|qml|stubs)/", re.I)


class LoadModel:
    """It never changes. `after` gives the model of the wheel as a step would leave it."""

    def __init__(
        self, view: WheelView, platform: Platform, choices: Choices, like: LoadModel | None = None
    ) -> None:
        """What has not changed since `like` is taken from it."""
        self.view, self.wheel = view, view.wheel
        self.platform = platform
        self.choices, self.options, self.catalog = choices, choices.options, choices.catalog
        self._patches = {
            member: each.content
            for member, each in view.written.items()
            if member in self.wheel.members and isinstance(each.content, bytes)
        }
        self.code: PythonFacts = (
            like.code
            if like and like._patches == self._patches
            else PythonFacts(self.wheel, self._patches, self.options.namespace_pkg)
        )
        self.graph: Graph
        if like and like.view.nodes == view.nodes and like.view.intents == view.intents:
            self.graph = like.graph
            return
        self.graph = Graph(platform, view.nodes, choices, view.intents)
        # Of several copies, the nearest is only a guess, and the loader may show which is meant.
        if doubtful := set(filter(self._has_choice, self.graph.links)):
            loads = (each for entry in self.graph.entries for each in self.load(entry))
            taken = [Bind(r.link, r.target) for r in loads if r.is_found and r.link in doubtful]
            intents = view.with_changes(reversed(taken)).intents
            self.graph = Graph(platform, view.nodes, choices, intents)

    def after(self, step: Step) -> LoadModel:
        return self.of(self.view.with_changes(step))

    def of(self, view: WheelView) -> LoadModel:
        return LoadModel(view, self.platform, self.choices, self)

    @cached_property
    def requirements(self) -> Requirements:
        return Requirements(self.wheel, self.graph)

    # --- Where files lie

    @property
    def libs_folder(self) -> str:
        """The usual folder for bundled libraries."""
        name = self.wheel.filename.distribution + (self.options.lib_sdir or ".libs")
        return f"{self.platform.site}/{name}"

    def location_of(self, member: str) -> str:
        return self.platform.location(self.wheel.installed(member))

    def member_at(self, location: str, near: Node | None) -> str:
        """The path in the wheel that installs to `location`, under the same root as `near`."""
        installed = self.wheel.installed(near.member) if near else None
        if not (near and installed) or (
            self.platform.in_site(location) and installed.scheme != "site"
        ):
            return posixpath.relpath(location, self.platform.site)
        root = self.platform.location(installed).removesuffix(installed.path)
        return near.member.removesuffix(installed.path) + posixpath.relpath(location, root)

    # --- What is loaded

    def load(self, entry: Node) -> Iterator[Resolution]:
        return load(self.graph, entry, partial(self.platform.process, self, entry))

    @cached_property
    def importable(self) -> list[Node]:
        """The extension modules that a Python which takes this wheel can import."""
        return [
            node
            for node in self.graph.modules
            if self.platform.in_site(node.location)
            if not suffix_fault(node.member, self.view.filename, self.platform)
        ]

    @cached_property
    def imported(self) -> set[Node]:
        """The entries that an import opens. Without modules, ctypes does, or a program runs."""
        entries = self.importable
        if not self.graph.modules:
            entries = [e for e in self.graph.entries if not _PLUGIN_FOLDER.search(e.member)]
        return {entry for entry in entries if not self.code.is_test_data(entry.member)}

    def starts(self, node: Node) -> list[Node]:
        """The entries of `imported` that load the file at once."""
        return [entry for entry in self._loads[0].get(node, ()) if entry in self.imported]

    def finders(self, node: Node) -> list[Node]:
        """The entries that load the file at once, and find it."""
        return [entry for entry, is_found in self._loads[0].get(node, {}).items() if is_found]

    def earlier(self, entry: Node) -> set[str]:
        """The names of the modules that may be imported before it, as `PythonFacts.may_precede`."""
        names, name = (
            self.code.may_precede(entry.member, in_order=True),
            self.code.packages.module_name,
        )
        # An extension module's own imports cannot be read.
        native = (
            s for each in self.importable if name(each.member) in names for s in each.binary.imports
        )
        is_unknown = any(symbol.id.name.startswith("PyImport_") for symbol in native)
        return self.code.may_precede(entry.member, in_order=False) if is_unknown else names

    def imported_earlier(self, entries: Iterable[Node], copies: Iterable[Node]) -> Node | None:
        """A module that finds a copy, if the package may import one before each entry."""
        name, helper = self.code.packages.module_name, None
        finders = [
            e for copy in copies for e in self.finders(copy) if e.is_module and e in self.imported
        ]
        for entry in (each for each in entries if finders and each in self.imported):
            earlier = self.earlier(entry)
            helper = next(
                (m for m in finders if m is not entry and name(m.member) in earlier), None
            )
            if helper is None:
                break
        return helper

    def failures(self, link: Link) -> Sequence[Resolution]:
        """Each time that the loader does not find the wheel's file."""
        return () if link in self.graph.unaided else self._loads[1].get(link, ())

    def is_found(self, link: Link) -> bool:
        """Whether the binaries alone, and what is sure to run before them, lead to the file."""
        is_searched = link.proxy or not link.is_lazy
        return link in self.graph.unaided or bool(is_searched and not self.failures(link))

    def is_ambiguous(self, link: Link) -> bool:
        """The wheel has several copies and no path picks one, so at best Python code does."""
        return self._has_choice(link) and not self.is_found(link)

    def _has_choice(self, link: Link) -> bool:
        if link.provider is None or link.proxy or link in self.graph.unaided:
            return False
        return link.provider in (copies := self.graph.named(link.needed.name)) and len(copies) > 1

    @cached_property
    def _loads(self) -> tuple[dict[Node, dict[Node, bool]], dict[Link, list[Resolution]]]:
        loaded_by: dict[Node, dict[Node, bool]] = defaultdict(dict)
        failures = defaultdict(list)
        seen = set(self.graph.entries)
        # A copy that another of its name displaces is loaded only if something opens it.
        for entry in chain(self.graph.entries, (n for n in self.graph.nodes if n not in seen)):
            loaded_by[entry][entry] = True
            for each in self.load(entry):
                seen.update((each.target, each.opened))
                if each.opened is entry:
                    loaded_by[each.target].setdefault(entry, each.is_found)
                if not each.is_found:
                    failures[each.link].append(each)
        return loaded_by, failures

    # --- How much it matters

    def breaks_import(self, node: Node, entries: Sequence[Node] = ()) -> bool:
        """Whether an import that the package does not guard fails if `node` cannot load."""
        return not all(
            self._is_optional(e) for e in self.starts(node) if e in entries or not entries
        )

    def finding(self, objection: Objection) -> Finding:
        rule, node, message, fix, library, severity, blocks, entries = objection
        if node is None:
            return rule.finding(None, message, fix, severity=severity)
        if blocks and (excuse := self._excuse(node, entries)):
            message, severity = f"{message} {excuse}", "warning"
        is_linked = self.platform.runs(node.binary) and not node.is_wheelkits
        steps = [step.member for step in self.graph.path_to(node) if is_linked]
        return rule.finding(
            node.member, message, fix, filter(None, [*steps, library]), severity=severity
        )

    def _is_optional(self, entry: Node) -> bool:
        if entry.is_module:
            return self.code.is_optional(entry.member)
        # Without modules, only a name tells a plugin: libcufile_rdma beside libcufile.
        words = _words(entry)
        hosts = (_words(other) for other in self.graph.nodes if not other.binary.executable)
        is_extension = any(host[0] == words[0] and len(host) < len(words) for host in hosts)
        return is_extension and not (entry.binary.executable or self.code.opens(entry.name))

    def _excuse(self, node: Node, entries: Sequence[Node]) -> str | None:
        if not self.breaks_import(node, entries):
            if any(e.is_module and (e in entries or not entries) for e in self.starts(node)):
                return "The package catches the ImportError."
            return "No import is known to load that file."
        # The first copy loaded serves every importer, whatever lies beside them.
        copies = [c for c in self.graph.named(node.name) if c is not node and not node.is_module]
        if helper := self.imported_earlier(entries or self.starts(node), copies):
            return f"It works only if {helper.member} is imported first, and loads its own copy."
        for copy in copies:
            is_whole = all(to.where != "missing" for to in self.graph.links_of(copy))
            is_spare = is_whole and not self.starts(copy) and self.code.opens(node.name)
            if is_spare and self.code.opens_files_in(copy.folder):
                return f"The package's Python code may load {copy.member} instead."
        return None


def _words(node: Node) -> list[str]:
    return re.split("[-_]", library_stem(node.name).lower())
