"""How the loader looks up a symbol: the order in which it asks files, and which one answers."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

from wheelkit.analysis import Link, LoadModel, Node
from wheelkit.analysis.nodes import is_eager
from wheelkit.formats import naming
from wheelkit.formats.elf.interposition import Bindings, read_bindings
from wheelkit.lazy.linker import Reference

# Linkers, start-up code and optional tracing refer to these names in many files.
INCIDENTAL = re.compile(
    r"_(init|fini|end|edata|_bss_start|_end__|_?bss_end__|_bss_start__)$|__(start|stop)_|_?Py"
    r"|__(de)?register_frame_info|__gmon_start__|_ITM_|_ZGTt|_ZTH|__cxa_finalize|_Jv_|_*pthread_"
    r"|__(\w{1,3}san|sanitizer)_|ZSTD_trace_"
)


def lookup_order(
    model: LoadModel, start: Node, host: Reference, follow: Callable[[Link], bool] = is_eager
) -> list[Node]:
    """The files that load with `start`, in the order in which the loader asks them for a symbol.

    For a library outside the wheel, `host` gives the build machine's copy. One that has no copy is
    left out.
    """
    order = [start]
    for node in order:
        links = model.graph.links_of(node)
        if not links:
            # The graph does not hold the links of the host's files.
            links = [model.graph.link(node, needed) for needed in node.binary.needed]
        for link in filter(follow, links):
            library = link.provider or host(link)
            if library and library not in order:
                order.append(library)
    return order


def definer(name: str, version: str, order: Sequence[Node]) -> Node | None:
    """The first file in the order whose definition satisfies a reference to name@version."""
    for node in order:
        definition = bindings_of(node).defined.get(name)
        if definition is None:
            continue
        if not version or not definition.versions or version in definition.versions:
            return node
    return None


def bindings_of(node: Node) -> Bindings:
    with naming(node.member):
        return _cached_bindings(node.file)


@lru_cache(64)
def _cached_bindings(file: Path) -> Bindings:
    return read_bindings(file)


def uses_libcxx(node: Node) -> bool:
    """Whether the file uses LLVM's C++ library, which tells types apart by their addresses."""
    if any(needed.name.startswith("libc++") for needed in node.binary.needed):
        return True
    return any(symbol.id.name.startswith("_ZNSt3__1") for symbol in node.binary.imports)
