"""A binary's named sections, in either format."""

from __future__ import annotations

from collections.abc import Callable

from wheelkit.core.errors import BadBinaryError
from wheelkit.formats.elf import facts as elf
from wheelkit.formats.pe import facts as pe
from wheelkit.graph.model import Node


def sections_named(node: Node, wanted: Callable[[str], bool]) -> list[range]:
    """File offsets. No loader reads section names, so damaged ones are no fault."""
    read = elf.read_sections if node.binary.format == "elf" else pe.read_sections
    try:
        found = [extent for name, extent in read(node.file) if wanted(name)]
    except BadBinaryError:
        return []
    # Only a damaged file's sections overlap, and each byte should be read once.
    extents: list[range] = []
    for extent in sorted(found, key=lambda each: each.start):
        if not extents or extent.start >= extents[-1].stop:
            extents.append(extent)
    return extents
