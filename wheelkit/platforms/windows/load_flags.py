"""`DependentLoadFlags`, which replace the search that Python sets up."""

from collections.abc import Iterator

from wheelkit.analysis import Edit, Link, LoadModel, Node, Objection, Step, cannot_load
from wheelkit.analysis.nodes import SYSTEM_KINDS
from wheelkit.core.results import Action
from wheelkit.formats.pe.records import PeEdits
from wheelkit.platforms.windows.added_folders import may_add
from wheelkit.platforms.windows.files import pe
from wheelkit.rules import DEPENDENT_LOAD_FLAGS

_OWN_FOLDER, _ADDED_FOLDERS = 0x100, 0x400 | 0x1000


def objections(model: LoadModel) -> Iterator[Objection]:
    for link in model.graph.links:
        node, target = link.importer, _target(link)
        if not (target and _may_hide(node)) or model.loader.classify(target.name) in SYSTEM_KINDS:
            continue
        flags, is_beside = pe(node).dependent_load_flags, target.folder == node.folder
        if flags & _OWN_FOLDER and is_beside:
            continue
        if flags & _ADDED_FOLDERS and (not is_beside or may_add(model, node.folder, None)):
            continue
        cause = f"{node.member} has DependentLoadFlags {flags:#x}, which hide {target.member}"
        fix = "Link without /DEPENDENTLOADFLAG, or run `wheelkit repair` to clear it."
        objection = cannot_load(DEPENDENT_LOAD_FLAGS, node, cause, fix, target.name).cured_by()
        others = (k for k in model.graph.links if not pe(k.importer).dependent_load_flags)
        if target in map(_target, others) or model.code.opens(target.name):
            objection = objection.doubted("It works only if that is loaded already.")
        yield objection


def clear(model: LoadModel) -> Step:
    for node in filter(_may_hide, model.graph.nodes):
        if node.edits or any(map(_target, model.graph.links_of(node))):
            yield Edit(node, PeEdits(clear_dependent_load_flags=True))
            yield Action("clear-load-flags", node.member, f"was {pe(node).dependent_load_flags:#x}")


def _may_hide(node: Node) -> bool:
    flags = pe(node).dependent_load_flags
    return bool(flags) and not (flags & _OWN_FOLDER and flags & _ADDED_FOLDERS)


def _target(link: Link) -> Node | None:
    """The wheel's file that must be found for the importer to load."""
    return link.proxy or (None if link.is_lazy else link.provider)
