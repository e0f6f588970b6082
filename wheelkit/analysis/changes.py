"""What a stage of a repair may ask for, and the wheel as it will be with all that done."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from wheelkit.analysis.nodes import Link, Node, Objection
from wheelkit.archive import Wheel, WheelName, Written
from wheelkit.core.binary import Edits, ImportedSymbol
from wheelkit.core.errors import VerificationError
from wheelkit.core.results import Action


class Write(NamedTuple):
    """A whole member, new or replaced."""

    member: str
    content: bytes | Path
    executable: bool | None = None


class Add(NamedTuple):
    node: Node


class Edit(NamedTuple):
    node: Node
    edits: Edits


class Move(NamedTuple):
    node: Node
    member: str
    location: str


class Swap(NamedTuple):
    """Other bytes for a binary, which load as its own do."""

    node: Node
    file: Path


class Bind(NamedTuple):
    """A later stage is to lead the loader from this link to this file."""

    link: Link
    provider: Node


class Defer(NamedTuple):
    """A later stage is to send these symbols through a proxy for the link's library."""

    link: Link
    symbols: tuple[ImportedSymbol, ...]
    # A file that uses them without a link of its own.
    borrower: Node | None = None
    binds_at_import: bool = False
    # The key of each module whose import is still to fail without the library, with the reason.
    needed_by: tuple[tuple[object, str], ...] = ()
    # Why a library that is costly to load is bound at import, as a clause.
    early_because: str = ""


class Leave(NamedTuple):
    """A library is not to be bundled, as if an option had said so."""

    name: str
    # Under site-packages, where another wheel ships it.
    folder: str = ""
    # The `exclude` pattern that matches its path.
    pattern: str = ""
    # Nothing proves that a requirement supplies it, so `check` is to go on warning of it.
    is_presumed: bool = False


class Remove(NamedTuple):
    member: str


class Remember(NamedTuple):
    """For one of the manifest's lists."""

    key: str
    items: frozenset[str]


class Retag(NamedTuple):
    filename: WheelName


class ForgetIntents:
    """From now on, only what the edits bring about counts."""


Change = (
    Write
    | Add
    | Edit
    | Move
    | Swap
    | Bind
    | Defer
    | Leave
    | Remove
    | Remember
    | Retag
    | ForgetIntents
)
# What a stage yields: changes, what to tell the user of them, and what is wrong.
Step = Iterable[Change | Action | Objection]


class Intents(NamedTuple):
    """What is decided, but no edit has brought about yet. Files and links go by their keys."""

    providers: Mapping[object, object] = MappingProxyType({})
    deferred: tuple[Defer, ...] = ()
    # Bundled files, whose names and places do not count until they are final.
    unseen: frozenset[object] = frozenset()


class WheelView(NamedTuple):
    """The input, under an overlay."""

    wheel: Wheel
    filename: WheelName
    nodes: tuple[Node, ...]
    written: Mapping[str, Written] = MappingProxyType({})
    intents: Intents = Intents()
    removed: frozenset[str] = frozenset()
    remembered: tuple[Remember, ...] = ()
    # What the stages so far have found wrong.
    objections: tuple[Objection, ...] = ()

    def with_changes(self, step: Step) -> WheelView:
        """Raises if the step writes one member in two ways."""
        nodes = {node.key: node for node in self.nodes}
        written: dict[str, Written] = {}
        filename, (providers, deferred, unseen) = self.filename, self.intents
        bound: dict[object, object] = {}
        removed, remembered, objections = self.removed, self.remembered, self.objections
        for change in step:
            match change:
                case Write(member, content, executable):
                    new = Written(content, executable=executable)
                    if written.setdefault(member, new) != new:
                        raise VerificationError(f"The plan has two contents for {member}.")
                case Add(node):
                    nodes[node.key] = node
                    unseen |= {node.key} if node.source else set()
                case Edit(node, more):
                    node = nodes[node.key]
                    edits = (node.edits or node.original.no_edits).then(more)
                    nodes[node.key] = replace(node, edits=edits, edited=node.original.edited(edits))
                case Move(node, member, location):
                    moved = replace(nodes[node.key], member=member, location=location)
                    nodes[node.key] = replace(moved, is_rewritten=True)
                case Swap(node, file):
                    nodes[node.key] = replace(nodes[node.key], file=file, is_rewritten=True)
                case Bind(link, provider):
                    bound[link.key] = provider.key
                case Defer():
                    deferred += (change,)
                case Remove(member):
                    removed |= {member}
                    nodes = {key: node for key, node in nodes.items() if node.member != member}
                case Remember():
                    remembered += (change,)
                case Retag(name):
                    filename = name
                case ForgetIntents():
                    providers, deferred, unseen = Intents()
                case Objection():
                    objections += (change,)
        same = {name for name, new in written.items() if self.holds(name, new.content)}
        intents = Intents({**providers, **bound}, deferred, unseen)
        written = {**self.written, **written}
        written = {name: new for name, new in written.items() if name not in same}
        return WheelView(
            self.wheel,
            filename,
            tuple(nodes.values()),
            written,
            intents,
            removed,
            remembered,
            objections,
        )

    @property
    def metadata(self) -> str:
        """The text that METADATA will have."""
        written = self.written.get(f"{self.wheel.dist_info}/METADATA")
        if written and isinstance(written.content, bytes):
            return written.content.decode()
        return self.wheel.metadata

    def holds(self, member: str, content: bytes | Path) -> bool:
        """Whether the input has that content there already."""
        return member in self.wheel.members and self.wheel.read(member) == content
