"""The first stage and the last: what no repair could mend, and what this one has not."""

from collections.abc import Iterable, Iterator

from wheelkit.analysis import LoadModel, Node, Objection, Step
from wheelkit.analysis.fitness import foreign, foreign_binaries
from wheelkit.analysis.grading import graded
from wheelkit.analysis.libraries import absent, lacking_symbols, out_of_reach
from wheelkit.core.results import Severity
from wheelkit.rules import MISSING_LIBRARY, MISSING_SYMBOL, UNREACHABLE_LIBRARY


def admit(model: LoadModel) -> Step:
    """Some wheels carry builds for several platforms, so one module that fits is enough."""
    graph = model.graph
    return [foreign(model, node) for node in graph.foreign if node.is_module and not graph.modules]


def hold_to_model(said: Iterable[Objection], model: LoadModel) -> Step:
    """Asks of the result whether it will load. What is slow to ask is left to `check`.

    A library that is still out of reach, or a fault that bundling brought in, is a refusal. A
    fault that the wheel came with, and that no stage mends, is a warning.
    """
    known = set(map(_subject, said))

    def are_new(*objections: Objection) -> Iterator[Objection]:
        return (each for each in objections if _subject(each) not in known)

    for each in are_new(*absent(model), *out_of_reach(model)):
        if each.blocks and graded(model, each).severity == "error":
            yield each._replace(blocks=False)
    yield from are_new(*_symbols(model))
    for each in are_new(*model.platform.objections(model), *foreign_binaries(model)):
        if each.is_error:
            yield each.left_uncured() if each.blocks or each.node in model.graph.foreign else each


def _subject(objection: Objection) -> object:
    rule = MISSING_LIBRARY if objection.rule is UNREACHABLE_LIBRARY else objection.rule
    return objection.node and objection.node.key, objection.library, rule


def _symbols(model: LoadModel) -> Iterator[Objection]:
    """Of the files that this repair has changed, since exports are slow to read."""
    graph = model.graph

    def bundled_for(node: Node | None) -> list[Node]:
        links = graph.links_of(node) if node else ()
        return [link.provider for link in links if link.provider and link.provider.source]

    takers = list(filter(bundled_for, graph.nodes))
    changed = {*takers, *(node for node in graph.nodes if node.edits)}
    links = (link for link in graph.links if link.importer in changed)
    # A planned edit has not yet given a proxy's symbols their own names.
    plain = (node for node in takers if not any(link.proxy for link in graph.links_of(node)))
    unnamed = model.platform.undefined(model, plain)
    for each in (*lacking_symbols(model, links), *unnamed):
        if each.rule is MISSING_SYMBOL:
            message = each.message
            for node in bundled_for(each.node):
                message = message.replace(node.member, str(node.source and node.source.path))
            # Only a message that named a bundled library is about a fault that bundling brought.
            is_fatal = message != each.message and graded(model, each).severity == "error"
            severity: Severity = "error" if is_fatal else "warning"
            yield each._replace(message=message, blocks=False, severity=severity)
