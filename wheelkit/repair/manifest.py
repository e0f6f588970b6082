"""Records in the wheel what a repair chose and did, for later repairs and checks."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from wheelkit.graph.describe import where_is
from wheelkit.graph.manifest import manifest_member
from wheelkit.graph.model import Link, Node
from wheelkit.repair.draft import Draft


def plan_manifest(draft: Draft, lazy: Collection[Link], edits: Collection[Node]) -> None:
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
