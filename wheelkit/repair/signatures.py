"""Warns of the signatures that a repair voids."""

from __future__ import annotations

from collections.abc import Collection

from wheelkit.archive import dropped_signatures
from wheelkit.graph.model import Node
from wheelkit.repair.draft import Draft


def report_signatures(draft: Draft, edits: Collection[Node]) -> None:
    for node in edits:
        if node.binary.signed:
            message = f"Editing {node.member} voids its Authenticode signature, which is removed."
            draft.report("signature-removed", "warning", node, message, "Sign it after the repair.")
    changed = [*draft.written, *(node.member for node in (*edits, *draft.stripped))]
    for member in dropped_signatures(draft.wheel, changed):
        message = f"{member} signs the old RECORD, so it is removed."
        draft.report("signature-removed", "warning", None, message, "Sign after the repair.")
