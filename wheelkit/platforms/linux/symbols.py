"""Symbols that an ELF file imports and that will not be there.

A link's provider is the wheel's copy of its library. A proxy is the small library that a repair
links in place of one that is to load lazily, at its first call.
"""

import re
from collections.abc import Collection, Iterable, Iterator

from wheelkit.analysis import Graph, Link, LoadModel, Node, Objection, cannot_load
from wheelkit.analysis.nodes import is_eager
from wheelkit.catalog import Library
from wheelkit.core.binary import ImportedSymbol, SymbolId
from wheelkit.core.wording import listed
from wheelkit.formats.elf.facts import read_defined_versions, read_versioned_exports
from wheelkit.platforms.linux.attribution import is_python_api
from wheelkit.platforms.linux.definitions import exports
from wheelkit.platforms.linux.system_symbols import (
    MUSL_LIBC,
    early_glibc_symbols,
    exports_unversioned,
    late_glibc_symbols,
)
from wheelkit.requirements.declared import requirements_of
from wheelkit.rules import MISSING_SYMBOL, UNDEFINED_SYMBOL

# A repair gives this suffix to the imports that it points at a proxy.
_PROXY_SYMBOL = re.compile(r"\.lazy[0-9a-f]{12}\b")
# The C and C++ runtimes. Their exports have versions, so a symbol without one was not found in them
# at link time.
_RUNTIMES = re.compile(
    r"ld-linux.*|ld64.*|lib(c|m|mvec|dl|rt|anl|nsl|util|pthread|resolv|gcc_s|stdc\+\+|atomic)\.so\.\d"
)
# Python has loaded libm, libdl, libpthread, librt and libutil, so a module need not link them.
# This pattern is slow to compile, so that is left to its first use.
_IN_EVERY_PYTHON = (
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
    """The symbols that none of the files exports, without their versions."""
    remaining = [symbol.unversioned for symbol in symbols]
    for node in nodes:
        if not remaining:
            break
        remaining = [symbol for symbol in remaining if not exports(graph, node, symbol.name)]
    return remaining


def lacking_in(graph: Graph, link: Link, provider: Node) -> list[SymbolId]:
    """The symbols that the link wants, and that neither its provider nor another file has.

    The loader takes a symbol from any loaded library, even if the importer's version requirement
    names a different one.
    """
    not_in_provider = undefined_in(graph, [provider], link.wanted)
    if not not_in_provider:
        return []
    # A proxy looks symbols up through the library's handle, which covers only what that links.
    scope = graph.closure([provider]) if link.proxy else graph.closure([link.importer], is_eager)
    # The C library usually has the rest, and the largest files then need not be read.
    smallest_first = sorted(scope, key=lambda node: node.file.stat().st_size)
    return undefined_in(graph, smallest_first, not_in_provider)


def lacking_versions(graph: Graph, link: Link, provider: Node) -> list[str]:
    """Describes what the link wants by version and does not get.

    The result has whole versions that the provider lacks ("the version FOO_2"), or else symbols
    that it exports only at other versions ("foo@FOO_2").
    """
    asked = dict.fromkeys(symbol.version for symbol in link.wanted if symbol.version)
    if not asked:
        return []
    defined = graph.read(read_defined_versions, provider)
    absent = [f"the version {version}" for version in asked if version not in defined]
    # The loader accepts a library that defines no versions at all.
    if defined and absent:
        return absent
    # The first defined version is just the library's name. With only one more, no symbol can be at
    # a different version.
    if len(defined) <= 2:
        return []
    moved = _at_other_versions(graph, link, provider)
    others = (node for node in graph.closure([link.importer], is_eager) if node is not provider)
    lost = undefined_in(graph, others, moved)
    return [f"{symbol.name}@{symbol.version}" for symbol in moved if symbol.unversioned in lost]


def _at_other_versions(graph: Graph, link: Link, provider: Node) -> list[SymbolId]:
    """The wanted symbols that the provider exports, but not at the version that is wanted."""
    versioned = graph.read(read_versioned_exports, provider)
    moved = []
    for symbol in link.wanted:
        if not symbol.version or symbol.unversioned not in graph.exports(provider):
            continue
        if (symbol.name, symbol.version) not in versioned and (symbol.name, "") not in versioned:
            moved.append(symbol)
    return moved


def lost(graph: Graph, symbols: Iterable[ImportedSymbol], scope: Iterable[Node]) -> list[str]:
    """The unversioned imports that the linker saw defined, and that no file in `scope` defines."""
    wanted = [
        symbol.id
        for symbol in symbols
        if not (symbol.weak or symbol.untyped or _PROXY_SYMBOL.search(symbol.id.name))
    ]
    return [symbol.name for symbol in undefined_in(graph, scope, wanted)]


def undefined(model: LoadModel, nodes: Iterable[Node]) -> Iterator[Objection]:
    """Reports each file that imports unversioned symbols which nothing will define."""
    for node in nodes:
        if objection := _undefined_objection(model, node):
            yield objection


def _undefined_objection(model: LoadModel, node: Node) -> Objection | None:
    """The objection to the file's unversioned imports that nothing defines, if it has any."""
    graph = model.graph
    required = _required_imports(model, node)
    if not undefined_in(graph, graph.walk(node, is_eager), (symbol.id for symbol in required)):
        return None  # This is the usual case, and it seldom needs more than the file's own links.
    scope = graph.closure([node], is_eager)
    outside = _outside_libraries(graph, scope)
    if not all(_RUNTIMES.fullmatch(name) or MUSL_LIBC.fullmatch(name) for name in outside):
        return None  # A library that cannot be read may define anything.

    wanted = _wanted_from_wheel(model, node, runtimes=outside)
    not_in_scope = undefined_in(graph, scope, wanted)
    out_of_scope = (other for other in graph.nodes if other not in scope)
    nowhere_in_wheel = undefined_in(graph, out_of_scope, not_in_scope)
    # A library may take symbols from the file that loads it, and a plugin from its host, so a
    # definition anywhere in the wheel may do. An extension module sees only what it links, unless
    # the package's Python code uses RTLD_GLOBAL, which is what `shares_symbols` tells.
    if not node.is_module or model.code.shares_symbols():
        lacking = nowhere_in_wheel
    else:
        lacking = not_in_scope
    if not lacking:
        return None

    objection = _objection_to_lacking(graph, node, lacking, wanted)
    # Another module's C code can open the wheel's own definition with RTLD_GLOBAL.
    may_be_shared = not nowhere_in_wheel and len(model.importable) > 1
    if not may_be_shared and objection.rule is UNDEFINED_SYMBOL:
        # The package, or one that it requires, may load a definition with RTLD_GLOBAL.
        may_be_shared = model.code.shares_symbols() or requirements_of(model).may_share(lacking)
    if may_be_shared or _may_be_in_libc(model, node, lacking):
        return objection.doubted(
            "The file works only if another library in the process defines that."
        )
    return objection


def _outside_libraries(graph: Graph, nodes: Iterable[Node]) -> set[str]:
    """The names of the libraries outside the wheel that these files link."""
    names: set[str] = set()
    for node in nodes:
        names.update(
            link.name for link in graph.links_of(node) if not (link.provider or link.proxy)
        )
    return names


def _required_imports(model: LoadModel, node: Node) -> list[ImportedSymbol]:
    """The file's unversioned imports, less the optional ones and those that every process has."""
    required = []
    # An ELF import is unattributed if it has no version to say which library it is from.
    for symbol in node.binary.unattributed:
        name = symbol.id.name
        if symbol.weak or is_python_api(symbol) or _PROXY_SYMBOL.search(name):
            continue
        if not _is_in_libc(model, name):
            required.append(symbol)
    return required


def _is_in_libc(model: LoadModel, name: str) -> bool:
    """Whether the C library has the symbol. It is loaded even for a file that does not link it."""
    if model.platform.system == "musl":
        return exports_unversioned("libc.so", name)
    # The late ones need a glibc newer than 2.17, and the audit of tags reports them.
    return name in early_glibc_symbols() or name in late_glibc_symbols()


def _wanted_from_wheel(
    model: LoadModel, node: Node, runtimes: set[str]
) -> dict[SymbolId, ImportedSymbol]:
    """The file's required unversioned imports, less those that come from outside the wheel.

    `runtimes` names the C and C++ runtime libraries that load with the file.
    """
    has_cpp = any(name.startswith(("libstdc++", "libgcc_s")) for name in runtimes)
    gpu_libraries = _gpu_libraries_of_importers(model.graph, node)
    wanted = {}
    for symbol in _required_imports(model, node):
        name = symbol.id.name
        if any(library.owns(name) for library in gpu_libraries):
            continue
        if not _is_in_runtime(name, runtimes, has_cpp):
            wanted[symbol.id] = symbol
    return wanted


def _gpu_libraries_of_importers(graph: Graph, node: Node) -> set[Library]:
    """A library also sees the GPU libraries that are linked by the files which load it."""
    if node.is_module:
        return set()
    libraries = set()
    for importer in graph.path_to(node):
        for link in graph.links_of(importer):
            if not link.is_lazy and link.library and link.library.gpu:
                libraries.add(link.library)
    return libraries


def _is_in_runtime(name: str, runtimes: Collection[str], has_cpp: bool) -> bool:
    if re.fullmatch(_IN_EVERY_PYTHON, name):
        return True
    if any(exports_unversioned(runtime, name) for runtime in runtimes):
        return True
    return has_cpp and bool(_OF_CPP_RUNTIME.match(name))


def _objection_to_lacking(
    graph: Graph, node: Node, lacking: list[SymbolId], wanted: dict[SymbolId, ImportedSymbol]
) -> Objection:
    """The objection to symbols that nothing defines, with the likely cause.

    It is MISSING_SYMBOL if the linker saw a definition that the wheel's libraries now lack, as when
    another version was bundled. Otherwise it is UNDEFINED_SYMBOL: something was never linked.
    """
    providers = tuple(link.provider for link in graph.links_of(node) if link.provider)
    # An import is untyped (STT_NOTYPE) if the linker saw no definition of it.
    lost = [symbol for symbol in lacking if not wanted[symbol].untyped] if providers else []
    if lost:
        rule = MISSING_SYMBOL
        names = listed(provider.member for provider in providers)
        cause = f"{node.member} imports {listed(lost)}, which is not in {names}"
        fix = f"Bundle the versions of the libraries that {node.name} was linked against."
    else:
        rule = UNDEFINED_SYMBOL
        cause = f"{node.member} uses {listed(lacking)}, which nothing that it links provides"
        fix = f"Link {node.name} with the source file or the library that defines each such symbol."
    return cannot_load(rule, node, cause, fix)._replace(culprits=providers)


def _may_be_in_libc(model: LoadModel, node: Node, symbols: list[SymbolId]) -> bool:
    """Whether the C library may define the symbols, although wheelkit does not know it to."""
    if model.platform.system == "musl":
        # wheelkit's list of musl's exports lacks the aliases for large files and for 32-bit
        # systems, such as fopen64 and __time64. All of those have "64" in their names.
        return all("64" in symbol.name for symbol in symbols)
    # A file that was linked without glibc's versions names its symbols without them.
    return not any(needed.name == "libc.so.6" and needed.versions for needed in node.binary.needed)
