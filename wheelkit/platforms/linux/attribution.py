"""Which library each of an ELF file's imported symbols comes from.

A versioned symbol names its library. The rest are told apart by the exports of libraries that are
at hand, then by the catalog's name patterns, then by elimination.

The catalog is wheelkit's list of known libraries. An import is unattributed if it has no version,
and untyped if the linker saw no definition of it. A doubt is a symbol that may or may not be a
given library's. `reference` finds the host's copy of a library that is not in the wheel.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from wheelkit.analysis import Graph, Link, Node
from wheelkit.catalog import Library
from wheelkit.core.binary import ImportedSymbol
from wheelkit.platforms.linux.definitions import defines
from wheelkit.platforms.linux.system_symbols import exports_unversioned, is_runtime_symbol

if TYPE_CHECKING:
    from wheelkit.lazy.linker import Reference

# How likely a library is to export an unversioned name that no pattern claims.
_VENDORS_WITH_VERSIONS = 0
_VENDORS_WITHOUT_VERSIONS = 1
_OTHER_WITH_VERSIONS = 2
_LOOSELY_KNOWN = 3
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


def is_vendors_library(link: Link) -> bool:
    """Whether the library has an entry in wheelkit's built-in catalog."""
    return link.library is not None and link.library.builtin


def runtime_copies(node: Node) -> list[ImportedSymbol]:
    """Functions of the C++ runtime that the linker found in some other library.

    libstdc++ would have given them a version. A user's libstdc++ may be too old to have them.
    """
    if not any(needed.name == _CXX_RUNTIME and needed.versions for needed in node.binary.needed):
        return []
    copies = []
    for symbol in node.binary.unattributed:
        is_linked_function = symbol.kind == "function" and not symbol.untyped and not symbol.weak
        if is_linked_function and exports_unversioned(_CXX_RUNTIME, symbol.id.name):
            copies.append(symbol)
    return copies


def user_supplied_links(links: Iterable[Link]) -> list[Link]:
    """The links to libraries that users supply."""
    return [
        link
        for link in links
        if not (link.provider or link.proxy or link.is_system or link.kind == "python")
    ]


def attribute(graph: Graph, node: Node, reference: Reference) -> Attribution:
    """Shares out the file's imports among its links, going by the surest evidence first."""
    sorter = _Sorter(graph, node, reference)
    sorter.claim_by_exports()
    sorter.claim_runtime_copies()
    sorter.claim_for_system()
    sorter.claim_by_patterns()
    sorter.claim_for_dependencies()
    sorter.doubt_unknown_functions()
    sorter.claim_by_elimination()
    sorter.doubt_untyped_variables()
    sorter.borrow_the_rest()
    sorter.drop_doubts_defined_in_wheel()
    return sorter.result


class _Sorter:
    """Holds the symbols of one file that no link has claimed yet, and the verdicts so far."""

    def __init__(self, graph: Graph, node: Node, reference: Reference) -> None:
        self.graph = graph
        self.node = node
        self.links = graph.links_of(node)
        self.other_nodes = [other for other in graph.nodes if other is not node]
        self.remaining = [
            symbol for symbol in node.binary.unattributed if not is_python_api(symbol)
        ]
        self.result = Attribution(defaultdict(list), defaultdict(list), [])
        # The libraries whose exports can be read, and the others apart from the system's.
        self.readable: dict[Link, Node] = {}
        self.unreadable: list[Link] = []
        for link in self.links:
            self.result.by_link[link] += link.needed.symbols
            if library := link.proxy or link.provider or reference(link):
                self.readable[link] = library
            elif not link.is_system:
                self.unreadable.append(link)
        # A stranger is a library of which nothing is known, so it may export any name.
        self.has_stranger = any(_likelihood(link) == _NO_PATTERNS for link in self.unreadable)
        self.suspects = [link for link in self.unreadable if link.kind != "python"]

    def claim_by_exports(self) -> None:
        """Goes by each readable library's own exports, and then by its dependencies' exports."""
        for link, library in self.readable.items():
            self._claim(link, partial(defines, self.graph, [library]))
        for link, library in self.readable.items():
            self._claim(link, partial(defines, self.graph, self.graph.closure([library])))

    def claim_runtime_copies(self) -> None:
        """If users supply only one library, copies of the C++ runtime's functions are from it."""
        supplied = user_supplied_links(self.links)
        if len(supplied) != 1 or supplied[0] in self.readable:
            return
        copies = [symbol for symbol in runtime_copies(self.node) if symbol in self.remaining]
        self.remaining = [symbol for symbol in self.remaining if symbol not in copies]
        self.result.by_link[supplied[0]] += [symbol._replace(kind="runtime") for symbol in copies]

    def claim_for_system(self) -> None:
        for link in self.links:
            if link.is_system:
                self._claim(link, partial(_is_system_symbol, link))

    def claim_by_patterns(self) -> None:
        """Goes by the catalog's patterns for the names of each library."""
        for link in self.unreadable:
            self._claim(link, partial(self._is_named_like, link))

    def claim_for_dependencies(self) -> None:
        """Gives a link the names of the libraries that it brings, unless the file links those."""
        catalog = self.graph.choices.catalog
        linked = {link.library for link in self.links}
        for link in self.unreadable:
            if link.library is None:
                continue
            dependencies = catalog.with_needs([link.library]) - linked
            for dependency in sorted(dependencies, key=lambda library: library.name):
                self._claim(link, partial(self._is_from_dependency, dependency))

    def doubt_unknown_functions(self) -> None:
        """Doubts a function that fits a vendor's pattern but is not in the vendor's headers.

        It may be from another linked library, of which nothing is known.
        """
        if not self.has_stranger:
            return
        for link in self.unreadable:
            library = link.library
            if library is None or not library.builtin or library.framework:
                continue
            for symbol in self.result.by_link[link]:
                if _is_unknown_function(library, symbol):
                    self.result.doubts[link].append(symbol)

    def claim_by_elimination(self) -> None:
        """Gives the typed symbols to the likeliest library, or as doubts to several that tie.

        The linker types a symbol when a linked library defines it, so one of them does.
        """
        highest = max(map(_likelihood, self.suspects), default=0)
        likeliest = [link for link in self.suspects if _likelihood(link) == highest]
        verdicts = self.result.by_link if len(likeliest) == 1 else self.result.doubts
        typed = [symbol for symbol in self.remaining if not symbol.untyped]
        for link in likeliest:
            verdicts[link] += typed

    def doubt_untyped_variables(self) -> None:
        """Makes each untyped variable a doubt of every unreadable library that has no versions.

        Assembly can define a symbol without a type. A symbol that is only called is taken to come
        from the process, as when -ldl was left out. A weak one is optional, like __gmon_start__.
        """
        variables = [
            symbol
            for symbol in self.remaining
            if symbol.untyped and not symbol.weak and symbol.kind != "function"
        ]
        for link in self.suspects:
            if not link.needed.versions:
                self.result.doubts[link] += variables

    def borrow_the_rest(self) -> None:
        """Takes untyped symbols to come from the process, or an external library's own links."""
        self.result.borrowed.extend(symbol for symbol in self.remaining if symbol.untyped)
        required = [
            symbol
            for symbol in self.result.borrowed
            if not symbol.weak and not is_runtime_symbol(symbol.id.name)
        ]
        gpu_symbols = [symbol for symbol in required if _GPU_NAME.match(symbol.id.name)]
        for link in self.links:
            if not link.provider and not link.proxy:
                self.result.doubts[link] += gpu_symbols if is_vendors_library(link) else required

    def drop_doubts_defined_in_wheel(self) -> None:
        for link, doubts in self.result.doubts.items():
            self.result.doubts[link] = [
                symbol for symbol in doubts if not (symbol.untyped and self._is_in_wheel(symbol))
            ]

    def _claim(self, link: Link, provides: Callable[[ImportedSymbol], bool]) -> None:
        """Moves the remaining symbols that pass the test to the link."""
        unclaimed = []
        for symbol in self.remaining:
            if provides(symbol):
                self.result.by_link[link].append(symbol)
            else:
                unclaimed.append(symbol)
        self.remaining = unclaimed

    def _is_in_wheel(self, symbol: ImportedSymbol) -> bool:
        return defines(self.graph, self.other_nodes, symbol)

    def _is_named_like(self, link: Link, symbol: ImportedSymbol) -> bool:
        if link.library is None or not link.library.owns(symbol.id.name):
            return False
        if symbol.untyped:
            # A weak symbol that the linker found nowhere is not the library's.
            return not symbol.weak and not self._is_in_wheel(symbol)
        # Had the linker found it in a library with versions, it would have one.
        return not link.needed.versions

    def _is_from_dependency(self, dependency: Library, symbol: ImportedSymbol) -> bool:
        # The symbol has a type if the linker saw the dependency too, or found it in a stranger.
        may_be_strangers = self.has_stranger and not symbol.untyped
        if symbol.weak or may_be_strangers:
            return False
        return dependency.owns(symbol.id.name) and not self._is_in_wheel(symbol)


def _is_system_symbol(link: Link, symbol: ImportedSymbol) -> bool:
    return exports_unversioned(link.name, symbol.id.name)


def _is_unknown_function(library: Library, symbol: ImportedSymbol) -> bool:
    """Whether nothing but the look of its name says that the function is the library's."""
    name = symbol.id.name
    # A version names the library, and a C++ name has the vendor's namespace in it.
    if symbol.kind != "function" or symbol.id.version or name.startswith("_Z"):
        return False
    return not library.is_known_function(name)


def _likelihood(link: Link) -> int:
    """How likely a library is to export an unversioned name that no pattern claims."""
    library = link.library
    has_versions = bool(link.needed.versions)
    if library and library.builtin:
        if library.framework and not library.symbols:
            return _LOOSELY_KNOWN
        return _VENDORS_WITH_VERSIONS if has_versions else _VENDORS_WITHOUT_VERSIONS
    if has_versions:
        return _OTHER_WITH_VERSIONS  # Its version script may leave some names out.
    return _LOOSELY_KNOWN if library and library.has_symbol_rules else _NO_PATTERNS
