"""Which library each of an ELF file's imported symbols comes from.

A versioned symbol names its library. The rest are told apart by the exports of libraries that
are at hand, then by the catalog's name patterns, then by elimination.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from wheelkit.analysis import Graph, Link, Node
from wheelkit.catalog import Library
from wheelkit.core.binary import ImportedSymbol
from wheelkit.lazy.linker import Reference
from wheelkit.platforms.linux.system_symbols import exports_unversioned, is_runtime_symbol

_NO_PATTERNS = 4
_CXX_RUNTIME = "libstdc++.so.6"
_GPU_NAME = re.compile(r"_*(cu|nv|npp|nccl|hip|roc)")
_PYTHON_API = re.compile(r"_?(Py|HPy|GraalPy)")


class Attribution(NamedTuple):
    by_link: dict[Link, list[ImportedSymbol]]
    # Symbols that may be the link's or another library's.
    doubts: dict[Link, list[ImportedSymbol]]
    # Symbols that nothing the file links provides: it takes them from the rest of the process.
    borrowed: list[ImportedSymbol]


def is_python_api(symbol: ImportedSymbol) -> bool:
    return bool(_PYTHON_API.match(symbol.id.name))


def runtime_copies(node: Node) -> list[ImportedSymbol]:
    """Functions of the C++ runtime that the linker found in some other library.

    libstdc++ would have given them a version. A user's libstdc++ may be too old to have them.
    """
    if not any(needed.name == _CXX_RUNTIME and needed.versions for needed in node.binary.needed):
        return []
    functions = (s for s in node.binary.unattributed if s.kind == "function" and not s.untyped)
    return [s for s in functions if not s.weak and exports_unversioned(_CXX_RUNTIME, s.id.name)]


def unseen_links(links: Iterable[Link]) -> list[Link]:
    """Those to libraries that users supply."""
    return [k for k in links if not (k.provider or k.proxy or k.is_system or k.kind == "python")]


def attribute(graph: Graph, node: Node, reference: Reference) -> Attribution:
    result, links = Attribution(defaultdict(list), defaultdict(list), []), graph.links_of(node)
    for link in links:
        result.by_link[link] += link.needed.symbols
    remaining = [s for s in node.binary.unattributed if not is_python_api(s)]

    def claim(link: Link, provides: Callable[[ImportedSymbol], bool]) -> None:
        nonlocal remaining
        claimed = set(filter(provides, remaining))
        result.by_link[link] += (symbol for symbol in remaining if symbol in claimed)
        remaining = [symbol for symbol in remaining if symbol not in claimed]

    at_hand = {k: source for k in links if (source := k.proxy or k.provider or reference(k))}
    for link, source in at_hand.items():
        claim(link, partial(graph.defines, [source]))
    for link, source in at_hand.items():
        claim(link, partial(graph.defines, graph.closure([source])))
    if len(suspects := unseen_links(links)) == 1 and suspects[0] not in at_hand:
        copied = [symbol for symbol in runtime_copies(node) if symbol in remaining]
        remaining = [symbol for symbol in remaining if symbol not in copied]
        result.by_link[suspects[0]] += (replace(symbol, kind="runtime") for symbol in copied)
    for link in links:
        if link.is_system:
            claim(link, partial(_is_system_symbol, link))
    in_wheel = partial(graph.defines, [other for other in graph.nodes if other is not node])
    unseen = [link for link in links if link not in at_hand and not link.is_system]

    def named_like(link: Link, symbol: ImportedSymbol) -> bool:
        if link.library is None or not link.library.owns(symbol.id.name):
            return False
        # Had the linker found it in a library with versions, it would have one. A weak symbol
        # that the linker found nowhere is not the library's either.
        if symbol.untyped:
            return not symbol.weak and not in_wheel(symbol)
        return not link.needed.versions

    for link in unseen:
        claim(link, partial(named_like, link))

    has_stranger = any(_likelihood(link) == _NO_PATTERNS for link in unseen)

    # What it uses without linking, it gets from a library that a GPU library brings.
    def is_brought(library: Library, symbol: ImportedSymbol) -> bool:
        # The linker gives it a type if it saw that library too.
        is_loose = not symbol.weak and (symbol.untyped or not has_stranger)
        return is_loose and library.owns(symbol.id.name) and not in_wheel(symbol)

    linked = {link.library for link in links}
    for link in unseen:
        for other in graph.choices.catalog.with_needs(filter(None, [link.library])) - linked:
            claim(link, partial(is_brought, other))
    # A name that no vendor header has may be that of a library with no patterns to claim it.
    if has_stranger:
        for link in unseen:
            if (library := link.library) and library.builtin and not library.framework:
                # A C++ name has the vendor's namespace in it.
                functions = (s for s in result.by_link[link] if s.kind == "function")
                guessed = (s for s in functions if not s.id.name.startswith("_Z"))
                known = library.is_known_function
                result.doubts[link] += (
                    s for s in guessed if not (s.id.version or known(s.id.name))
                )

    _eliminate(remaining, [link for link in unseen if link.kind != "python"], result)
    result.borrowed.extend(symbol for symbol in remaining if symbol.untyped)
    _doubt_dependencies(links, result)
    for link, doubts in result.doubts.items():
        result.doubts[link] = [s for s in doubts if not (s.untyped and in_wheel(s))]
    return result


def _is_system_symbol(link: Link, symbol: ImportedSymbol) -> bool:
    return exports_unversioned(link.name, symbol.id.name)


def _doubt_dependencies(links: Iterable[Link], result: Attribution) -> None:
    """What a file uses without linking may come with an external library's own dependencies."""
    needed = [s for s in result.borrowed if not s.weak and not is_runtime_symbol(s.id.name)]
    for link in links:
        if not link.provider and not link.proxy:
            builtin = link.library is not None and link.library.builtin
            result.doubts[link] += (s for s in needed if not builtin or _GPU_NAME.match(s.id.name))


def _likelihood(link: Link) -> int:
    """How likely a library is to export an unversioned name that no pattern claims."""
    library, unversioned = link.library, not link.needed.versions
    if library and library.builtin:
        return 3 if library.framework and not library.symbols else int(unversioned)
    if not unversioned:
        return 2  # its version script may leave some names out
    return 3 if library and library.has_symbol_rules else _NO_PATTERNS


def _eliminate(remaining: list[ImportedSymbol], unseen: list[Link], result: Attribution) -> None:
    """The linker types a symbol when a linked library defines it, so one of these does."""
    highest = max(map(_likelihood, unseen), default=0)
    suspects = [link for link in unseen if _likelihood(link) == highest]
    for link in suspects:
        verdicts = result.by_link if len(suspects) == 1 else result.doubts
        verdicts[link] += (symbol for symbol in remaining if not symbol.untyped)

    # Assembly can define a symbol without a type. One that is only called is taken to come from
    # the process, as when -ldl was left out; a weak one is optional, like __gmon_start__.
    for link in (link for link in unseen if not link.needed.versions):
        result.doubts[link] += (
            symbol
            for symbol in remaining
            if symbol.untyped and not symbol.weak and symbol.kind != "function"
        )
