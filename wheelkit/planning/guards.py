"""The first stage and the last: what no repair could mend, and what this one has not."""

from collections.abc import Iterable, Iterator

from wheelkit.analysis import LoadModel, Node, Objection, Step
from wheelkit.analysis.grading import graded
from wheelkit.inspection.fitness import foreign, foreign_binaries
from wheelkit.inspection.inspector import Inspector
from wheelkit.inspection.libraries import absent, lacking_symbols, out_of_reach
from wheelkit.rules import MISSING_LIBRARY, MISSING_SYMBOL, UNREACHABLE_LIBRARY


def admit(model: LoadModel) -> Step:
    """Refuses a wheel whose modules are all for other platforms.

    Some wheels carry builds for several platforms, so one module that fits is enough.
    """
    if model.graph.modules:
        return []
    return [foreign(model, node) for node in model.graph.foreign if node.is_module]


def hold_to_model(model: LoadModel) -> Step:
    """Asks of the result whether it will load. What is slow to ask is left to `check`.

    A library that is still out of reach, or a fault that bundling brought in, is a refusal. A
    fault that the wheel came with, and that no stage mends, is a warning.
    """
    told = set(map(_subject, model.view.objections))

    def not_yet_told(objections: Iterable[Objection]) -> list[Objection]:
        return [objection for objection in objections if _subject(objection) not in told]

    for objection in not_yet_told([*absent(model), *out_of_reach(model)]):
        if objection.blocks and graded(model, objection).severity == "error":
            yield objection._replace(blocks=False)
    yield from not_yet_told(_missing_symbols(model))
    for objection in not_yet_told(_other_faults(model)):
        if objection.blocks or objection.node in model.graph.foreign:
            yield objection.left_uncured()
        else:
            yield objection


def _subject(objection: Objection) -> object:
    """What two objections share if they are about the same fault."""
    rule = MISSING_LIBRARY if objection.rule is UNREACHABLE_LIBRARY else objection.rule
    return objection.node and objection.node.key, objection.library, rule


def _other_faults(model: LoadModel) -> Iterator[Objection]:
    for check in (*model.platform.part(Inspector).load_checks, foreign_binaries):
        yield from (objection for objection in check(model) if objection.is_error)


def _missing_symbols(model: LoadModel) -> Iterator[Objection]:
    """Asks only about the files that this repair has changed, since exports are slow to read."""
    graph = model.graph
    users_of_bundled = [node for node in graph.nodes if _links_a_bundled_library(model, node)]
    changed = {*users_of_bundled, *(node for node in graph.nodes if node.edits)}
    changed_links = [link for link in graph.links if link.importer in changed]
    # A planned edit has not yet given a proxy's symbols their own names.
    without_proxies = [node for node in users_of_bundled if not _links_a_proxy(model, node)]

    objections = [
        *lacking_symbols(model, changed_links),
        *model.platform.part(Inspector).undefined(model, without_proxies),
    ]
    for objection in objections:
        if objection.rule is MISSING_SYMBOL:
            yield _blamed_on_bundling(model, objection)


def _blamed_on_bundling(model: LoadModel, objection: Objection) -> Objection:
    """A refusal if a library that this repair bundles lacks the symbol, and else a warning."""
    message = objection.message
    is_brought_in = False
    for library in objection.culprits:
        if library.source:
            is_brought_in = True
            # The user knows the library by its path on the host.
            message = message.replace(library.member, str(library.source.path))
    is_fatal = is_brought_in and graded(model, objection).severity == "error"
    return objection._replace(
        message=message, blocks=False, severity="error" if is_fatal else "warning"
    )


def _links_a_bundled_library(model: LoadModel, node: Node) -> bool:
    return any(link.provider and link.provider.source for link in model.graph.links_of(node))


def _links_a_proxy(model: LoadModel, node: Node) -> bool:
    return any(link.proxy for link in model.graph.links_of(node))
