"""Where a lazy library will be looked for."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Sequence
from typing import TypeVar

from wheelkit.core.binary import for_format
from wheelkit.core.results import Action
from wheelkit.graph.model import Link, unhashed
from wheelkit.graph.resolve import origin_folder
from wheelkit.proxy.spec import Search
from wheelkit.repair.draft import Draft

_Item = TypeVar("_Item")


def search_for(draft: Draft, links: Sequence[Link], folder: str, major: int | None) -> Search:
    """For a proxy in `folder` that serves these links to one library."""
    link, platform, catalog = links[0], draft.platform, draft.catalog
    library, format, arch = link.library, platform.format, platform.arch
    itself = [library] if library else []
    group = library and library.group
    relatives = itself + [each for each in catalog.libraries if group and each.group == group]
    provided = list(filter(None, [draft.choices.providing_folder(link)]))
    run_path = _distinct(*(_run_path(draft, each, major) for each in links))
    advice = {
        glob: each.advice(major) for each in relatives for glob in for_format(each.files, format)
    }
    return Search(
        driver=bool(library and (library.driver or library.system) and not link.provider),
        family=f"{library.family} {major or ''}" if library and library.family else "",
        site=posixpath.relpath(platform.site, folder),
        shipped_in=posixpath.relpath(link.provider.folder, folder) if link.provider else "",
        run_path=tuple(posixpath.relpath(to, folder) if own else to for to, own in run_path),
        pip_folders=_distinct(
            provided, *(each.pip_folders(format, arch, major) for each in itself)
        ),
        other_folders=_distinct(provided, *(e.pip_folders(format, arch, major) for e in relatives)),
        homes=_distinct(*(each.homes for each in relatives)),
        companions=library.companions(unhashed(link.name), format, major) if library else (),
        drivers=for_format(_distinct(*(e.files for e in catalog.libraries if e.driver)), format),
        relatives=tuple(advice.items()),
    )


def keep_reachable(draft: Draft, eager: Link, lazy: Sequence[Link], major: int | None) -> None:
    """An ELF importer that stays eager may have relied on a lazy one to load the library first."""
    platform, importer = draft.platform, eager.importer
    if eager.provider:
        folders = [] if eager.ambiguous else [eager.provider.folder]
    else:
        folders = [to for link in lazy for to, own in _run_path(draft, link, major) if own]
        if eager.library and (known := eager.library.pip_folders("elf", platform.arch, major)):
            folders = [folder for folder in folders if folder.endswith(known)]
    searched = {folder for folder, _ in _run_path(draft, eager, major)}
    if not platform.in_site(importer.location) or searched.intersection(folders):
        return
    for folder in folders:
        if entry := draft.file(importer).reach(folder):
            draft.actions.append(Action("run-path", importer.member, f"{entry}, for {eager.name}"))


def _distinct(*groups: Iterable[_Item]) -> tuple[_Item, ...]:
    return tuple(dict.fromkeys(item for group in groups for item in group))


def _run_path(draft: Draft, link: Link, major: int | None) -> Iterable[tuple[str, bool]]:
    """Where the loader would look for the importer, and whether that is in the installation."""
    platform, catalog = draft.platform, draft.catalog
    if platform.format == "pe":
        yield link.importer.folder, True
        return
    other_majors = {
        f"{platform.site}/{folder}"
        for folder in set(catalog.pip_folders("elf", platform.arch, None))
        - set(catalog.pip_folders("elf", platform.arch, major))
    }
    inherits = link.importer.binary.run_path_inherited
    for node in reversed(draft.graph.path_to(link.importer)):
        if node is not link.importer and not (inherits and node.binary.run_path_inherited):
            continue
        for entry in draft.file(node).run_path:
            folder = origin_folder(entry, node.folder)
            if folder is None:
                yield entry, False
            elif folder not in other_majors:
                yield folder, True
