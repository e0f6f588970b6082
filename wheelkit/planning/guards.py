"""The first stage and the last: what no repair could mend, and what this one has not."""

from __future__ import annotations

from collections.abc import Iterable

from wheelkit.analysis import LoadModel, Objection, Step, libraries
from wheelkit.analysis.fitness import foreign, foreign_binaries
from wheelkit.analysis.nodes import is_eager


def admit(model: LoadModel) -> Step:
    """Some wheels carry builds for several platforms, so one module that fits is enough."""
    graph = model.graph
    return [foreign(model, node) for node in graph.foreign if node.is_module and not graph.modules]


def hold_to_model(said: Iterable[Objection], model: LoadModel) -> Step:
    """Asks of the result what `check` will ask about loading it.

    A library that is still out of reach, or a fault that bundling brought in, is a refusal. A
    fault that the wheel came with, and that no stage mends, is a warning.
    """
    known = {(each.node.key, each.library) for each in said if each.node}
    bundled = (k for k in model.graph.links if k.provider and k.provider.source and is_eager(k))
    links = [*libraries.absent(model), *libraries.out_of_reach(model)]
    for each in (*links, *libraries.lacking_symbols(model, bundled)):
        is_new = each.node and (each.node.key, each.library) not in known
        if is_new and each.blocks and model.finding(each).severity == "error":
            yield each._replace(blocks=False)
    for each in (*model.platform.objections(model), *foreign_binaries(model)):
        if each.blocks or (each.node in model.graph.foreign and each.severity == "error"):
            is_bundled = each.node is not None and each.node.source is not None
            yield each._replace(severity="error" if is_bundled else "warning", blocks=False)
        elif (each.severity or each.rule.severity) == "error":
            yield each
