"""Files that lack one of a wheel's architectures, and links that hold for only one."""

import posixpath
import re
from collections.abc import Iterator

from wheelkit.analysis import Link, LoadModel, Node, Objection, Step, cannot_load
from wheelkit.analysis.grading import breaks_import
from wheelkit.analysis.loader import Process
from wheelkit.analysis.module_names import import_path
from wheelkit.inspection.fitness import foreign
from wheelkit.platforms.macos import dyld
from wheelkit.platforms.macos.files import arches_in, macho, slices_with, spelled
from wheelkit.rules import MISSING_LIBRARY, WRONG_ARCHITECTURE

_ARCHITECTURE = re.compile(r"x86_64|aarch64|arm64|amd64|(?<![a-z])(x64|intel|arm)(?![a-z])")
_FIX = "Build it for each architecture and join them with lipo, or tag the wheel for one."


def objections(model: LoadModel) -> Iterator[Objection]:
    graph, arches = model.graph, arches_in(model.platform.arch)
    if len(arches) == 1:
        return
    for node in graph.entries:
        if lacking := [arch for arch in arches if arch not in macho(node).arches]:
            cause = f"{node.member} lacks {spelled(lacking)}, which the wheel is to have"
            objection = cannot_load(WRONG_ARCHITECTURE, node, cause, _FIX)
            if twin := _twin(model, node, lacking):
                doubt = f"The package may choose {twin.member} instead."
                yield objection.doubted(doubt)._replace(severity="note")
            elif node.binary.executable and lacking == ["aarch64"]:
                yield objection.doubted("It runs only under Rosetta.")
            else:
                yield objection
    for link in graph.links:
        if link.provider and model.is_found(link) and link.needed.indirect != "weak":
            yield from _for_each_slice(model, link, link.provider)


def admit(model: LoadModel) -> Step:
    """No edit adds a slice. With `--require-archs`, every file must have them all."""
    is_strict = bool(model.options.require_archs)
    for each in (each for each in objections(model) if each.rule is WRONG_ARCHITECTURE):
        if is_strict or (each.blocks and each.node and breaks_import(model, each.node)):
            yield each._replace(severity="error", blocks=False)
    for link in (each for each in model.graph.links if each.where == "missing"):
        name = posixpath.basename(link.name)
        for node in (each for each in model.graph.foreign if is_strict and each.name == name):
            yield foreign(model, node)


def _twin(model: LoadModel, node: Node, lacking: list[str]) -> Node | None:
    """A build for the other architectures, under a name that differs only in the architecture."""

    def generic(member: str) -> str:
        return _ARCHITECTURE.sub("", import_path(member))

    fitting = (each for each in model.graph.nodes if {*lacking} <= {*macho(each).arches})
    # Of two files for one import, Python takes the first suffix whatever its architecture.
    others = (each for each in fitting if import_path(each.member) != import_path(node.member))
    return next((each for each in others if generic(each.member) == generic(node.member)), None)


def _for_each_slice(model: LoadModel, link: Link, provider: Node) -> Iterator[Objection]:
    """The model follows the run paths of all slices at once, and dyld only those of one."""
    graph, node, name = model.graph, link.importer, link.needed.name
    chain = graph.path_to(node)[::-1]
    for arch in (each.arch for each in slices_with(link)):
        searched = {posixpath.normpath(each) for each in dyld.folders(name, chain, [arch])}
        copies = (each for each in graph.named(name) if arch in macho(each).arches)
        if any(each.folder in searched for each in copies):
            continue
        if arch not in macho(provider).arches:
            cause = f"{node.member} needs {provider.member}, which lacks {spelled([arch])}"
            yield cannot_load(WRONG_ARCHITECTURE, node, cause, _FIX, link.name)
        elif graph.find(name, chain, Process()):
            cause = (
                f"{node.member} needs {link.name}, but on {spelled([arch])} no run path leads to"
                f" {provider.member}"
            )
            fix = "Run `wheelkit repair` to make it reachable."
            yield cannot_load(MISSING_LIBRARY, node, cause, fix, link.name).cured_by()


def is_half_reached(model: LoadModel, link: Link) -> bool:
    faults = _for_each_slice(model, link, link.provider) if link.provider else ()
    return any(each.rule is MISSING_LIBRARY for each in faults)
