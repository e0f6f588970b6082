"""A Linux or Windows wheel under inspection, and how much a fault in each binary matters."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from wheelkit.archive import Wheel
from wheelkit.check.module_names import suffix_fault
from wheelkit.check.python_code import PythonCode, library_stem
from wheelkit.check.suppliers import Suppliers
from wheelkit.core.binary import library_key
from wheelkit.core.results import Finding, Severity
from wheelkit.formats.elf.facts import LoadFacts, read_load_facts
from wheelkit.formats.toolkits import naming
from wheelkit.graph.choices import Choices
from wheelkit.graph.model import Graph, Link, Node, closure, is_eager
from wheelkit.rules.rule import Rule

_PLUGIN_FOLDER = re.compile(r"(^|/)(plugins?|qml|stubs)/", re.I)


def _words(node: Node) -> list[str]:
    return re.split("[-_]", library_stem(node.name).lower())


@dataclass(frozen=True)
class Subject:
    wheel: Wheel
    graph: Graph
    choices: Choices
    code: PythonCode
    # Members named like extension modules that are neither PE nor ELF files.
    other_format_modules: frozenset[str]

    @cached_property
    def suppliers(self) -> Suppliers:
        return Suppliers(self.wheel, self.graph, self.choices.catalog)

    @cached_property
    def modules(self) -> list[Node]:
        """The extension modules that a Python which takes this wheel can import."""
        platform = self.graph.platform
        return [
            node
            for node in self.graph.nodes
            if node.is_module and platform.in_site(node.location)
            if not suffix_fault(node.member, self.wheel.filename, platform)
        ]

    @cached_property
    def entry_points(self) -> dict[Node, list[Node]]:
        """For each binary that an import loads, the binaries that Python opens to get there.

        A wheel without modules is loaded through ctypes or cffi, or is a program.
        """
        starts = self.modules
        if not any(node.is_module for node in self.graph.nodes):
            starts = [node for node in self.graph.roots if not _PLUGIN_FOLDER.search(node.member)]
        entry_points: dict[Node, list[Node]] = {}
        for start in starts:
            if not self.code.is_test_data(start.member):
                for node in closure([start], is_eager):
                    entry_points.setdefault(node, []).append(start)
        return entry_points

    def breaks_import(self, node: Node) -> bool:
        """Whether an import that the package does not guard fails if `node` cannot load."""
        return not all(map(self._is_optional, self.entry_points.get(node, [])))

    def _is_optional(self, start: Node) -> bool:
        if start.is_module:
            return self.code.is_optional(start.member)
        # Without modules, only a name tells a plugin: libcufile_rdma beside libcufile.
        words = _words(start)
        hosts = (_words(other) for other in self.graph.nodes if not other.binary.executable)
        is_extension = any(host[0] == words[0] and len(host) < len(words) for host in hosts)
        return is_extension and not (start.binary.executable or self.code.opens(start.name))

    def is_provided_otherwise(self, link: Link) -> bool:
        """Whether an option or an earlier repair says that something else provides the library."""
        placement = self.choices.placement(link)
        return placement is not None and placement.option != "vendor"

    def copies(self, node: Node) -> list[Node]:
        """The binaries with this one's file name, itself included."""
        return self._by_name[library_key(node.name, node.binary.format)]

    @cached_property
    def _by_name(self) -> dict[str, list[Node]]:
        by_name = defaultdict(list)
        for node in self.graph.nodes:
            by_name[library_key(node.name, node.binary.format)].append(node)
        return by_name

    def load_failure(
        self, rule: Rule, node: Node, cause: str, fix: str, *chain_end: str
    ) -> Finding:
        """`node` cannot load: an error if that breaks an import, otherwise a warning."""
        if excuse := self._excuse(node):
            message = f"{cause}. {excuse}"
            return self.finding(rule, node, message, fix, *chain_end, severity="warning")
        return self.finding(rule, node, f"{cause}.", fix, *chain_end, severity="error")

    def _excuse(self, node: Node) -> str | None:
        if not self.breaks_import(node):
            if any(start.is_module for start in self.entry_points.get(node, [])):
                return "The package catches the ImportError."
            return "No import is known to load that file."
        # The first copy loaded serves every importer, whatever lies beside them.
        whole = (
            copy
            for copy in self.copies(node)
            if copy not in self.entry_points and all(to.where != "missing" for to in copy.links)
        )
        for copy in () if node.is_module else whole:
            if self.code.opens(node.name) and self.code.opens_files_in(copy.folder):
                return f"The package's Python code may load {copy.member} instead."
        return None

    def finding(
        self,
        rule: Rule,
        node: Node,
        message: str,
        fix: str,
        *chain_end: str,
        severity: Severity | None = None,
    ) -> Finding:
        chain = self.graph.chain(node, *chain_end)
        return rule.finding(node.member, message, fix, chain, severity=severity)

    def load_facts(self, node: Node) -> LoadFacts:
        if node not in self._load_facts:
            with naming(node.member):
                self._load_facts[node] = read_load_facts(node.file)
        return self._load_facts[node]

    @cached_property
    def _load_facts(self) -> dict[Node, LoadFacts]:
        return {}
