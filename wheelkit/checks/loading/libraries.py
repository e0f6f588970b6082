"""Libraries that the loader will not find, may confuse, or that lack a symbol."""

from collections import defaultdict
from collections.abc import Iterator

from wheelkit.analysis import LoadModel, Node, Objection, libraries
from wheelkit.core.wording import listed
from wheelkit.rules import DUPLICATE_LIBRARY


def unfound(model: LoadModel) -> Iterator[Objection]:
    yield from libraries.absent(model)
    if objections := list(libraries.out_of_reach(model)):
        # Where repair could not help, it knows what would.
        fixes = {(each.node, each.library): each.fix for each in model.platform.obstacles(model)}
        yield from (o._replace(fix=fixes.get((o.node, o.library), o.fix)) for o in objections)


def symbols(model: LoadModel) -> Iterator[Objection]:
    yield from libraries.lacking_symbols(model, model.graph.links)
    yield from model.platform.undefined(model, model.graph.nodes)


def duplicates(model: LoadModel) -> Iterator[Objection]:
    key = model.platform.key
    linked = {key(link.name) for link in model.graph.links if link.provider}
    by_name: dict[str, dict[tuple[int, int], Node]] = defaultdict(dict)
    for node in model.graph.nodes:
        name, member = key(node.binary.soname or node.name), model.wheel.members[node.member]
        if name in linked:
            by_name[name].setdefault((member.size, member.crc), node)
    for name, by_content in by_name.items():
        if len(copies := list(by_content.values())) > 1:
            yield Objection(
                DUPLICATE_LIBRARY,
                copies[-1],
                f"{listed(node.member for node in copies)} differ, but are all called {name}."
                " The first one loaded serves every importer.",
                "Ship one copy, or give each a name of its own.",
            )
