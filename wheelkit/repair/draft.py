"""What the planning steps share, and the changes that they collect."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass, field

from wheelkit.archive import Wheel, WheelName
from wheelkit.binary import Edits, SymbolId
from wheelkit.catalog import Catalog
from wheelkit.config import Options
from wheelkit.graph.choices import Choices
from wheelkit.graph.model import Graph, Node
from wheelkit.graph.platform import Platform
from wheelkit.graph.resolve import origin_folders
from wheelkit.proxy.spec import Proxy, ProxySpec
from wheelkit.results import Action, Finding, Severity


@dataclass
class FileDraft:
    """One binary's edits so far. They are applied together."""

    node: Node
    run_path: list[str]
    rename_needed: dict[str, str] = field(default_factory=dict)
    add_needed: list[str] = field(default_factory=list)
    remove_needed: list[str] = field(default_factory=list)
    rename_symbols: dict[SymbolId, str] = field(default_factory=dict)
    redirect_delayed: dict[str, str] = field(default_factory=dict)
    soname: str | None = None
    clear_executable_stack: bool = False
    clear_dependent_load_flags: bool = False

    def reach(self, folder: str) -> None:
        """Put an installed folder on the ELF run path."""
        if folder not in origin_folders(self.run_path, self.node.folder):
            relative = posixpath.relpath(folder, self.node.folder)
            self.run_path.append("$ORIGIN" if relative == "." else f"$ORIGIN/{relative}")

    def edits(self) -> Edits:
        run_path = tuple(self.run_path)
        return Edits(
            rename_needed={old: new for old, new in self.rename_needed.items() if old != new},
            add_needed=tuple(self.add_needed),
            remove_needed=tuple(self.remove_needed),
            rename_symbols=self.rename_symbols,
            soname=None if self.soname == self.node.binary.soname else self.soname,
            run_path=None if run_path == self.node.binary.run_path else run_path,
            clear_executable_stack=self.clear_executable_stack,
            redirect_delayed=self.redirect_delayed,
            clear_dependent_load_flags=self.clear_dependent_load_flags,
        )


@dataclass(frozen=True)
class PlacedProxy:
    member: str
    location: str
    spec: ProxySpec
    proxy: Proxy


@dataclass
class Draft:
    wheel: Wheel
    choices: Choices
    graph: Graph
    filename: WheelName
    # The nodes that come from the host.
    bundled: list[Node] = field(default_factory=list)
    files: dict[Node, FileDraft] = field(default_factory=dict)
    proxies: list[PlacedProxy] = field(default_factory=list)
    # Whole members, new or replaced, other than binaries that are edited.
    written: dict[str, bytes] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    actions: list[Action] = field(default_factory=list)

    @property
    def options(self) -> Options:
        return self.choices.options

    @property
    def catalog(self) -> Catalog:
        return self.choices.catalog

    @property
    def platform(self) -> Platform:
        return self.graph.platform

    @property
    def is_refused(self) -> bool:
        return any(finding.severity == "error" for finding in self.findings)

    @property
    def libs_folder(self) -> str:
        """The installed folder for ELF proxies and for bundled libraries."""
        return f"{self.platform.site}/{self.wheel.filename.distribution}.libs"

    def file(self, node: Node) -> FileDraft:
        if node not in self.files:
            self.files[node] = FileDraft(node, list(node.binary.run_path))
        return self.files[node]

    def member_at(self, location: str, near: Node) -> str:
        """The path in the wheel that installs to `location`, under the same root as `near`."""
        installed = self.wheel.installed(near.member)
        root = self.platform.location(installed).removesuffix(installed.path)
        if self.platform.in_site(location) and installed.scheme != "site":
            return posixpath.relpath(location, self.platform.site)
        return near.member.removesuffix(installed.path) + posixpath.relpath(location, root)

    def write(self, member: str, content: bytes) -> bool:
        """Whether that changes the wheel."""
        changes = member not in self.wheel.members or self.wheel.read(member) != content
        if changes:
            self.written[member] = content
        return changes

    def report(
        self, rule: str, severity: Severity, node: Node | None, message: str, fix: str, *ending: str
    ) -> None:
        """`ending` continues the chain from `node` to the library at fault."""
        chain = self.graph.chain(node, *ending) if node else ()
        member = node.member if node else None
        self.findings.append(Finding(rule, severity, member, message, fix, chain))
