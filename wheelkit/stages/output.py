"""Turns a planned wheel into changes to the archive, and verifies every binary that it writes."""

from collections.abc import Mapping

from wheelkit.analysis.changes import WheelView
from wheelkit.archive import Change, Removed, Written
from wheelkit.formats import naming, toolkit, verify_splices


def changes_for(view: WheelView) -> dict[str, Change]:
    """What the archive's writer has to do, by member."""
    changes: dict[str, Change] = {**view.written, **dict.fromkeys(view.removed, Removed())}
    for node in view.nodes:
        if not (node.edits or node.is_rewritten):
            continue
        with naming(node.member):
            splices = toolkit(node.binary.format).edit(node.file, node.edits) if node.edits else ()
        # A member that was there keeps its permissions.
        is_new = node.member not in view.wheel.members
        changes[node.member] = Written(node.file, splices, executable=True if is_new else None)
    return changes


def verify(view: WheelView, changes: Mapping[str, Change]) -> None:
    for node in view.nodes:
        with naming(node.member):
            if node.made_from:
                toolkit(node.binary.format).verify_proxy(*node.made_from)
            elif node.edits and isinstance(change := changes[node.member], Written):
                verify_splices(node.file, node.original, node.edits, change.splices)
