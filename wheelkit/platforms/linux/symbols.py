"""Symbols that an ELF file imports and that will not be there."""

import re
from collections.abc import Iterable, Iterator

from wheelkit.analysis import Graph, Link, LoadModel, Node, Objection, cannot_load
from wheelkit.analysis.nodes import is_eager
from wheelkit.core.binary import ImportedSymbol, SymbolId
from wheelkit.core.wording import listed
from wheelkit.formats import naming
from wheelkit.formats.elf.facts import read_versioned_exports
from wheelkit.platforms.linux.attribution import is_python_api
from wheelkit.platforms.linux.files import load_facts
from wheelkit.platforms.linux.system_symbols import (
    MUSL_LIBC,
    exports_unversioned,
    late_glibc_symbols,
)
from wheelkit.requirements.declared import requirements_of
from wheelkit.rules import MISSING_SYMBOL, UNDEFINED_SYMBOL

_OF_PROXY = re.compile(r"\.lazy[0-9a-f]{12}\b")
# Their exports have versions, so a symbol without one was not found in them at link time.
_RUNTIMES = re.compile(
    r"ld-linux.*|ld64.*|lib(c|m|mvec|dl|rt|anl|nsl|util|pthread|resolv|gcc_s|stdc\+\+|atomic)\.so\.\d"
)
# Python has loaded libm, libdl, libpthread, librt and libutil, so a module need not link them.
_IN_EVERY_PYTHON = re.compile(
    r"_{0,2}(pthread|sem|shm|mq|aio|lio|timer|clock|thrd|mtx|cnd|tss)_\w+|call_once"
    r"|dl(open|mopen|close|v?sym|error|addr1?|info)|openpty|forkpty|log(in|out|wtmp)(_tty)?"
    r"|fe(clear|raise|test|hold|get|set|update|enable|disable)(except(flag)?|round|env|mode)"
    r"|_{0,2}(c?a?(sin|cos|tan)h?|atan2|sincos|c?(exp|log)(2|10|m1|1p|b)?|c?pow|c?sqrt|cbrt|hypot"
    r"|[cf]abs|carg|cproj|conj|ceil|floor|trunc|l{0,2}(round|rint)|roundeven|nearbyint|fmod|remainder"
    r"|remquo|drem|fm(a|ax|in)|fdim|erfc?|[lt]?gamma|[jy][01n]|next(after|toward|up|down)|nan"
    r"|ilogb|scalbl?n?|significand|fpclassify|issignaling)(f|l|f\d+x?)?(_r|_finite)?|signgam"
    r"|__tls_get_addr|__stack_chk_guard|__libc_\w+|_end|_edata|__bss_start"
)
_OF_CPP_RUNTIME = re.compile(
    r"_Z(T[VISTC]|GV)?N?K?(S[tabsiod]|9__gnu|10__cxx)|_Z[nd]|__\w+|_Unwind"
)


def undefined_in(
    graph: Graph, nodes: Iterable[Node], symbols: Iterable[SymbolId]
) -> list[SymbolId]:
    remaining = [symbol.unversioned for symbol in symbols]
    for node in nodes:
        if not remaining:
            break
        remaining = [symbol for symbol in remaining if symbol not in graph.exports(node)]
    return remaining


def lacking_in(graph: Graph, link: Link, provider: Node) -> list[SymbolId]:
    """The loader takes a symbol from any library that it has, whichever its version names."""
    if not (rest := undefined_in(graph, [provider], link.wanted)):
        return []
    scope = graph.closure([provider]) if link.proxy else graph.closure([link.importer], is_eager)
    return undefined_in(graph, scope, rest)


def lacking_versions(graph: Graph, link: Link, provider: Node) -> list[str]:
    asked = dict.fromkeys(symbol.version for symbol in link.wanted if symbol.version)
    defined = load_facts(provider).defined_versions if asked else ()
    if absent := [f"the version {each}" for each in asked if defined and each not in defined]:
        return absent
    # Beside its own name, a single version is that of every symbol.
    if len(defined) <= 2:
        return []
    with naming(provider.member):
        exports = read_versioned_exports(provider.file)
    moved = [
        s
        for s in link.wanted
        if s.version and s.unversioned in graph.exports(provider)
        if exports.isdisjoint({(s.name, s.version), (s.name, "")})
    ]
    others = (node for node in graph.closure([link.importer], is_eager) if node is not provider)
    lost = undefined_in(graph, others, moved)
    return [f"{s.name}@{s.version}" for s in moved if s.unversioned in lost]


def undefined(model: LoadModel, nodes: Iterable[Node]) -> Iterator[Objection]:
    for node in nodes:
        yield from _unversioned(model, node)


def _unversioned(model: LoadModel, node: Node) -> Iterator[Objection]:
    graph = model.graph
    scope = graph.closure([node], is_eager)
    outside = [k for each in scope for k in graph.links_of(each) if not (k.provider or k.proxy)]
    runtimes = {link.name for link in outside}
    if not all(_RUNTIMES.fullmatch(name) or MUSL_LIBC.fullmatch(name) for name in runtimes):
        return
    if model.platform.system == "musl":
        runtimes.add("libc.so")  # it is the loader too, so it is there unlinked
    has_cpp = any(link.name.startswith(("libstdc++", "libgcc_s")) for link in outside)

    # A library also sees the GPU libraries that the files which load it link.
    loaders = [] if node.is_module else graph.path_to(node)
    beside = {k.library for each in loaders for k in graph.links_of(each) if not k.is_lazy}

    def is_wanted(symbol: ImportedSymbol) -> bool:
        name = symbol.id.name
        return not (
            symbol.weak
            or is_python_api(symbol)
            or (
                model.platform.system == "glibc" and name in late_glibc_symbols()
            )  # a matter of the tag
            or _OF_PROXY.search(name)
            or any(library.owns(name) for library in beside if library and library.gpu)
            or _IN_EVERY_PYTHON.fullmatch(name)
            or any(exports_unversioned(library, name) for library in runtimes)
            or (has_cpp and _OF_CPP_RUNTIME.match(name))
        )

    wanted = {symbol.id: symbol for symbol in node.binary.unattributed if is_wanted(symbol)}
    lacking = undefined_in(graph, scope, wanted)
    unexplained = undefined_in(graph, (n for n in graph.nodes if n not in scope), lacking)
    # A library may take symbols from the file that loads it, and a plugin from its host.
    # Python opens a module by itself, so that sees only what it links.
    if not node.is_module or model.code.shares_symbols():
        lacking = unexplained
    if not lacking:
        return
    providers = tuple(link.provider for link in graph.links_of(node) if link.provider)
    # The linker gives a symbol a type when it sees the definition.
    if providers and (lost := [symbol for symbol in lacking if not wanted[symbol].untyped]):
        rule, fix = (
            MISSING_SYMBOL,
            "Bundle the versions of the libraries that it was linked against.",
        )
        names = listed(provider.member for provider in providers)
        cause = f"{node.member} imports {listed(lost)}, which is not in {names}"
    else:
        rule, fix = UNDEFINED_SYMBOL, "Compile the file or link the library that defines it."
        cause = f"{node.member} uses {listed(lacking)}, which nothing that it links provides"

    # Another module's C code can open the wheel's own definition with RTLD_GLOBAL.
    may_be_shared = (not unexplained and len(model.importable) > 1) or (
        rule is UNDEFINED_SYMBOL
        and (model.code.shares_symbols() or requirements_of(model).may_share(lacking))
    )
    objection = cannot_load(rule, node, cause, fix)._replace(culprits=providers)
    if _knows_libc(model, node, lacking) and not may_be_shared:
        yield objection
    else:
        yield objection.doubted("It works only if the process has that.")


def _knows_libc(model: LoadModel, node: Node, symbols: list[SymbolId]) -> bool:
    """Whether the symbols are surely not the C library's."""
    if model.platform.system == "musl":
        # The list of its exports lacks the aliases for large files and for 32-bit systems.
        return not all("64" in symbol.name for symbol in symbols)
    # A file that was linked without glibc's versions names its symbols without them.
    return any(each.name == "libc.so.6" and each.versions for each in node.binary.needed)
