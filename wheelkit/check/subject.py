"""A Linux or Windows wheel under inspection, and how much a fault in each binary matters."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

from wheelkit.archive import Wheel
from wheelkit.check.module_names import suffix_fault
from wheelkit.check.python_code import PythonCode, is_test_file, library_stem
from wheelkit.check.rule import Rule
from wheelkit.check.suppliers import Suppliers
from wheelkit.elf.facts import LoadFacts, read_load_facts
from wheelkit.formats import naming
from wheelkit.graph.choices import Choices
from wheelkit.graph.model import Graph, Link, Node, closure
from wheelkit.results import Finding, Severity

_PLUGIN_FOLDER = re.compile(r"(^|/)(plugins?|qml|stubs)/", re.I)


def is_eager(link: Link) -> bool:
    return not link.is_lazy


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
            if not is_test_file(start.member):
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

    def load_failure(
        self, rule: Rule, node: Node, cause: str, fix: str, *chain_end: str
    ) -> Finding:
        """`node` cannot load: an error if that breaks an import, otherwise a warning."""
        if self.breaks_import(node):
            return self.finding(rule, node, f"{cause}.", fix, *chain_end, severity="error")
        excuse = (
            "The package catches the ImportError."
            if any(start.is_module for start in self.entry_points.get(node, []))
            else "No import is known to load that file."
        )
        return self.finding(rule, node, f"{cause}. {excuse}", fix, *chain_end, severity="warning")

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
