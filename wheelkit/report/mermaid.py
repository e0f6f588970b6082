"""A wheel's imports as a Mermaid flowchart."""

import re
from collections import defaultdict

from wheelkit.core.results import BinaryReport, ImportReport, WheelReport
from wheelkit.core.wording import counted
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
    """Without system libraries; empty if that leaves nothing. A dotted arrow is a lazy import."""
    edges = _edges(wheel.binaries)
    # What the wheel lacks matters most, so that is cut last.
    edges.sort(key=lambda edge: edge[1].where == "wheel")
    names: dict[tuple[str, str], str] = {}
    lines = []

    def node(label: str, where: str) -> str:
        if (label, where) not in names:
            name = names[label, where] = f"n{len(names)}"
            outside = where in _STYLES
            text = _label(f"{label}, {where}" if outside else label)
            lines.append(f'{name}["{text}"]' + (f":::{where}" if outside else ""))
        return names[label, where]

    for importer, each in edges[:_MOST_EDGES]:
        start, end = node(importer, "wheel"), node(each.path or each.library, each.where)
        lines.append(f"{start} {'-. lazy .->' if each.load == 'lazy' else '-->'} {end}")
    if len(edges) > _MOST_EDGES:
        node(f"and {counted(len(edges) - _MOST_EDGES, 'more import')}", "wheel")
    styles = [f"classDef {where} {style}" for where, style in _STYLES.items()]
    return "\n  ".join(["flowchart LR", *lines, *styles]) if lines else ""


def _edges(binaries: tuple[BinaryReport, ...]) -> list[tuple[str, ImportReport]]:
    """Many modules with the same imports become one node."""
    imported = {each.path for binary in binaries for each in binary.imports}
    alike: dict[tuple[str, tuple[ImportReport, ...]], list[str]] = defaultdict(list)
    for binary in binaries:
        imports = tuple(each for each in binary.imports if each.where != "system")
        alike[binary.path if binary.path in imported else "", imports].append(binary.path)
    edges = []
    for (_, imports), paths in alike.items():
        folded = [f"{paths[0]} and {len(paths) - 1:,} more"]
        labels = folded if len(paths) > _MOST_ALIKE else paths
        edges += [(label, each) for label in labels for each in imports]
    return edges


def _label(text: str) -> str:
    return _NOT_PLAIN.sub(lambda match: f"#{ord(match[0])};", printable(text))
