"""Binaries and the links between them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from wheelkit.catalog import Library
from wheelkit.core.binary import Binary, NeededLibrary, SymbolId, SymbolKind
from wheelkit.core.results import Role, Where
from wheelkit.formats.toolkits import TOOLKITS, naming
from wheelkit.graph.platform import Platform
from wheelkit.proxy.hook import is_hook_name
from wheelkit.proxy.table import ProxyContents

_MODULE_SUFFIX = re.compile(r"\.pyd$|\.(cpython-[^.]+|abi3t?|pypy[^.]+|graalpy[^.]+)\.so$", re.I)
# What auditwheel, delvewheel and wheelkit put after the stem of a bundled library.
_NAME_HASH = re.compile(r"(?:-[0-9a-f]{8,32})+(?=\.|$)")


def has_module_suffix(name: str) -> bool:
    return bool(_MODULE_SUFFIX.search(name))


def unhashed(name: str) -> str:
    return _NAME_HASH.sub("", name)


@dataclass(eq=False)
class Node:
    # Its path in the wheel, and once installed (see `Platform.site`).
    member: str
    location: str
    # Where its bytes are now: a scratch file, or the host's copy of a library that is only read.
    file: Path
    binary: Binary
    proxy: ProxyContents | None = None
    links: list[Link] = field(default_factory=list, repr=False)

    @property
    def name(self) -> str:
        return posixpath.basename(self.location)

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.location)

    @property
    def is_module(self) -> bool:
        stem = self.name.removesuffix(".so")
        return has_module_suffix(self.name) or stem in self.binary.module_names

    @property
    def is_wheelkits(self) -> bool:
        return self.proxy is not None or is_hook_name(self.name)

    @cached_property
    def exports(self) -> dict[SymbolId, SymbolKind]:
        with naming(self.member):
            return TOOLKITS[self.binary.format].read_exports(self.file)

    def forget_exports(self) -> None:
        """A C++ library's take tens of megabytes. They are read again if needed."""
        vars(self).pop("exports", None)


@dataclass(eq=False)
class Link:
    """One library that a binary needs."""

    importer: Node
    needed: NeededLibrary
    # The real library's name; `needed.name` may be a proxy's.
    name: str
    library: Library | None
    where: Where
    provider: Node | None = None
    # The proxy through which it is lazy already.
    proxy: Node | None = None
    # Whether the loader, unaided, finds the proxy if there is one and otherwise the provider.
    found: bool = True
    # The wheel has several providers and no path picks one, so Python code presumably does.
    ambiguous: bool = False

    @property
    def is_lazy(self) -> bool:
        return self.proxy is not None or self.needed.delayed

    @property
    def cuda_major(self) -> int | None:
        """What the library's name shows, if anything."""
        return self.library.cuda_major(unhashed(self.name)) if self.library else None

    @property
    def is_driver(self) -> bool:
        return self.library is not None and self.library.driver

    @property
    def is_gpu(self) -> bool:
        return self.library is not None and self.library.in_group("gpu")


def is_eager(link: Link) -> bool:
    return not link.is_lazy


def closure(
    starts: Iterable[Node], follow: Callable[[Link], bool] = bool
) -> dict[Node, Node | None]:
    """Each node that `starts` lead to, breadth first, with the node that led to it."""
    parents: dict[Node, Node | None] = dict.fromkeys(starts)
    queue = list(parents)
    for node in queue:
        for link in node.links:
            if link.provider and link.provider not in parents and follow(link):
                parents[link.provider] = node
                queue.append(link.provider)
    return parents


@dataclass(frozen=True, eq=False)
class Graph:
    platform: Platform
    # The binaries that the platform can load, without wheelkit's proxies and hook.
    nodes: tuple[Node, ...]
    runtime: tuple[Node, ...] = ()
    # Binaries of another format or architecture. Their links are not followed.
    foreign: tuple[Node, ...] = ()

    @property
    def links(self) -> list[Link]:
        return [link for node in self.nodes for link in node.links]

    @cached_property
    def roots(self) -> list[Node]:
        """What something outside the graph loads: modules first."""
        imported = {link.provider for link in self.links}
        return [
            *(node for node in self.nodes if node.is_module),
            *(node for node in self.nodes if not node.is_module and node not in imported),
        ]

    @cached_property
    def reached(self) -> set[Node]:
        """All but the plugins. A wheel without modules (ctypes, cffi) has none."""
        return set(closure([node for node in self.nodes if node.is_module] or self.nodes))

    def role(self, node: Node) -> Role:
        if node.is_module:
            return "module"
        if node.binary.executable:
            return "program"
        return "library" if node in self.reached or node in self.foreign else "plugin"

    @cached_property
    def _parents(self) -> dict[Node, Node | None]:
        modules = [node for node in self.roots if node.is_module]
        return closure(self.roots) | closure(modules) | closure(modules, is_eager)

    def path_to(self, node: Node) -> list[Node]:
        """The shortest way to `node`, from a module and by eager links where there is one."""
        steps = [node]
        while (parent := self._parents.get(steps[-1])) and parent not in steps:
            steps.append(parent)
        return steps[::-1]

    def chain(self, node: Node, *ending: str) -> tuple[str, ...]:
        return (*(step.member for step in self.path_to(node)), *ending)
