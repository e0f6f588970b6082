"""What a stage of a repair may ask for, and the wheel as it will be with all that done.

A repair runs in stages. Each yields a step, a series of the changes defined here, and nothing is
written until all have run. A proxy is a small library that stands in for one that loads lazily.
"""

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
    """Adds a binary to the wheel."""

    node: Node


class Edit(NamedTuple):
    node: Node
    edits: Edits


class Move(NamedTuple):
    node: Node
    member: str
    location: str


class Swap(NamedTuple):
    """Replaces a binary's bytes with others that load in the same way, such as a stripped copy."""

    node: Node
    file: Path


class Bind(NamedTuple):
    """Chooses the file that serves a link. A later stage makes the loader find it."""

    link: Link
    provider: Node


class Defer(NamedTuple):
    """Makes a link lazy. A later stage sends these symbols through a proxy for its library."""

    link: Link
    symbols: tuple[ImportedSymbol, ...]
    # The file that uses the symbols, if it is not the importer and has no link of its own.
    borrower: Node | None = None
    # The library is still to load with its importer, wherever it is installed.
    binds_at_import: bool = False
    # The key of each module whose import is still to fail without the library, with the reason.
    needed_by: tuple[tuple[object, str], ...] = ()
    # Why a library that is costly to load is bound at import, as a clause.
    early_because: str = ""


class Leave(NamedTuple):
    """Leaves a library out of the wheel, as if --exclude or --provided-by had named it."""

    name: str
    # The folder under site-packages in which another wheel ships it, if one does.
    folder: str = ""
    # The `exclude` pattern that matches its path.
    pattern: str = ""
    # Nothing proves that a requirement supplies it, so `check` is to go on warning of it.
    is_presumed: bool = False


class Remove(NamedTuple):
    member: str


class Remember(NamedTuple):
    """Adds items to one of the lists in the manifest, the wheel's record of its repairs."""

    key: str
    items: frozenset[str]


class Retag(NamedTuple):
    filename: WheelName


class ForgetIntents:
    """Drops the `Intents`, so that later models show only what the edits really bring about."""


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
    """What has been decided but not yet carried out. Files and links are given by their keys."""

    # The file that a `Bind` chose for each link.
    providers: Mapping[object, object] = MappingProxyType({})
    deferred: tuple[Defer, ...] = ()
    # Newly bundled files. Their names and places are not final, so a link gets one only through a
    # `Bind`, and never by a search.
    unseen: frozenset[object] = frozenset()


class WheelView(NamedTuple):
    """The input wheel, as it will be with the changes so far."""

    wheel: Wheel
    filename: WheelName
    nodes: tuple[Node, ...]
    written: Mapping[str, Written] = MappingProxyType({})
    intents: Intents = Intents()
    removed: frozenset[str] = frozenset()
    # For each file that has been moved, the path that it was given.
    moved: Mapping[str, str] = MappingProxyType({})
    remembered: tuple[Remember, ...] = ()
    # What the stages so far have found wrong.
    objections: tuple[Objection, ...] = ()

    def with_changes(self, step: Step) -> WheelView:
        """The view after a step. Raises if the step writes one member in two ways."""
        nodes = {node.key: node for node in self.nodes}
        written: dict[str, Written] = {}
        bound: dict[object, object] = {}
        view = self
        for change in step:
            match change:
                case Write(member, content, executable):
                    new = Written(content, executable=executable)
                    if written.setdefault(member, new) != new:
                        raise VerificationError(f"The plan has two contents for {member}.")
                case Add(node):
                    nodes[node.key] = node
                case Edit() | Move() | Swap():
                    key = change.node.key
                    nodes[key] = _changed_node(nodes[key], change)
                case Bind(link, provider):
                    bound[link.key] = provider.key
                case Remove(member):
                    nodes = {key: node for key, node in nodes.items() if node.member != member}
            view = view._with_record_of(change)
        return view._replace(
            nodes=tuple(nodes.values()),
            written=self._written_after(written),
            intents=view.intents._replace(providers={**view.intents.providers, **bound}),
        )

    def _with_record_of(self, change: Change | Action | Objection) -> WheelView:
        """Applies what a change does other than to the files and to the links' providers."""
        intents = self.intents
        match change:
            case Add(node) if node.source:
                unseen = intents.unseen | {node.key}
                return self._replace(intents=intents._replace(unseen=unseen))
            case Defer():
                deferred = (*intents.deferred, change)
                return self._replace(intents=intents._replace(deferred=deferred))
            case ForgetIntents():
                return self._replace(intents=Intents())
            case Remove(member):
                return self._replace(removed=self.removed | {member})
            case Move(node, member):
                return self._replace(moved={**self.moved, node.member: member})
            case Remember():
                return self._replace(remembered=(*self.remembered, change))
            case Retag(filename):
                return self._replace(filename=filename)
            case Objection():
                return self._replace(objections=(*self.objections, change))
        return self

    def _written_after(self, writes: Mapping[str, Written]) -> dict[str, Written]:
        """The members to write once `writes` are added, less any that equal the input's own."""
        written = {**self.written, **writes}
        for member, new in writes.items():
            if self.holds(member, new.content):
                del written[member]
        return written

    @property
    def metadata(self) -> str:
        """The text that METADATA will have."""
        written = self.written.get(f"{self.wheel.dist_info}/METADATA")
        if written and isinstance(written.content, bytes):
            return written.content.decode()
        return self.wheel.metadata

    def path_now(self, member: str) -> str | None:
        """The path that a member of the input will have, or None if it is dropped."""
        return self.moved.get(member) if member in self.removed else member

    def holds(self, member: str, content: bytes | Path) -> bool:
        """Whether the input wheel already has this member with this content."""
        return member in self.wheel.members and self.wheel.read(member) == content


def _changed_node(node: Node, change: Edit | Move | Swap) -> Node:
    match change:
        case Edit():
            earlier_edits = node.edits or node.original.no_edits
            edits = earlier_edits.then(change.edits)
            return replace(node, edits=edits, edited=node.original.edited(edits))
        case Move():
            return replace(node, member=change.member, location=change.location, is_rewritten=True)
        case Swap():
            return replace(node, file=change.file, is_rewritten=True)
