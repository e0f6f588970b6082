"""Run paths: those of the build machine, and those that lead to the wheel's libraries."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wheelkit.analysis import Edit, Link, LoadModel, Node, Objection, Step
from wheelkit.analysis.platform import UNKNOWN_PYTHON
from wheelkit.core.results import Action
from wheelkit.core.wording import listed
from wheelkit.formats import unhashed
from wheelkit.formats.elf.records import ElfEdits
from wheelkit.inspection.strings import opens_libraries
from wheelkit.platforms.linux.files import ORIGIN, elf, origin_folder, way_to
from wheelkit.platforms.linux.scripts import is_script
from wheelkit.rules import ABSOLUTE_RUN_PATH, UNREACHABLE_LIBRARY

_ROOTS_FOLDER = re.compile(r"/(usr|opt|lib|lib64)(/|$)(?!.*\bstubs\b)")


class Need(NamedTuple):
    node: Node
    folder: str
    # The library to name when the user is told; empty if that goes without saying.
    library: str = ""


def of_builder(model: LoadModel) -> Iterator[Objection]:
    for node in model.graph.nodes:
        if entries := [entry for entry in elf(node).run_path if not ORIGIN.match(entry)]:
            fix = "Use paths that start with $ORIGIN, or run `wheelkit repair` to drop the others."
            if not _needless(model, node):
                fix = (
                    "Users may have a library there that the wheel leaves to them. If not, link"
                    " without the path."
                )
            message = f"{node.member} looks for libraries in {_shown(entries)}."
            is_safe = all(map(_ROOTS_FOLDER.match, entries))
            found = Objection(
                ABSOLUTE_RUN_PATH, node, message, fix, "", "note" if is_safe else None
            )
            yield found.cured_by() if _needless(model, node) else found


def tidy(model: LoadModel) -> Step:
    for node in model.graph.nodes:
        entries, dropped = elf(node).run_path, _needless(model, node)
        kept = [entry for entry in entries if entry not in dropped]
        if node.source:
            # Of the folders that it knew, only its own has come along.
            beside = [e for e in entries if origin_folder(e, node.folder) == node.folder][:1]
            kept = [*beside, *(e for e in kept if not ORIGIN.match(e) and _outside(model, node))]
        elif dropped and model.options.patcher == "none":
            yield from (each for each in of_builder(model) if each.node is node)
            continue
        elif dropped:
            yield Action("drop-run-path", node.member, _shown(dropped))
        yield from _routes_lost(model, node, [entry for entry in entries if entry not in kept])
        if tuple(kept) != entries:
            yield Edit(node, ElfEdits(run_path=tuple(kept)))


def _needless(model: LoadModel, node: Node) -> list[str]:
    """Users have GPU toolkits, and what is left to them, in the same places as builders."""
    outside, toolkits = _outside(model, node), tuple[str, ...]()
    if any(link.is_gpu for link in outside) or opens_libraries(node):
        toolkits = tuple(prefix for each in model.catalog.libraries for prefix in each.prefixes)
    fixed = (entry for entry in elf(node).run_path if not ORIGIN.match(entry))
    if any(not link.is_gpu for link in outside):
        fixed = (entry for entry in fixed if not _ROOTS_FOLDER.match(entry))
    return [entry for entry in fixed if not entry.startswith(toolkits) or "/stubs" in entry]


def _outside(model: LoadModel, node: Node) -> list[Link]:
    """The links to libraries that users supply, and that the node's run path may lead to."""
    graph, choices = model.graph, model.choices
    served = (
        graph.closure([node]) if elf(node).run_path_inherited and elf(node).run_path else [node]
    )
    links = (link for each in served for link in graph.links_of(each))
    unshipped = (k for k in links if not (k.provider or k.is_system or k.kind == "python"))
    return [k for k in unshipped if choices.is_left_outside(k) and not choices.providing_folder(k)]


def _routes_lost(model: LoadModel, node: Node, dropped: list[str]) -> Iterator[Objection]:
    start = str(node.source.path.parent) if node.source else ""
    for link in {link.name: link for link in _outside(model, node)}.values() if dropped else ():
        # On another machine than the builder, any of the folders may be the one.
        folders = {entry: origin_folder(entry, start) or entry for entry in dropped}
        copies = {entry: f"{folder}/{link.name}" for entry, folder in folders.items()}
        holding = [
            e
            for e in dropped
            if os.access(copies[e], os.F_OK) or not (link.is_gpu or os.access(folders[e], os.F_OK))
        ]
        if holding and "/stubs" not in holding[0]:
            message = (
                f"{node.member} no longer looks for {link.name} in {_shown(holding)}, a folder of"
                " the build machine."
            )
            fix = (
                "Tell users to put its folder on LD_LIBRARY_PATH, or pass --provided-by or"
                " --vendor."
            )
            yield Objection(ABSOLUTE_RUN_PATH, node, message, fix, link.name)


def put_first(model: LoadModel) -> Step:
    """With DT_RUNPATH, a library of the same name on LD_LIBRARY_PATH would displace the wheel's."""
    for node in model.graph.nodes if model.options.patcher != "none" else ():
        links = () if elf(node).run_path_inherited else model.graph.links_of(node)
        shipped = (
            link.provider
            for link in links
            if link.provider and link in model.graph.unaided and not link.is_lazy
        )
        if names := [each.name for each in shipped if unhashed(each.name) == each.name]:
            yield Edit(node, ElfEdits(inherit_run_path=True))
            if not node.source:
                yield Action(
                    "run-path", node.member, f"before LD_LIBRARY_PATH, for {listed(names, 3)}"
                )


def _shown(entries: Iterable[str]) -> str:
    return listed(entry or "the current folder" for entry in entries)


def unfound(model: LoadModel, link: Link, objection: Objection) -> Objection:
    assert link.provider is not None
    if link.provider.name == link.name:
        entry = way_to(model, link.provider.folder, link.importer.folder)
        message = f"{objection.message[:-1]} without {entry} in the run path."
        objection = objection._replace(message=message)
    if not model.is_ambiguous(link):
        return objection
    return objection.with_fix(
        f"The wheel has several copies of {link.name}. Link with the right one's folder in"
        f" the run path or, if other code loads it first, pass --exclude {link.name}."
    )


def obstacles(model: LoadModel) -> Iterator[Objection]:
    platform = model.platform
    for link, folder in _folders_needed(model):
        node = link.importer
        enters_site = platform.in_site(folder) and not platform.in_site(node.location)
        if enters_site and platform.python == UNKNOWN_PYTHON and not is_script(model, node):
            yield Objection(
                UNREACHABLE_LIBRARY,
                node,
                f"{node.member} is installed outside site-packages and needs {link.name} from"
                " inside it. The path between them holds the Python version, and this wheel"
                " serves several.",
                f"Install both in the package or both outside it, or pass --exclude {link.name}.",
                link.name,
            )
        elif ":" in folder:
            message = f"A run path cannot lead to {folder}, as ':' separates its entries."
            yield Objection(UNREACHABLE_LIBRARY, node, message, "Rename it.", link.name)


def reach(model: LoadModel) -> Step:
    graph, in_site = model.graph, model.platform.in_site
    needs = [
        Need(link.importer, folder, "" if _is_bundled(link) else link.name)
        for link, folder in _folders_needed(model)
    ]
    # dlopen searches the run path of the file that calls it.
    opened = graph.opened_folders
    needs += (
        Need(node, folder)
        for folder in sorted(opened)
        for node in graph.nodes
        if (node.source or model.options.include) and in_site(node.location) == in_site(folder)
        if opens_libraries(node)
    )
    return extend(model, needs)


def extend(model: LoadModel, needs: Iterable[Need]) -> Step:
    """Puts each folder at the end of its file's run path, unless it is there."""
    paths: dict[Node, tuple[str, ...]] = {}
    for node, folder, library in needs:
        entries = paths.get(node, elf(node).run_path)
        if all(origin_folder(entry, node.folder) != folder for entry in entries):
            paths[node] = (*entries, way_to(model, folder, node.folder))
            if library:
                yield Action("run-path", node.member, f"{paths[node][-1]}, for {library}")
    yield from (Edit(node, ElfEdits(run_path=path)) for node, path in paths.items())


def _folders_needed(model: LoadModel) -> Iterator[tuple[Link, str]]:
    for link in model.graph.links:
        if link.is_proxied or model.choices.is_users_to_reach(link):
            continue
        if link.provider is None:
            if folder := model.choices.providing_folder(link):
                yield link, f"{model.platform.site}/{folder}"
        # A bundled file may also be opened by itself, so it inherits nothing.
        elif _is_bundled(link) or not (model.is_found(link) or model.is_ambiguous(link)):
            yield link, link.provider.folder


def _is_bundled(link: Link) -> bool:
    return bool(link.importer.source or (link.provider and link.provider.source))
