"""The first stage and the last: what no repair could mend, and what this one has not."""

from collections.abc import Iterable, Iterator

from wheelkit.analysis import LoadModel, Objection, Step
from wheelkit.analysis.fitness import foreign, foreign_binaries
from wheelkit.analysis.grading import graded
from wheelkit.analysis.libraries import absent, lacking_symbols, out_of_reach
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
    known = {(each.node.key, each.library or each.rule) for each in said if each.node}

    def are_new(*objections: Objection) -> Iterator[Objection]:
        return (o for o in objections if o.node and (o.node.key, o.library or o.rule) not in known)

    bundled = (k for k in model.graph.links if k.provider and k.provider.source and is_eager(k))
    for each in are_new(*absent(model), *out_of_reach(model), *lacking_symbols(model, bundled)):
        if each.blocks and graded(model, each).severity == "error":
            yield each._replace(blocks=False)
    for each in are_new(*model.platform.objections(model), *foreign_binaries(model)):
        if each.is_error:
            yield each.left_uncured() if each.blocks or each.node in model.graph.foreign else each
