"""Run paths of the build machine."""

import posixpath
import re
from collections.abc import Iterator

from wheelkit.analysis import Link, LoadModel, Node, Objection, Step
from wheelkit.core.results import Action
from wheelkit.core.wording import listed
from wheelkit.formats.macho.records import MachOEdits
from wheelkit.platforms.macos.dyld import is_system_path
from wheelkit.platforms.macos.files import (
    EXECUTABLE_PATH,
    LOADER_PATH,
    RPATH,
    editing,
    run_paths,
    under,
)
from wheelkit.platforms.macos.loadability import repeated_run_paths
from wheelkit.rules import ABSOLUTE_RUN_PATH

# Where users have what Homebrew, MacPorts and installers bring, as builders do.
_SHARED_FOLDER = re.compile(r"/(opt|usr|Library|Applications)(/|$)")


def of_builder(model: LoadModel) -> Iterator[Objection]:
    for node in model.graph.nodes:
        if entries := _fixed(node):
            message = f"{node.member} looks for libraries in {_shown(entries)}."
            fix = "Use paths that start with @loader_path, or run `wheelkit repair` to drop these."
            if not _needless(model, node):
                fix = "Unless users are to have a library there, link without the path."
            is_usual = all(map(_SHARED_FOLDER.match, entries))
            found = Objection(
                ABSOLUTE_RUN_PATH, node, message, fix, "", "note" if is_usual else None
            )
            yield found.cured_by() if _needless(model, node) else found


def tidy(model: LoadModel) -> Step:
    for node in model.graph.nodes:
        dropped = [] if model.options.no_sanitize_rpaths else _needless(model, node)
        for link in _outside(model, node) if dropped else ():
            message = (
                f"{node.member} no longer looks for {link.name} in {_shown(dropped)}, a folder of"
                " the build machine."
            )
            fix = "Pass --provided-by or --vendor, or keep the folder with --no-sanitize-rpaths."
            yield Objection(ABSOLUTE_RUN_PATH, node, message, fix, link.name)
        repeated = repeated_run_paths(node)
        if node.source:
            # Of the folders that it knew, only its own has come along.
            ways = ((entry, under(entry, LOADER_PATH)) for entry in run_paths(node))
            dropped += (e for e, way in ways if way and posixpath.normpath(f".{way}") != ".")
        elif dropped or repeated:
            twice = [f"a second {entry}" for entry in repeated if entry not in dropped]
            yield Action("drop-run-path", node.member, _shown([*dropped, *twice]))
        if dropped or repeated:
            yield editing(node, MachOEdits(drop_run_paths=tuple(dropped)))


def _fixed(node: Node) -> list[str]:
    """The entries that are absolute, or relative to the current folder."""
    return [
        entry
        for entry in run_paths(node)
        if under(entry, LOADER_PATH) is None and under(entry, EXECUTABLE_PATH) is None
        if not is_system_path(entry)
    ]


def _needless(model: LoadModel, node: Node) -> list[str]:
    entries = _fixed(node)
    is_in_use = bool(entries and _outside(model, node))
    return [entry for entry in entries if not (is_in_use and _SHARED_FOLDER.match(entry))]


def _outside(model: LoadModel, node: Node) -> list[Link]:
    """The links to libraries that users supply, and that the node's run paths may lead to."""
    graph = model.graph
    links = (link for each in graph.closure([node]) for link in graph.links_of(each))
    unshipped = (k for k in links if not (k.provider or k.is_system) and under(k.name, RPATH))
    return list({k.name: k for k in unshipped if not model.choices.providing_folder(k)}.values())


def _shown(entries: list[str]) -> str:
    return listed(entry or "the current folder" for entry in entries)
