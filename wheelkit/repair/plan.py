"""From a graph and the user's choices to a plan. No output is written here."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from wheelkit.archive import Wheel, WheelName
from wheelkit.core.binary import Edits
from wheelkit.core.results import WheelReport
from wheelkit.core.wording import listed
from wheelkit.graph.choices import Choices
from wheelkit.graph.describe import describe
from wheelkit.graph.model import Graph, Node
from wheelkit.repair.bundle import Bundler
from wheelkit.repair.draft import Draft, PlacedProxy
from wheelkit.repair.fitness import require_own_platform
from wheelkit.repair.gpu_extra import plan_gpu_extra
from wheelkit.repair.hygiene import clean_elf_links, clean_pe_links
from wheelkit.repair.lazy import choose_lazy
from wheelkit.repair.manifest import plan_manifest
from wheelkit.repair.naming import name_bundled
from wheelkit.repair.proxies import plan_proxies
from wheelkit.repair.reach import make_reachable
from wheelkit.repair.retag import plan_tags
from wheelkit.repair.scripts import move_scripts
from wheelkit.repair.signatures import report_signatures
from wheelkit.repair.snapshots import Snapshots
from wheelkit.repair.status_module import plan_status_module
from wheelkit.repair.unbundled import report_external_gpu_libraries


@dataclass(frozen=True)
class Plan:
    filename: WheelName
    # The wheel as it will be. With an error among its findings, the rest of the plan is empty.
    report: WheelReport
    edits: Mapping[Node, Edits] = field(default_factory=dict)
    # Binaries that are not in the input as they stand: bundled, moved or stripped.
    rewritten: tuple[Node, ...] = ()
    proxies: tuple[PlacedProxy, ...] = ()
    written: Mapping[str, bytes | Path] = field(default_factory=dict)
    # New and rewritten members that get the executable bit.
    executable: frozenset[str] = frozenset()


def plan_repair(wheel: Wheel, graph: Graph, choices: Choices, scratch: Path) -> Plan:
    draft = Draft(wheel, choices, graph, wheel.filename, Snapshots(scratch))
    require_own_platform(draft)
    if draft.is_refused:
        return _refusal(draft)
    bundler = Bundler(draft)
    bundler.bundle()
    if not draft.is_refused:
        draft.findings += choices.unmatched(draft.graph.links)
    if draft.platform.format == "elf":
        move_scripts(draft)
        clean_elf_links(draft)
    imports = choose_lazy(draft, bundler.reference)
    for node in draft.graph.nodes:
        node.forget_exports()
    if draft.is_refused:
        return _refusal(draft)

    lazy = {each.link for each in imports}
    if draft.options.strip and draft.platform.format == "elf":
        from wheelkit.repair.strip import strip_binaries

        strip_binaries(draft, scratch)
    name_bundled(draft, lazy)
    make_reachable(draft, lazy)
    plan_proxies(draft, imports)
    if draft.platform.format == "pe":
        clean_pe_links(draft)
    else:
        plan_tags(draft)
    report_external_gpu_libraries(draft)
    plan_gpu_extra(draft, lazy)
    plan_status_module(draft)
    edits = {node: edit for node, file in draft.files.items() if (edit := file.edits())}
    _require_patcher(draft, edits)
    if draft.is_refused:
        return _refusal(draft)

    if draft.bundled:
        from wheelkit.repair.provenance.record import record_provenance

        record_provenance(draft)
    plan_manifest(draft, lazy, {*edits, *draft.stripped})
    report_signatures(draft, edits)
    report = WheelReport(
        str(wheel.path),
        binaries=describe(draft.graph, choices, lazy),
        findings=tuple(draft.findings),
        actions=tuple(draft.actions),
    )
    new = {*draft.bundled, *draft.moved}
    return Plan(
        draft.filename,
        report,
        edits,
        tuple(node for node in draft.graph.nodes if node in new or node in draft.stripped),
        tuple(draft.proxies),
        {**draft.written, **draft.copied},
        frozenset((*(node.member for node in new), *draft.moved.values())),
    )


def _refusal(draft: Draft) -> Plan:
    binaries = describe(draft.graph, draft.choices)
    report = WheelReport(str(draft.wheel.path), None, binaries, tuple(draft.findings))
    return Plan(draft.filename, report)


def _require_patcher(draft: Draft, edits: Collection[Node]) -> None:
    if edits and draft.options.patcher == "none" and draft.platform.format == "elf":
        message = f"--patcher none forbids the edits that {listed(n.member for n in edits)} need."
        draft.report("edit-forbidden", "error", None, message, "Drop the option.")
