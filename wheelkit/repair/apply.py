"""Turns a plan into changes to the archive, and verifies every binary that it writes."""

from __future__ import annotations

import io
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wheelkit.archive import Change, Spliced, Written
from wheelkit.binary import Edits
from wheelkit.errors import OutputError
from wheelkit.formats import TOOLKITS, naming
from wheelkit.graph.model import Node
from wheelkit.repair.plan import Plan
from wheelkit.splice import Splice, SplicedFile, spliced_chunks


def changes_for(plan: Plan, scratch: Path) -> dict[str, Change]:
    changes: dict[str, Change] = {name: Written(data) for name, data in plan.written.items()}
    for placed in plan.proxies:
        with naming(placed.member):
            TOOLKITS["pe" if placed.member.endswith(".dll") else "elf"].verify_proxy(
                placed.spec, placed.proxy
            )
    splices = {node: _verified_splices(node, edits) for node, edits in plan.edits.items()}
    for number, node in enumerate(plan.rewritten):
        content = node.file
        if node in splices:
            content = _write_edited(node, splices.pop(node), scratch / f"edited-{number}")
        changes[node.member] = Written(content)
    for member in plan.executable:
        change = changes[member]
        assert isinstance(change, Written)
        changes[member] = replace(change, executable=True)
    changes.update((node.member, Spliced(node.file, edits)) for node, edits in splices.items())
    return changes


def _verified_splices(node: Node, edits: Edits) -> tuple[Splice, ...]:
    toolkit = TOOLKITS[node.binary.format]
    with naming(node.member), node.file.open("rb") as original:
        splices = toolkit.edit(node.file, edits)
        edited = io.BufferedReader(SplicedFile(original, splices))
        toolkit.verify_edits(node.file, node.binary, edits, edited)
    return splices


def _write_edited(node: Node, splices: Sequence[Splice], destination: Path) -> Path:
    try:
        with destination.open("wb") as file:
            file.writelines(spliced_chunks(node.file, splices))
    except OSError as error:
        raise OutputError(
            f"Cannot write a scratch copy of {node.file}: {error.strerror}.",
            "Free some space, or set TMPDIR to a folder that has it.",
        ) from error
    return destination
