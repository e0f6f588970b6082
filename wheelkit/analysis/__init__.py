"""What the loader will do with a wheel once it is installed: the model of every command."""

from wheelkit.analysis.changes import Add, Bind, Defer, Edit, Leave, Move, Retag, Step, Swap, Write
from wheelkit.analysis.graph import Graph
from wheelkit.analysis.model import LoadModel
from wheelkit.analysis.nodes import Link, Node, Objection, cannot_load
from wheelkit.analysis.platform import Platform

__all__ = [
    "Add",
    "Bind",
    "Defer",
    "Edit",
    "Graph",
    "Leave",
    "Link",
    "LoadModel",
    "Move",
    "Node",
    "Objection",
    "Platform",
    "Retag",
    "Step",
    "Swap",
    "Write",
    "cannot_load",
]
