"""Binaries, the links between them, and what may be wrong with one."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from wheelkit.catalog import Library
from wheelkit.core.binary import Binary, Edits, NeededLibrary, SymbolId
from wheelkit.core.results import Severity, Where
from wheelkit.formats import has_module_suffix, unhashed
from wheelkit.proxy.hook import is_hook_name
from wheelkit.proxy.spec import OPENER_STEM, Proxy, ProxySpec
from wheelkit.proxy.table import ProxyContents
from wheelkit.rules.rule import Rule

# What a platform makes of a library's name.
Kind = Literal[
    "foundation",  # works only as the machine's own copy
    "system",  # on every machine, though a wheel may bring its own
    "promised",  # on every machine as far as the wheel's tag says so
    "namesake",  # on every machine, but projects use the name too
    "python",  # its symbols are in the interpreter already
    "redistributable",  # a compiler's runtime, which users may have installed
    "foreign-libc",
    "other",
]
SYSTEM_KINDS = ("foundation", "system", "promised", "namesake")


class Placed(NamedTuple):
    """A binary as the loader's search sees it. Without a folder, nothing is relative to it."""

    binary: Binary
    folder: str | None


class Source(NamedTuple):
    """Where a bundled library came from."""

    path: Path
    real_path: Path
    # The private copy that was made of it, and its hash.
    snapshot: Path
    sha256: str
    # Itself and its importers, as they lie on the host.
    chain: tuple[Placed, ...]
    # No link names it, so it must keep its name.
    opened_by_name: bool = False


@dataclass(frozen=True, eq=False)
class Node:
    """One binary of the wheel."""

    # Its path in the wheel, and once installed (see `Platform.site`).
    member: str
    location: str
    # Where its bytes are now, and what they say.
    file: Path
    original: Binary
    proxy_contents: ProxyContents | None = None
    source: Source | None = None
    # For a proxy that is being added.
    made_from: tuple[ProxySpec, Proxy] | None = None
    # It is not in the input as it stands, whatever its edits: it is bundled, moved or stripped.
    is_rewritten: bool = False
    edits: Edits | None = None
    # As it will be after the edits.
    edited: Binary | None = None
    # Stays the same when a plan moves or edits the file.
    key: object = field(default_factory=object)

    @property
    def binary(self) -> Binary:
        return self.edited or self.original

    @property
    def name(self) -> str:
        return self.location.rpartition("/")[2]

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.location)

    @property
    def is_module(self) -> bool:
        name = self.name
        return has_module_suffix(name) or name.removesuffix(".so") in self.original.module_names

    @property
    def is_in_wheel(self) -> bool:
        return self.member != self.location

    @property
    def is_made_by_wheelkit(self) -> bool:
        return (
            self.proxy_contents is not None
            or is_hook_name(self.name)
            or self.name.startswith(OPENER_STEM)
        )


@dataclass(frozen=True, eq=False, slots=True)
class Link:
    """One library that a binary needs."""

    importer: Node
    needed: NeededLibrary
    # The library's name as it was linked; `needed.name` may be a proxy's.
    name: str
    library: Library | None
    kind: Kind
    where: Where
    # The wheel's copy, whether or not the loader will find it.
    provider: Node | None = None
    # The proxy through which it is lazy, or whether one is planned.
    proxy: Node | None = None
    is_deferred: bool = False

    @property
    def key(self) -> tuple[object, str, bool]:
        return self.importer.key, self.name, self.needed.delayed

    @property
    def is_proxied(self) -> bool:
        return self.proxy is not None or self.is_deferred

    @property
    def is_optional(self) -> bool:
        """Whether its proxy binds it, or placeholders, as the importer loads."""
        return bool(
            self.proxy and self.proxy.proxy_contents and self.proxy.proxy_contents.binds_at_import
        )

    @property
    def is_lazy(self) -> bool:
        return self.is_proxied or self.needed.delayed

    @property
    def is_system(self) -> bool:
        """Whether the system has the library, even if an option says not to count on that."""
        return self.where == "system" or (self.kind == "promised" and not self.provider)

    @property
    def wanted(self) -> list[SymbolId]:
        """What the library must have for the import or, through a proxy, for the calls."""
        if self.proxy and self.proxy.proxy_contents:
            return list(self.proxy.proxy_contents.functions)
        return [symbol.id for symbol in self.needed.symbols if not symbol.weak]

    @property
    def cuda_major(self) -> int | None:
        """The CUDA major version that the library's name shows, if any."""
        return self.library.cuda_major(unhashed(self.name)) if self.library else None

    @property
    def is_driver(self) -> bool:
        return self.library is not None and self.library.driver

    @property
    def is_framework(self) -> bool:
        return self.library is not None and self.library.framework is not None

    @property
    def is_gpu(self) -> bool:
        return self.library is not None and self.library.in_group("gpu")


def is_eager(link: Link) -> bool:
    return not link.is_lazy


def lineage(node: Node, parents: Mapping[Node, Node | None]) -> list[Node]:
    """The node, the one that led to it, and so on."""
    steps = [node]
    parent = parents.get(node)
    while parent and parent not in steps:
        steps.append(parent)
        parent = parents.get(parent)
    return steps


class Objection(NamedTuple):
    """A finding, before the model has given it a chain and a severity."""

    rule: Rule
    node: Node | None
    message: str
    fix: str = ""
    # The library at fault, which ends the chain.
    library: str = ""
    # None for the rule's own.
    severity: Severity | None = None
    # `node` cannot load, so the severity depends on what needs it.
    blocks: bool = False
    # The entries for which that is so, if not for all.
    entries: tuple[Node, ...] = ()
    # The member that it is about, if that is no binary.
    file: str | None = None
    # The libraries that lack a symbol which `node` imports.
    culprits: tuple[Node, ...] = ()
    # As in a `Finding`: the options of `repair` that cure it.
    remedy: tuple[str, ...] | None = None

    def cured_by(self, *options: str) -> Objection:
        """A copy with these options as its remedy. With none, a plain repair cures it."""
        return self._replace(remedy=options)

    def with_fix(self, fix: str) -> Objection:
        """A copy with other advice, and so without the remedy that went with the old advice."""
        return self._replace(fix=fix, remedy=None)

    def doubted(self, doubt: str) -> Objection:
        """A copy that is only a warning, with a sentence on why the file may load after all."""
        return self._replace(message=f"{self.message} {doubt}", severity="warning", blocks=False)

    def left_uncured(self) -> Objection:
        """A copy for a fault that the repair leaves in place.

        It is an error if bundling brought it in, and a warning if the wheel came with it.
        """
        is_new = self.node is not None and self.node.source is not None
        return self._replace(severity="error" if is_new else "warning", blocks=False)

    @property
    def is_error(self) -> bool:
        return (self.severity or self.rule.severity) == "error"


def cannot_load(rule: Rule, node: Node, cause: str, fix: str, library: str = "") -> Objection:
    return Objection(rule, node, f"{cause}.", fix, library, blocks=True)
