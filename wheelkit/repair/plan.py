"""From a graph and the user's choices to a plan. No output is written here."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from wheelkit.archive import Wheel, WheelName, dropped_signatures
from wheelkit.archive.changes import Removed
from wheelkit.binary import Edits
from wheelkit.graph.choices import Choices
from wheelkit.graph.describe import describe, where_is
from wheelkit.graph.manifest import manifest_member
from wheelkit.graph.model import Graph, Link, Node
from wheelkit.repair.bundle import Bundler
from wheelkit.repair.draft import Draft, PlacedProxy
from wheelkit.repair.fitness import require_own_platform
from wheelkit.repair.gpu_extra import plan_gpu_extra
from wheelkit.repair.hygiene import clean_elf_links, clean_pe_links
from wheelkit.repair.lazy import choose_lazy
from wheelkit.repair.naming import name_bundled
from wheelkit.repair.proxies import plan_proxies
from wheelkit.repair.reach import make_reachable
from wheelkit.repair.retag import plan_tags
from wheelkit.repair.scripts import move_scripts
from wheelkit.repair.status_module import plan_status_module
from wheelkit.repair.unbundled import report_external_gpu_libraries
from wheelkit.results import WheelReport
from wheelkit.wording import listed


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
    draft = Draft(wheel, choices, graph, wheel.filename)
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
    _write_manifest(draft, lazy, {*edits, *draft.stripped})
    _report_signatures(draft, edits)
    report = WheelReport(
        str(wheel.path),
        binaries=describe(draft.graph, choices, lazy),
        findings=tuple(draft.findings),
        actions=tuple(draft.actions),
    )
    new = [*draft.bundled, *draft.moved]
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


def _write_manifest(draft: Draft, lazy: Collection[Link], edits: Collection[Node]) -> None:
    choices, earlier, links = draft.choices, draft.choices.manifest, draft.graph.links
    bundled = {node.member for node in draft.bundled}
    new_members = {*draft.written, *draft.copied, *(node.member for node in draft.moved)}

    def chosen_eager(link: Link) -> bool:
        choice = choices.loading(link)
        return choice is not None and choice.option == "eager" and not link.proxy

    def chosen_external(link: Link) -> bool:
        if where_is(link, choices) != "external":
            return not link.found and draft.is_users_to_reach(link)
        return bool(link.where == "missing" or link.is_gpu or link.proxy or choices.placement(link))

    def installed_name(link: Link) -> str:
        return link.provider.name if link.provider else link.name

    manifest = replace(
        earlier,
        lazy=earlier.lazy | {installed_name(link) for link in lazy},
        external=frozenset(link.name for link in links if chosen_external(link)),
        eager=frozenset(installed_name(link) for link in links if chosen_eager(link)),
        bundled=earlier.bundled | bundled,
        edited=earlier.edited | {node.member for node in edits} - bundled,
        added=earlier.added | bundled | new_members - draft.wheel.members.keys(),
        signatures_removed=earlier.signatures_removed
        | {n.member for n in edits if n.binary.signed},
    )
    if manifest != earlier:
        draft.write(manifest_member(draft.wheel), manifest.to_bytes())


def _report_signatures(draft: Draft, edits: Collection[Node]) -> None:
    for node in edits:
        if node.binary.signed:
            message = f"Editing {node.member} voids its Authenticode signature, which is removed."
            draft.report("signature-removed", "warning", node, message, "Sign it after the repair.")
    changed = [*draft.written, *(node.member for node in (*edits, *draft.stripped))]
    for member in dropped_signatures(draft.wheel, dict.fromkeys(changed, Removed())):
        message = f"{member} signs the old RECORD, so it is removed."
        draft.report("signature-removed", "warning", None, message, "Sign after the repair.")
