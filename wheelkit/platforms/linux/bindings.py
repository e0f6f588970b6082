"""Whether a reference binds otherwise once a library leaves the lookup order.

An eager library and its dependencies share one order with all that the module links. Loaded
later, they see only each other, and nothing else sees them.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path

from wheelkit.analysis import Link, LoadModel, Node
from wheelkit.core.binary import ImportedSymbol
from wheelkit.core.wording import listed
from wheelkit.formats import naming
from wheelkit.formats.elf.interposition import (
    Bindings,
    Definition,
    addressed_directly,
    read_bindings,
)
from wheelkit.formats.elf.layout import STB_GNU_UNIQUE, STB_WEAK
from wheelkit.lazy.laziness import SHOW_LIBRARY, address_blocker, binds_variables
from wheelkit.lazy.linker import Blocker, LazyImport, Reference
from wheelkit.platforms.linux.attribution import is_python_api
from wheelkit.platforms.linux.system_symbols import exports_unversioned, is_runtime_symbol

# What linkers, start-up code and optional tracing refer to in many files.
_INCIDENTAL = re.compile(
    r"_(init|fini|end|edata|_bss_start|_end__|_?bss_end__|_bss_start__)$|__(start|stop)_|_?Py"
    r"|__(de)?register_frame_info|__gmon_start__|_ITM_|_ZGTt|_ZTH|__cxa_finalize|_Jv_|_*pthread_"
    r"|__(\w{1,3}san|sanitizer)_|ZSTD_trace_"
)
_OF_STD = re.compile(r"_Z(GV)?Z?N?K?(S[tasiod]|9__gnu_cxx)")
_UNWINDING = re.compile(r"__gxx_personality_v0|__cxa_(throw|begin_catch)|_Unwind_RaiseException")


def blockers(model: LoadModel, lazy: LazyImport, host: Reference) -> Iterator[Blocker]:
    if lazy.borrowed:
        return
    link, graph = lazy.link, model.graph
    # A vendor's library has a C interface, whatever C++ runtime it carries inside.
    is_vendors = link.library is not None and link.library.builtin

    def stays(each: Link) -> bool:
        return not each.is_lazy and each.key != link.key

    def stays_in_any_case(each: Link) -> bool:
        return stays(each) and not (
            model.choices.is_lazy(each) and not model.choices.vendor_of(each)
        )

    entries = [e for e in graph.entries if link.importer in graph.closure([e])]
    for entry in entries:
        before = _order(model, entry, host, lambda each: not each.is_lazy)
        if link.importer not in before:  # it is opened by the hook
            entry = link.importer
            before = _order(model, entry, host, lambda each: not each.is_lazy)
        outcomes = {tuple(_order(model, entry, host, rule)) for rule in (stays, stays_in_any_case)}
        for rest in outcomes:
            if lazy.source:
                own = _order(model, lazy.source, host, lambda each: not each.is_lazy)
                yield from _rebound(lazy, before, rest, own, is_vendors)
                if not is_vendors:
                    # The hook may load each dependency before the library.
                    for part in (each for each in own[1:] if each not in rest):
                        alone = _order(model, part, host, lambda each: not each.is_lazy)
                        yield from _preloaded(part, own, alone)
            else:
                yield from _borrowed(model, lazy, rest, is_vendors)
        if not is_vendors:
            yield from _exceptions(lazy, before)
    if not (is_vendors or binds_variables(model, lazy)):
        yield from _identities(lazy)


def _order(
    model: LoadModel, start: Node, host: Reference, follow: Callable[[Link], bool]
) -> list[Node]:
    """The files that can be read, breadth first, with the host's copies of external ones."""
    order = [start]
    for node in order:
        links = model.graph.links_of(node) or [
            model.graph.link(node, n) for n in node.binary.needed
        ]
        for link in filter(follow, links):
            if (found := link.provider or host(link)) and found not in order:
                order.append(found)
    return order


@lru_cache(64)
def _read(file: Path) -> Bindings:
    return read_bindings(file)


def _of(node: Node) -> Bindings:
    with naming(node.member):
        return _read(node.file)


def _rebound(
    lazy: LazyImport, before: list[Node], rest: Sequence[Node], own: list[Node], is_vendors: bool
) -> Iterator[Blocker]:
    gone = [node for node in own if node not in rest]
    tables = {node: _of(node) for node in (*before, *own)}
    by_address = any(_uses_libcxx(node) for node in before)
    proxied = {symbol.id.name for symbol in lazy.symbols}

    for node in (each for each in before if each in gone or each in rest):
        # Only a name that the other side defines can change its meaning.
        others = [n for n in before if n not in own or n in rest] if node in gone else gone
        references, changed = tables[node].referenced, []
        shared = {name for other in others for name in references.keys() & tables[other].defined}
        for name in sorted(
            shared | (proxied & references.keys() if node is lazy.link.importer else set())
        ):
            is_through_hook = node in gone or (node is lazy.link.importer and name in proxied)
            old = _definer(name, references[name], before)
            new = _definer(name, references[name], own if is_through_hook else rest)
            if old is None or old is new or _is_exempt(name, is_vendors):
                continue
            if new and _are_copies(
                name, tables[old].defined[name], tables[new].defined[name], by_address
            ):
                continue
            if (
                new is None
                and node in rest
                and old is lazy.source
                and _gets_proxy(node, name, lazy)
            ):
                continue
            changed.append((name, old))
        if changed:
            taker = "the library" if node is lazy.source else node.name
            givers = listed(old.name for _, old in changed)
            yield Blocker(
                f"{taker} takes {listed(name for name, _ in changed)} from {givers},"
                " and would not if the library were loaded on its own",
                "Define each symbol in one file, and link every file with what it uses.",
            )


def _preloaded(part: Node, own: list[Node], alone: list[Node]) -> Iterator[Blocker]:
    earlier = [node for node in own if node not in alone]
    references, changed = _of(part).referenced, []
    for name in sorted({n for node in earlier for n in references.keys() & _of(node).defined}):
        old, new = (_definer(name, references[name], order) for order in (own, alone))
        if old and new and old is not new and not _is_exempt(name, False):
            definitions = _of(old).defined[name], _of(new).defined[name]
            changed += [name] * (not _are_copies(name, *definitions, _uses_libcxx(part)))
    if changed:
        cause = f"its dependency {part.name} takes {listed(changed)} from the files that link it"
        yield Blocker(cause, "Define each symbol in one file.")


def _definer(name: str, version: str, order: Sequence[Node]) -> Node | None:
    for node in order:
        found = _of(node).defined.get(name)
        if found and (not version or not found.versions or version in found.versions):
            return node
    return None


def _is_exempt(name: str, is_vendors: bool) -> bool:
    # The C library is in every process's global scope, which comes first either way.
    if _INCIDENTAL.match(name) or _OF_STD.match(name) or exports_unversioned("libc.so", name):
        return True
    return is_vendors and (is_runtime_symbol(name) or name.startswith("_ZT"))


def _are_copies(name: str, one: Definition, other: Definition, by_address: bool) -> bool:
    """Whether either definition serves as well as the other."""
    if name.startswith("_ZT"):
        return not (by_address and name.startswith(("_ZTI", "_ZTS")))
    # The loader gives a unique symbol one definition per process, whatever the order.
    if STB_GNU_UNIQUE in (one.binding, other.binding):
        return True
    is_inline = name.startswith("_Z") and not name.startswith(("_Zn", "_Zd")) and one.is_function
    return is_inline and one.binding == other.binding == STB_WEAK


def _gets_proxy(node: Node, name: str, lazy: LazyImport) -> bool:
    """As a borrower, or through a link of its own. The host's files cannot be edited."""
    if not node.is_in_wheel:
        return False
    is_linked = any(needed.name == lazy.link.name for needed in node.binary.needed)
    return is_linked or any(
        s.id.name == name and s.untyped and not s.weak for s in node.binary.unattributed
    )


def _borrowed(
    model: LoadModel, lazy: LazyImport, rest: Sequence[Node], is_vendors: bool
) -> Iterator[Blocker]:
    """Of a library that cannot be read, what others may use without linking it."""
    link, library, graph = lazy.link, lazy.link.library, model.graph
    brought = model.catalog.with_needs([library]) if library else set()

    def may_be_lost(node: Node, symbol: ImportedSymbol) -> bool:
        name = symbol.id.name
        # A linker that followed a library's own links gave the symbol a type.
        is_all_seen = all(k.provider or k.is_system for k in graph.links_of(node))
        is_loose = symbol.untyped or (is_all_seen and link.importer in graph.closure([node]))
        if not is_loose or is_python_api(symbol) or _INCIDENTAL.match(name):
            return False
        if library and library.owns(name):
            return not symbol.untyped or (symbol.weak and not is_vendors)  # others get a proxy
        if is_vendors:
            return not symbol.weak and any(each.owns(name) for each in brought)
        return not is_runtime_symbol(name) and not (symbol.weak and library and library.symbols)

    for node in rest:
        if node is link.importer and binds_variables(model, lazy):
            continue  # the hook binds its weak references
        linked = {k.library for k in graph.links_of(node) if k.library}
        loose = [
            symbol.id
            for symbol in filter(partial(may_be_lost, node), node.binary.unattributed)
            # What the importer cannot do without is among its doubts.
            if (symbol.weak or node is not link.importer) and not graph.defines(rest, symbol)
            if not any(each.owns(symbol.id.name) for each in linked)
        ]
        if loose:
            cause = f"{node.name} uses {listed(loose)} without linking a library that has it"
            yield Blocker(
                cause, "Link that file with what it uses." if is_vendors else SHOW_LIBRARY
            )


def _exceptions(lazy: LazyImport, before: list[Node]) -> Iterator[Blocker]:
    """An exception that crosses from one C++ runtime to another ends the process."""
    fix = "Link both with the shared C++ runtime."
    importer = lazy.link.importer
    # libstdc++ and libgcc_s have versions, so the linker found these in a static copy.
    has_versions = any(needed.versions for needed in importer.binary.needed)
    unversioned = (s.id.name for s in importer.binary.unattributed if not s.untyped)
    taken = {*(unversioned if has_versions and not _uses_libcxx(importer) else ())}
    if any(map(_UNWINDING.fullmatch, {*taken, *(symbol.id.name for symbol in lazy.symbols)})):
        yield Blocker("it may take its C++ runtime from the library's static copy", fix)
    for node in () if lazy.source else before:
        if node.is_in_wheel and any(map(_UNWINDING.fullmatch, _of(node).defined)):
            yield Blocker(
                f"the library may take its C++ runtime from {node.name}", f"{fix} {SHOW_LIBRARY}"
            )
    own = _of(importer)
    catches = _uses_libcxx(importer) and "__cxa_begin_catch" in own.referenced
    types = [name for name in own.referenced if name.startswith("_ZTI") and name in own.defined]
    if catches and types and not lazy.source:
        cause = f"libc++ tells types apart by address, and the library may have {listed(types, 2)}"
        yield Blocker(cause, SHOW_LIBRARY)


def _uses_libcxx(node: Node) -> bool:
    if any(needed.name.startswith("libc++") for needed in node.binary.needed):
        return True
    return any(symbol.id.name.startswith("_ZNSt3__1") for symbol in node.binary.imports)


def _identities(lazy: LazyImport) -> Iterator[Blocker]:

    own, source = _of(lazy.link.importer), lazy.source
    names = {s.id.name for s in lazy.symbols if s.kind == "function"} & own.addressed
    if names and source:
        with naming(source.member):
            names = (names & _of(source).addressed) | addressed_directly(source.file, names)
    if names and (source or own.has_plt):
        yield address_blocker(names, is_seen=source is not None)
