"""Follows the loader through the links of one file that is opened by path."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

from wheelkit.analysis.graph import Graph
from wheelkit.analysis.loader import Loader, Process
from wheelkit.analysis.nodes import Link, Node, lineage


class Resolution(NamedTuple):
    link: Link
    # The file that the loader takes or, if it finds none, the one that is meant.
    target: Node
    is_found: bool
    # What was opened by path: the entry, or a lazy library at its first call.
    opened: Node


def load(graph: Graph, entry: Node, process: Callable[[Node], Process]) -> Iterator[Resolution]:
    """Each link to a file of the wheel, in the loader's order. It goes on past a failure."""
    loader = graph.platform.part(Loader)
    key = graph.platform.key
    # A lazy library may count on what its importer loaded, but not on another lazy one.
    openings: list[tuple[Node, dict[str, Node], dict[Node, Node | None]]] = [(entry, {}, {})]
    seen = {entry}
    for opened, names_before, parents_before in openings:
        names, parents = dict(names_before), {**parents_before, opened: None}
        for name in loader.known_as(opened, None):
            names.setdefault(key(name), opened)
        queue, lazy, done = deque([opened]), [], set(parents_before)
        done.discard(opened)
        while queue:
            if (node := queue.popleft()) in done:
                continue
            done.add(node)
            targets = []
            for link in graph.links_of(node):
                if link.provider and link.is_lazy:
                    lazy.append((link, link.provider))
                name, meant = link.needed.name, link.proxy or link.provider
                copies = graph.named(name)
                if not (meant or copies) or (link.is_lazy and not link.proxy):
                    continue
                found = names.get(key(name)) if loader.shares(name) else None
                if found is None and link in graph.unaided and len(copies) == 1:
                    found = meant
                elif found is None:
                    found = graph.find(name, lineage(node, parents), process(opened))
                if (target := found or meant) is None:
                    continue
                yield Resolution(link, target, found is not None, opened)
                # Each importer that does not find it has a fault of its own.
                for known in loader.known_as(target, name) if found else ():
                    names.setdefault(key(known), target)
                if target not in (done if loader.loads_depth_first else parents):
                    parents[target] = node
                    targets.append(target)
            if loader.loads_depth_first:
                queue.extendleft(reversed(targets))
            else:
                queue.extend(targets)
        for link, provider in lazy:
            if provider not in seen and provider not in parents:
                seen.add(provider)
                openings.append((provider, names, parents))
                yield Resolution(link, provider, True, provider)
