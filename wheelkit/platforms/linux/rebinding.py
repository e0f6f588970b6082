"""Finds the references that would get another definition if a readable library loaded later.

A lookup order is the order in which the loader asks files for a symbol. A lazy library is opened by
wheelkit's hook at its first call, and so has an order apart from its importer's.
"""

import re
from collections.abc import Iterable, Iterator, KeysView, Sequence

from wheelkit.analysis import LoadModel, Node
from wheelkit.core.wording import listed
from wheelkit.formats.elf.interposition import Definition
from wheelkit.formats.elf.layout import STB_GNU_UNIQUE, STB_WEAK
from wheelkit.lazy.linker import Blocker, LazyImport, Reference
from wheelkit.platforms.linux.lookup import (
    INCIDENTAL,
    bindings_of,
    definer,
    lookup_order,
    uses_libcxx,
)
from wheelkit.platforms.linux.system_symbols import exports_unversioned, is_runtime_symbol

_OF_STD = re.compile(r"_Z(GV)?Z?N?K?(S[tasiod]|9__gnu_cxx)")


class Rebinding:
    """Compares the lookup order of an eager link with the two orders that a lazy link leaves."""

    def __init__(
        self,
        lazy: LazyImport,
        before: Sequence[Node],
        staying: Sequence[Node],
        library_order: Sequence[Node],
        is_vendors: bool,
    ) -> None:
        self.lazy = lazy
        # The order while the link is eager.
        self.before = before
        # The files that still load at import once the link is lazy.
        self.staying = staying
        # The library and its dependencies, which the hook loads later.
        self.library_order = library_order
        self.is_vendors = is_vendors
        # The files that no longer load at import.
        self.leaving = [node for node in library_order if node not in staying]
        self.tables = {node: bindings_of(node) for node in (*before, *library_order)}
        self.compares_type_addresses = any(uses_libcxx(node) for node in before)
        self.proxied = {symbol.id.name for symbol in lazy.symbols}

    def blockers(self) -> Iterator[Blocker]:
        for node in self.before:
            if node not in self.leaving and node not in self.staying:
                continue
            lost: dict[str, Node] = {}
            for name in sorted(self._names_at_risk(node)):
                if giver := self._lost_definer(node, name):
                    lost[name] = giver
            if not lost:
                continue
            taker = "the library" if node is self.lazy.source else node.name
            givers = listed(giver.name for giver in lost.values())
            yield Blocker(
                f"{taker} takes {listed(lost)} from {givers},"
                " and would not if the library were loaded on its own",
                "Define each symbol in one file, and link every file with what it uses.",
            )

    def _names_at_risk(self, node: Node) -> set[str]:
        """The file's references that may get another definition.

        They are those that cross between the files that leave the order and the rest, and those
        that go through the proxy.
        """
        if node in self.leaving:
            other_side = [other for other in self.before if other not in self.leaving]
        else:
            other_side = self.leaving
        referenced = self.tables[node].referenced.keys()
        names: set[str] = set()
        for other in other_side:
            names |= referenced & self.tables[other].defined
        if node is self.lazy.link.importer:
            names |= self.proxied & referenced
        return names

    def _lost_definer(self, node: Node, name: str) -> Node | None:
        """The file that defines the name for `node` now, if a lazy link would change that."""
        version = self.tables[node].referenced[name]
        is_proxied = node is self.lazy.link.importer and name in self.proxied
        is_through_hook = node in self.leaving or is_proxied
        old = definer(name, version, self.before)
        new = definer(name, version, self.library_order if is_through_hook else self.staying)
        if old is None or old is new or _is_exempt(name, is_vendors=self.is_vendors):
            return None
        if new is None:
            is_library_call = node in self.staying and old is self.lazy.source
            is_harmless = is_library_call and _gets_proxy(node, name, self.lazy)
        else:
            is_harmless = _are_copies(
                name,
                self.tables[old].defined[name],
                self.tables[new].defined[name],
                self.compares_type_addresses,
            )
        return None if is_harmless else old


def preloading_blockers(
    model: LoadModel, library_order: Sequence[Node], staying: Sequence[Node], host: Reference
) -> Iterator[Blocker]:
    """Finds dependencies that bind differently by themselves, as the hook may load them first."""
    for dependency in library_order[1:]:
        if dependency in staying:
            continue
        alone = lookup_order(model, dependency, host)
        if changed := _changed_when_alone(dependency, library_order, alone):
            cause = (
                f"its dependency {dependency.name} takes {listed(changed)} from the files that"
                " link it"
            )
            yield Blocker(cause, "Define each symbol in one file.")


def _changed_when_alone(
    dependency: Node, library_order: Sequence[Node], alone: Sequence[Node]
) -> list[str]:
    """The names that the dependency would take from another file if it loaded by itself."""
    references = bindings_of(dependency).referenced
    absent = [node for node in library_order if node not in alone]
    changed = []
    for name in sorted(_defined_in(absent, references.keys())):
        old = definer(name, references[name], library_order)
        new = definer(name, references[name], alone)
        if old is None or new is None or old is new or _is_exempt(name, is_vendors=False):
            continue
        old_definition = bindings_of(old).defined[name]
        new_definition = bindings_of(new).defined[name]
        if not _are_copies(name, old_definition, new_definition, uses_libcxx(dependency)):
            changed.append(name)
    return changed


def _defined_in(nodes: Iterable[Node], names: KeysView[str]) -> set[str]:
    """Those of the names that any of the files defines."""
    defined: set[str] = set()
    for node in nodes:
        defined |= names & bindings_of(node).defined
    return defined


def _is_exempt(name: str, *, is_vendors: bool) -> bool:
    """Whether it does not matter which file defines the name."""
    if INCIDENTAL.match(name) or _OF_STD.match(name):
        return True
    # The C library is in every process's global scope, which comes first either way.
    if exports_unversioned("libc.so", name):
        return True
    return is_vendors and (is_runtime_symbol(name) or name.startswith("_ZT"))


def _are_copies(
    name: str, one: Definition, other: Definition, compares_type_addresses: bool
) -> bool:
    """Whether either definition serves as well as the other."""
    if name.startswith("_ZT"):
        is_type_info = name.startswith(("_ZTI", "_ZTS"))
        return not (compares_type_addresses and is_type_info)
    # The loader gives a unique symbol one definition per process, whatever the order.
    if STB_GNU_UNIQUE in (one.binding, other.binding):
        return True
    is_new_or_delete = name.startswith(("_Zn", "_Zd"))
    is_inline = name.startswith("_Z") and not is_new_or_delete and one.is_function
    return is_inline and one.binding == other.binding == STB_WEAK


def _gets_proxy(node: Node, name: str, lazy: LazyImport) -> bool:
    """Whether the file will call the name through a proxy, as it links the library or borrows."""
    if not node.is_in_wheel:
        return False  # The host's files cannot be edited.
    if any(needed.name == lazy.link.name for needed in node.binary.needed):
        return True
    return any(
        symbol.id.name == name and symbol.untyped and not symbol.weak
        for symbol in node.binary.unattributed
    )
