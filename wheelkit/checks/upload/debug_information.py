"""Debug information, which costs every user a download."""

from collections.abc import Iterator

from wheelkit.analysis import LoadModel
from wheelkit.core.results import Finding
from wheelkit.core.wording import sized
from wheelkit.formats import sections_named
from wheelkit.rules import DEBUG_SYMBOLS

_NOTABLE_BYTES = 1 << 20


def findings(model: LoadModel) -> Iterator[Finding]:
    nodes, sizes = model.graph.nodes, {}
    for node in nodes:
        sections = sections_named(node.file, node.binary.format, (".debug_", ".zdebug_"))
        sizes[node.member] = sum(map(len, sections))
    for name in (each for each in model.wheel.members if each.lower().endswith(".pdb")):
        # Chemists' Protein Data Bank files have the same extension.
        if any(node.member.lower().startswith(name[:-3].lower()) for node in nodes):
            sizes[name] = model.wheel.members[name].size
    # Findings are folded under the first, which should be the one that matters.
    for member in sorted(filter(sizes.get, sizes), key=lambda member: -sizes[member]):
        yield DEBUG_SYMBOLS.finding(
            member,
            f"{member} holds {sized(sizes[member])} of debug information.",
            "Build without it, or repair with --strip. `wheelkit show --sizes` says what that"
            " saves.",
            severity="warning" if sizes[member] >= _NOTABLE_BYTES else "note",
        )
