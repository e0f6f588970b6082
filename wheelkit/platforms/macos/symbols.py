"""Symbols that a file imports and that will not be there. Most imports name their library."""

import re
from collections.abc import Iterator

from wheelkit.analysis import Link, LoadModel, Node, Objection
from wheelkit.core.wording import listed
from wheelkit.formats import naming
from wheelkit.formats.macho.exports import not_exported
from wheelkit.platforms.macos.files import macho, slices_with
from wheelkit.requirements.declared import requirements_of
from wheelkit.rules import UNDEFINED_SYMBOL

# Python's own, and those of the C++ and Objective-C runtimes, which are loaded with it.
_IN_EVERY_PYTHON = re.compile(
    r"_?(H?Py|PY)\w*|_Z(T[VISTC]|GV)?N?K?(S[tabsiod]|10__cxx)\w*|_Z[nd]\w+|__\w+|objc_\w+"
)


def lacking(model: LoadModel, link: Link, provider: Node) -> list[str]:
    absent: set[str] = set()
    for part in slices_with(link):
        needs = (each for each in part.needed if each.name == link.needed.name)
        names = {symbol.id.name for each in needs for symbol in each.symbols if not symbol.weak}
        absent |= _not_offered(model, provider, part.arch, names)
    return sorted(absent)


def _not_offered(model: LoadModel, provider: Node, arch: str, names: set[str]) -> set[str]:
    """A library also offers all that the libraries do which it re-exports."""
    queue = [provider]
    for node in queue:
        part = next((each for each in macho(node).slices if each.arch == arch), None)
        if part is None or not names:
            return set()  # A missing slice is a finding of its own.
        with naming(node.member):
            names = not_exported(node.file, arch, names)
        for link in (k for k in model.graph.links_of(node) if k.needed.name in part.reexports):
            if link.provider is None:
                return set()  # Nothing here can read it.
            queue += [link.provider] * (link.provider not in queue)
    return names


def looked_up_in_vain(model: LoadModel) -> Iterator[Objection]:
    """`-undefined dynamic_lookup` also lets through what no library that was linked defines."""
    graph = model.graph
    for node in model.importable:
        # With a flat namespace, the system's symbols name no library either.
        if not any(needed.symbols for needed in node.binary.needed):
            continue
        sought = (s for s in node.binary.unattributed if not s.weak)
        unknown = [s for s in sought if not _IN_EVERY_PYTHON.fullmatch(s.id.name)]
        names = [s.id for s in unknown if not graph.defines(graph.nodes, s)]
        if names and not requirements_of(model).may_share(names):
            message = (
                f"{node.member} imports {listed(names)} from no library, and nothing in the wheel"
                " defines that. It loads only if something in the process does."
            )
            fix = "Link the library or framework that defines it."
            yield Objection(UNDEFINED_SYMBOL, node, message, fix, severity="warning")
