"""Stages that change no binary: they tell the user, and later runs, what was done."""

from dataclasses import replace

from wheelkit.analysis import Link, LoadModel, Objection, Step, Write
from wheelkit.analysis.manifest import manifest_member
from wheelkit.archive import dropped_signatures
from wheelkit.rules import SIGNATURE_REMOVED


def provenance(model: LoadModel) -> Step:
    if any(node.source for node in model.graph.nodes):
        from wheelkit.planning.bundle.provenance import record_provenance

        yield from record_provenance(model)


def manifest(model: LoadModel) -> Step:
    choices, graph, earlier = model.choices, model.graph, model.choices.manifest
    bundled = {node.member for node in graph.nodes if node.source}
    edited = {node.member for node in graph.nodes if node.edits or node.is_rewritten}

    def is_chosen_eager(link: Link) -> bool:
        return bool(choices.loading(link)) and not (choices.is_lazy(link) or link.proxy)

    def is_chosen_external(link: Link) -> bool:
        if link.name in choices.presumed:
            return False
        if graph.where(link) != "external":
            return choices.is_users_to_reach(link) and not model.is_found(link)
        return bool(link.where == "missing" or link.is_gpu or link.proxy or choices.placement(link))

    new = replace(
        earlier,
        lazy=earlier.lazy | {node.proxy.library for node in graph.runtime if node.proxy},
        external=frozenset(
            k.name if k.is_proxied else k.needed.name for k in graph.links if is_chosen_external(k)
        ),
        eager=frozenset((k.provider or k).name for k in graph.links if is_chosen_eager(k)),
        bundled=earlier.bundled | bundled,
        edited=earlier.edited | edited - bundled,
        added=earlier.added | {*edited, *model.view.written} - model.wheel.members.keys(),
        signatures_removed=earlier.signatures_removed
        | {node.member for node in graph.nodes if node.edits and node.binary.signed},
    )
    for key, items in model.view.remembered:
        new = replace(new, **{key: getattr(new, key) | items})
    if new != earlier:
        yield Write(manifest_member(model.wheel), new.to_bytes())


def voided_signatures(model: LoadModel) -> Step:
    changed = [node for node in model.graph.nodes if node.edits or node.is_rewritten]
    for node in (each for each in changed if each.edits and each.binary.signed):
        message = f"Editing {node.member} voids its signature, which is removed."
        yield Objection(SIGNATURE_REMOVED, node, message, "Sign it after the repair.")
    members = [*model.view.written, *(node.member for node in changed)]
    for member in dropped_signatures(model.wheel, members):
        message = f"{member} signs the old RECORD, so it is removed."
        yield Objection(SIGNATURE_REMOVED, None, message, "Sign after the repair.")
