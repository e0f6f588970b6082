"""A graph as the records of a report."""

from __future__ import annotations

from collections.abc import Collection

from wheelkit.core.results import BinaryReport, ImportReport, Where
from wheelkit.graph.choices import Choices
from wheelkit.graph.model import Graph, Link


def where_is(link: Link, choices: Choices) -> Where:
    return "external" if link.where == "missing" and choices.is_left_outside(link) else link.where


def describe(
    graph: Graph, choices: Choices, made_lazy: Collection[Link] = ()
) -> tuple[BinaryReport, ...]:
    def import_of(link: Link) -> ImportReport:
        lazy = link.is_lazy or link in made_lazy
        path = link.provider.member if link.provider else None
        return ImportReport(link.name, where_is(link, choices), "lazy" if lazy else "eager", path)

    return tuple(
        BinaryReport(
            node.member,
            node.binary.format,
            node.binary.arch,
            graph.role(node),
            tuple(map(import_of, node.links)),
        )
        for node in sorted((*graph.nodes, *graph.foreign), key=lambda node: node.member)
    )
