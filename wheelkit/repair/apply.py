"""Turns a plan into changes to the archive, and verifies every binary that it writes."""

from __future__ import annotations

import io
from collections.abc import Mapping
from dataclasses import replace

from wheelkit.archive import Written
from wheelkit.core.splice import Splice, SplicedFile
from wheelkit.formats.toolkits import TOOLKITS, naming
from wheelkit.graph.model import Node
from wheelkit.repair.plan import Plan


def changes_for(plan: Plan) -> dict[str, Written]:
    splices: dict[Node, tuple[Splice, ...]] = dict.fromkeys(plan.rewritten, ())
    for node, edits in plan.edits.items():
        with naming(node.member):
            splices[node] = TOOLKITS[node.binary.format].edit(node.file, edits)
    changes = {name: Written(content) for name, content in plan.written.items()}
    changes |= {node.member: Written(node.file, each) for node, each in splices.items()}
    for member in plan.executable:
        changes[member] = replace(changes[member], executable=True)
    return changes


def verify(plan: Plan, changes: Mapping[str, Written]) -> None:
    for placed in plan.proxies:
        with naming(placed.member):
            TOOLKITS[placed.format].verify_proxy(placed.spec, placed.proxy)
    for node, edits in plan.edits.items():
        with naming(node.member), node.file.open("rb") as original:
            edited = io.BufferedReader(SplicedFile(original, changes[node.member].splices))
            TOOLKITS[node.binary.format].verify_edits(node.file, node.binary, edits, edited)
