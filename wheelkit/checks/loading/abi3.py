"""Whether an abi3 wheel keeps to the stable ABI, by the data that abi3audit uses."""

import re
from collections.abc import Iterator
from functools import cache

from wheelkit.analysis import LoadModel, Node, Objection, cannot_load
from wheelkit.analysis.module_names import is_abi3, python_of_suffix
from wheelkit.core.binary import SymbolId
from wheelkit.core.wording import listed
from wheelkit.inspection.inspector import Inspector
from wheelkit.rules import ABI3_VIOLATION

_C_API = re.compile(r"_?Py(?!Init_|ModExport_)[A-Z_]")
_FIX = "Define Py_LIMITED_API as the tag's version for every source file, or change the tag."


@cache
def _minor_that_added() -> dict[str, int]:
    import abi3info

    items = [*abi3info.FUNCTIONS.values(), *abi3info.DATAS.values()]
    return {item.symbol.name: item.added.minor for item in items}


def violations(model: LoadModel) -> Iterator[Objection]:
    filename = model.wheel.filename
    minors = [int(m[1]) for tag in filename.python_tags if (m := re.fullmatch(r"cp3(\d+)", tag))]
    if is_abi3(filename) and minors:
        # A module named for one Python is never loaded by another.
        modules = (each for each in model.importable if not python_of_suffix(each.member))
        for node in model.graph.closure(modules):
            yield from _violations(model, node, min(minors))


def _violations(model: LoadModel, node: Node, oldest: int) -> Iterator[Objection]:
    graph, added = model.graph, _minor_that_added()
    for link in graph.links_of(node):
        if model.platform.python_of_library(link.name):
            cause = f"{node.member} needs {link.name}, which only one Python has, not python3.dll"
            yield cannot_load(ABI3_VIOLATION, node, cause, _FIX, link.name)
    imported = list(filter(_C_API.match, model.platform.part(Inspector).python_api(model, node)))
    if newer := [f"{name} (3.{added[name]})" for name in imported if added.get(name, 0) > oldest]:
        cause = f"{node.member} uses {listed(newer)}, which the stable ABI of 3.{oldest} lacks"
        found = cannot_load(ABI3_VIOLATION, node, cause, _FIX)
        yield (
            found
            if model.platform.enforces_abi3
            else found._replace(severity="warning", blocks=False)
        )
    others = (name for name in imported if name not in added)
    unstable = [n for n in others if not any(SymbolId(n) in graph.exports(e) for e in graph.nodes)]
    if unstable:
        message = f"{node.member} uses {listed(unstable)}, which is not in the stable ABI."
        yield Objection(ABI3_VIOLATION, node, message, _FIX, severity="warning")
