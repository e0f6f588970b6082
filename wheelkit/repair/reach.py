"""Makes the loader find each library that stays eager."""

from __future__ import annotations

from collections.abc import Collection

from wheelkit.graph.model import Link
from wheelkit.repair.draft import Draft


def make_reachable(draft: Draft, lazy: Collection[Link]) -> None:
    bundled = set(draft.bundled)
    for link in draft.graph.links:
        if link in lazy or link.proxy:
            continue
        file = draft.file(link.importer)
        if link.provider and (not link.found or link.importer in bundled):
            if link.provider.name.lower() != link.needed.name.lower():
                file.rename_needed[link.needed.name] = link.provider.name
            if draft.platform.format == "elf":
                file.reach(link.provider.folder)
        elif draft.platform.format == "elf" and (folder := draft.choices.providing_folder(link)):
            file.reach(f"{draft.platform.site}/{folder}")
