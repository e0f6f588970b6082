"""`--strip`."""

from pathlib import Path

from wheelkit.analysis import LoadModel, Step
from wheelkit.archive.problems import writing
from wheelkit.core.results import Action
from wheelkit.formats import naming, toolkit
from wheelkit.size.copies import copy_of, swapped


def strip_binaries(model: LoadModel, scratch: Path) -> Step:
    for node in model.graph.nodes:
        tools = toolkit(node.binary.format)
        with naming(node.member), writing(node.member, scratch, "TMPDIR"):
            removed = sum(len(part.extent) for part in tools.removable(node.file))
            if not removed:
                continue
            copy = copy_of(node, scratch)
            tools.strip(node.file, copy)
            yield from swapped(node, copy)
            yield Action("strip", node.member, f"{removed:,} bytes smaller")
