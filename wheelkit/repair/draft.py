"""What the planning steps share, and the changes that they collect."""

from __future__ import annotations

import hashlib
import posixpath
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from wheelkit.archive import Wheel, WheelName
from wheelkit.catalog import Catalog
from wheelkit.config import Options
from wheelkit.core.binary import Edits, Format, SymbolId
from wheelkit.core.results import Action, Finding, Severity
from wheelkit.graph.choices import Choices
from wheelkit.graph.host import HostLibrary
from wheelkit.graph.model import Graph, Link, Node
from wheelkit.graph.platform import Platform
from wheelkit.graph.resolve import origin_folders
from wheelkit.proxy.spec import Proxy, ProxySpec
from wheelkit.repair.packages import Packages
from wheelkit.repair.snapshots import Snapshots


@dataclass
class FileDraft:
    """One binary's edits so far. They are applied together."""

    node: Node
    platform: Platform
    run_path: list[str]
    rename_needed: dict[str, str] = field(default_factory=dict)
    add_needed: list[str] = field(default_factory=list)
    remove_needed: list[str] = field(default_factory=list)
    rename_symbols: dict[SymbolId, str] = field(default_factory=dict)
    redirect_delayed: dict[str, str] = field(default_factory=dict)
    soname: str | None = None
    clear_executable_stack: bool = False
    clear_dependent_load_flags: bool = False

    def reach(self, folder: str) -> str | None:
        """Put an installed folder on the ELF run path. Returns the entry, if it is new."""
        own = self.node.folder
        if folder in origin_folders(self.run_path, own):
            return None
        relative = posixpath.relpath(folder, own)
        if self.platform.in_site(own) and not self.platform.in_site(folder):
            # By way of the prefix, since site-packages may be under lib64.
            relative = f"{posixpath.relpath('/prefix', own)}/{posixpath.relpath(folder, '/prefix')}"
        self.run_path.append("$ORIGIN" if relative == "." else f"$ORIGIN/{relative}")
        return self.run_path[-1]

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
    format: Format
    spec: ProxySpec
    proxy: Proxy


@dataclass
class Draft:
    wheel: Wheel
    choices: Choices
    graph: Graph
    filename: WheelName
    snapshots: Snapshots
    # The nodes that come from the host, and those of them that no link names.
    bundled: dict[Node, HostLibrary] = field(default_factory=dict)
    opened_by_name: set[Node] = field(default_factory=set)
    # The nodes that have left their members, and those whose `file` is a stripped copy.
    moved: dict[Node, str] = field(default_factory=dict)
    stripped: set[Node] = field(default_factory=set)
    files: dict[Node, FileDraft] = field(default_factory=dict)
    proxies: list[PlacedProxy] = field(default_factory=list)
    # Whole members, new or replaced, other than binaries that are edited.
    written: dict[str, bytes] = field(default_factory=dict)
    copied: dict[str, Path] = field(default_factory=dict)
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
        name = self.wheel.filename.distribution + (self.options.lib_sdir or ".libs")
        return f"{self.platform.site}/{name}"

    @cached_property
    def packages(self) -> Packages:
        return Packages(self.wheel, self.platform, self.options.namespace_pkg)

    def is_users_to_reach(self, link: Link) -> bool:
        """Excluding a library that the wheel holds leaves the link to it as it is."""
        if link.provider is None or link.provider in self.bundled or link.importer in self.bundled:
            return False
        placement = self.choices.placement(link)
        return placement is not None and placement.option == "exclude"

    def digest(self, node: Node) -> str:
        """The SHA-256 of a binary as it is before any edit."""
        if node in self.bundled and node not in self.stripped:
            return self.snapshots.of(self.bundled[node]).sha256
        digest = hashlib.sha256()
        with node.file.open("rb") as stream:
            while chunk := stream.read(1 << 20):
                digest.update(chunk)
        return digest.hexdigest()

    def file(self, node: Node) -> FileDraft:
        if node not in self.files:
            self.files[node] = FileDraft(node, self.platform, list(node.binary.run_path))
        return self.files[node]

    def member_at(self, location: str, near: Node | None) -> str:
        """The path in the wheel that installs to `location`, under the same root as `near`."""
        if near is None:
            return posixpath.relpath(location, self.platform.site)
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
