"""The last stages. They change no binary, and tell the user and later runs what was done."""

from dataclasses import replace

from wheelkit.analysis import Link, LoadModel, Objection, Step, Write
from wheelkit.analysis.manifest import Manifest, manifest_member
from wheelkit.archive import dropped_signatures
from wheelkit.archive.wheel.metadata import field_values
from wheelkit.planning.bundle.provenance import record_provenance
from wheelkit.planning.bundle.sbom import render_sbom, sbom_member
from wheelkit.rules import SIGNATURE_REMOVED


def provenance(model: LoadModel) -> Step:
    if any(node.source for node in model.graph.nodes):
        yield from record_provenance(model)
    elif model.view.removed and sbom_member(model) in model.wheel.members:
        # The SBOM of an earlier repair has to follow the files that are renamed or dropped.
        yield Write(sbom_member(model), render_sbom(model, {}, {}))


def manifest(model: LoadModel) -> Step:
    earlier = model.choices.manifest
    new = _with_libraries(earlier, model)
    new = _with_files(new, model)
    new = _with_requirements(new, model)
    for key, items in model.view.remembered:
        new = replace(new, **{key: getattr(new, key) | items})
    if new != earlier:
        yield Write(manifest_member(model.wheel), new.to_bytes())


def voided_signatures(model: LoadModel) -> Step:
    changed = [node for node in model.graph.nodes if node.edits or node.is_rewritten]
    for node in changed:
        if node.edits and node.binary.signed:
            message = f"Editing {node.member} voids its signature, which is removed."
            yield Objection(SIGNATURE_REMOVED, node, message, "Sign it after the repair.")
    members = [*model.view.written, *(node.member for node in changed)]
    for member in dropped_signatures(model.wheel, members):
        message = f"{member} signs the old RECORD, so it is removed."
        yield Objection(SIGNATURE_REMOVED, None, message, "Sign after the repair.")


STAGES = (provenance, manifest, voided_signatures)


def _with_libraries(earlier: Manifest, model: LoadModel) -> Manifest:
    external, eager = set(), set()
    for link in model.graph.links:
        if _is_chosen_external(model, link):
            external.add(link.name if link.is_proxied else link.needed.name)
        if _is_chosen_eager(model, link):
            eager.add(link.provider.name if link.provider else link.name)
    lazy = {node.proxy_contents.library for node in model.graph.runtime if node.proxy_contents}
    return replace(
        earlier, lazy=earlier.lazy | lazy, external=frozenset(external), eager=frozenset(eager)
    )


def _is_chosen_eager(model: LoadModel, link: Link) -> bool:
    has_choice = model.choices.loading(link) is not None
    return has_choice and not (model.choices.is_lazy(link) or link.proxy)


def _is_chosen_external(model: LoadModel, link: Link) -> bool:
    choices = model.choices
    if link.name in choices.presumed:
        return False
    if model.graph.where(link) != "external":
        return choices.is_users_to_reach(link) and not model.is_found(link)
    return bool(link.where == "missing" or link.is_gpu or link.proxy or choices.placement(link))


def _with_files(earlier: Manifest, model: LoadModel) -> Manifest:
    nodes = model.graph.nodes
    bundled = {node.member for node in nodes if node.source}
    changed = {node.member for node in nodes if node.edits or node.is_rewritten}
    added = {*changed, *model.view.written} - model.wheel.members.keys()
    unsigned = {node.member for node in nodes if node.edits and node.binary.signed}

    def followed(recorded: frozenset[str]) -> frozenset[str]:
        """A file that an earlier repair recorded may be renamed now, or dropped as a copy."""
        return frozenset(filter(None, map(model.view.path_now, recorded)))

    return replace(
        earlier,
        bundled=followed(earlier.bundled) | bundled,
        edited=followed(earlier.edited) | (changed - bundled),
        added=followed(earlier.added) | added,
        signatures_removed=followed(earlier.signatures_removed) | unsigned,
    )


def _with_requirements(earlier: Manifest, model: LoadModel) -> Manifest:
    before = set(model.wheel.requirements)
    after = set(field_values(model.view.metadata, "Requires-Dist"))
    return replace(
        earlier,
        requirements_added=earlier.requirements_added | (after - before),
        requirements_removed=earlier.requirements_removed | (before - after),
    )
