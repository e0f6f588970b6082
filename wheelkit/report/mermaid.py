"""A wheel's imports as a Mermaid flowchart."""

import re
from collections import defaultdict

from wheelkit.core.results import BinaryReport, ImportReport, WheelReport
from wheelkit.core.wording import counted
from wheelkit.report.summary import imported_paths
from wheelkit.report.terminal import printable

# A larger graph is unreadable, and Mermaid refuses one of 500 edges.
_MOST_EDGES = 60
_MOST_ALIKE = 3
_NOT_PLAIN = re.compile(r"[^\w ./+,-]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])|^[ +-]|(?<=\d)\.(?= )")
_STYLES = {
    "external": "stroke:#bf8700,stroke-width:2px",
    "missing": "stroke:#cf222e,stroke-width:2px",
}


def import_graph(wheel: WheelReport) -> str:
    """Returns a flowchart of the non-system imports, or "" if there are none.

    A dotted arrow is a lazy import.
    """
    edges = _edges(wheel.binaries)
    # What the wheel lacks matters most, so that is cut last.
    edges.sort(key=lambda edge: edge[1].where == "wheel")
    names: dict[tuple[str, str], str] = {}
    lines = []

    def node(label: str, where: str) -> str:
        if (label, where) not in names:
            name = f"n{len(names)}"
            names[label, where] = name
            lines.append(_declaration(name, label, where))
        return names[label, where]

    for importer, imported in edges[:_MOST_EDGES]:
        start = node(importer, "wheel")
        end = node(imported.path or imported.library, imported.where)
        arrow = "-. lazy .->" if imported.load == "lazy" else "-->"
        lines.append(f"{start} {arrow} {end}")
    if len(edges) > _MOST_EDGES:
        node(f"and {counted(len(edges) - _MOST_EDGES, 'more import')}", "wheel")
    styles = [f"classDef {where} {style}" for where, style in _STYLES.items()]
    return "\n  ".join(["flowchart LR", *lines, *styles]) if lines else ""


def _declaration(name: str, label: str, where: str) -> str:
    if where not in _STYLES:
        return f'{name}["{_label(label)}"]'
    text = _label(f"{label}, {where}")
    return f'{name}["{text}"]:::{where}'


def _edges(binaries: tuple[BinaryReport, ...]) -> list[tuple[str, ImportReport]]:
    """Pairs each importer's label with each import. Many alike modules share one label."""
    targets = imported_paths(binaries)
    alike: dict[tuple[str, tuple[ImportReport, ...]], list[str]] = defaultdict(list)
    for binary in binaries:
        imports = tuple(imported for imported in binary.imports if imported.where != "system")
        # A file that an arrow points at needs a node of its own.
        identity = binary.path if binary.path in targets else ""
        alike[identity, imports].append(binary.path)
    edges = []
    for (_, imports), paths in alike.items():
        labels = paths
        if len(paths) > _MOST_ALIKE:
            labels = [f"{paths[0]} and {len(paths) - 1:,} more"]
        for label in labels:
            edges += [(label, imported) for imported in imports]
    return edges


def _label(text: str) -> str:
    return _NOT_PLAIN.sub(lambda match: f"#{ord(match[0])};", printable(text))
