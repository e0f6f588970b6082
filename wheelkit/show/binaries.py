"""The description of each binary that `show` and `check` report."""

from __future__ import annotations

from dataclasses import replace

from wheelkit.core.results import BinaryReport
from wheelkit.graph.choices import Choices
from wheelkit.graph.describe import describe
from wheelkit.graph.model import Graph
from wheelkit.show.fatbin import gpu_architectures


def describe_binaries(graph: Graph, choices: Choices) -> tuple[BinaryReport, ...]:
    nodes = {node.member: node for node in (*graph.nodes, *graph.foreign)}
    return tuple(
        replace(binary, gpu_architectures=gpu_architectures(nodes[binary.path]))
        for binary in describe(graph, choices)
    )
