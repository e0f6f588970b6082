"""Symbols that a binary imports and that will not be there."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from wheelkit.catalog.system_symbols import MUSL_LIBC, exports_unversioned
from wheelkit.check.proxies import is_proxy_name, is_proxy_symbol
from wheelkit.check.subject import Subject
from wheelkit.core.binary import ImportedSymbol, SymbolId
from wheelkit.core.results import Finding
from wheelkit.core.wording import listed
from wheelkit.graph.model import Link, Node, closure, is_eager
from wheelkit.graph.symbols import is_python_api
from wheelkit.rules.linking import MISSING_SYMBOL, UNDEFINED_SYMBOL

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


def findings(subject: Subject) -> Iterator[Finding]:
    for node in subject.graph.nodes:
        for link in node.links:
            # Of several copies out of the loader's reach, any may be the one that is loaded.
            if link.provider and not link.ambiguous:
                yield from _lacking_in_provider(subject, link, link.provider)
        if node.binary.format == "elf":
            yield from _unversioned(subject, node)


def _undefined_in(nodes: Iterable[Node], symbols: Iterable[SymbolId]) -> list[SymbolId]:
    remaining = [symbol.unversioned for symbol in symbols]
    for node in nodes:
        if not remaining:
            break
        remaining = [symbol for symbol in remaining if symbol not in node.exports]
    return remaining


def _lacking_in_provider(subject: Subject, link: Link, provider: Node) -> Iterator[Finding]:
    node = link.importer
    if link.proxy and link.proxy.proxy:
        wanted, scope = list(link.proxy.proxy.functions), list(closure([provider]))
    elif is_proxy_name(link.name):
        return
    else:
        wanted = [symbol.id for symbol in link.needed.symbols if not symbol.weak]
        # ELF takes a symbol from any library that is loaded, whichever its version names.
        scope = [provider, *closure([node], is_eager)]
    lacking: list[object] = [
        *_undefined_in(scope if node.binary.format == "elf" else [provider], wanted)
    ]
    if link.needed.versions and subject.graph.platform.system == "glibc":
        defined = subject.load_facts(provider).defined_versions
        asked = dict.fromkeys(symbol.version for symbol in wanted if symbol.version)
        lacking += (f"the version {each}" for each in asked if defined and each not in defined)
    if not lacking:
        return
    cause = f"{node.member} imports {listed(lacking)} from {provider.member}, which lacks that"
    fix = "Bundle the version of the library that the importer was linked against."
    if link.is_lazy:
        yield subject.finding(MISSING_SYMBOL, node, f"{cause}.", fix, link.name, severity="warning")
    else:
        yield subject.load_failure(MISSING_SYMBOL, node, cause, fix, link.name)


def _unversioned(subject: Subject, node: Node) -> Iterator[Finding]:
    scope = closure([node], is_eager)
    outside = [link for each in scope for link in each.links if not (link.provider or link.proxy)]
    runtimes = {link.name for link in outside}
    if not all(_RUNTIMES.fullmatch(name) or MUSL_LIBC.fullmatch(name) for name in runtimes):
        return
    if subject.graph.platform.system == "musl":
        runtimes.add("libc.so")  # it is the loader too, so it is there unlinked
    has_cpp = any(link.name.startswith(("libstdc++", "libgcc_s")) for link in outside)

    def is_wanted(symbol: ImportedSymbol) -> bool:
        name = symbol.id.name
        return not (
            symbol.weak
            or is_python_api(symbol)
            or is_proxy_symbol(symbol.id)
            or _IN_EVERY_PYTHON.fullmatch(name)
            or any(exports_unversioned(library, name) for library in runtimes)
            or (has_cpp and _OF_CPP_RUNTIME.match(name))
        )

    wanted = {symbol.id: symbol for symbol in node.binary.unattributed if is_wanted(symbol)}
    lacking = _undefined_in(scope, wanted)
    unexplained = _undefined_in((n for n in subject.graph.nodes if n not in scope), lacking)
    # A library may take symbols from the file that loads it, and a plugin from its host.
    # Python opens a module by itself, so that sees only what it links.
    if not node.is_module or subject.code.shares_symbols():
        lacking = unexplained
    if not lacking:
        return
    providers = [link.provider.member for link in node.links if link.provider]
    # The linker gives a symbol a type when it sees the definition.
    if providers and (lost := [symbol for symbol in lacking if not wanted[symbol].untyped]):
        rule, fix = (
            MISSING_SYMBOL,
            "Bundle the versions of the libraries that it was linked against.",
        )
        cause = f"{node.member} imports {listed(lost)}, which is not in {listed(providers)}"
    else:
        rule, fix = UNDEFINED_SYMBOL, "Compile the file or link the library that defines it."
        cause = f"{node.member} uses {listed(lacking)}, which nothing that it links provides"

    # Another module's C code can open the wheel's own definition with RTLD_GLOBAL.
    may_be_shared = (not unexplained and len(subject.modules) > 1) or (
        rule is UNDEFINED_SYMBOL
        and (subject.code.shares_symbols() or subject.suppliers.may_share(lacking))
    )
    if _knows_libc(subject, node, lacking) and not may_be_shared:
        yield subject.load_failure(rule, node, cause, fix)
    else:
        message = f"{cause}. It works only if the process has that already."
        yield subject.finding(rule, node, message, fix, severity="warning")


def _knows_libc(subject: Subject, node: Node, symbols: list[SymbolId]) -> bool:
    """Whether the symbols are surely not the C library's."""
    if subject.graph.platform.system == "musl":
        # The list of its exports lacks the aliases for large files and for 32-bit systems.
        return not all("64" in symbol.name for symbol in symbols)
    # A file that was linked without glibc's versions names its symbols without them.
    return any(each.name == "libc.so.6" and each.versions for each in node.binary.needed)
