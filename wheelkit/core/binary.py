"""One model of a binary of any format, and of the edits that can be asked of one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from itertools import chain
from typing import Any, ClassVar, Literal, NamedTuple

# A key of `formats.FORMATS`, such as "elf".
Format = str
# "unproven" is a symbol that the importing file does not show to be a function.
# "vector-call" is an Arm function that takes SVE registers, which the hook does not save.
# "runtime" is a function of the C++ runtime, of which the linker found a copy in another library.
SymbolKind = Literal["function", "data", "tls", "unproven", "vector-call", "runtime"]


class SymbolId(NamedTuple):
    """What a loader looks up: a name with an optional version, or a PE ordinal."""

    name: str = ""
    version: str = ""
    ordinal: int = 0

    @property
    def unversioned(self) -> SymbolId:
        return SymbolId(self.name, "", self.ordinal)

    def __str__(self) -> str:
        return self.name or f"#{self.ordinal}"


class ImportedSymbol(NamedTuple):
    id: SymbolId
    kind: SymbolKind
    weak: bool = False
    # ELF: the linker saw no definition, as for Python's C API in an extension module.
    untyped: bool = False


@dataclass(frozen=True)
class NeededLibrary:
    """A library that a binary links, and what the binary takes from it."""

    name: str
    # On ELF, only versioned symbols name their library; the rest are `Binary.unattributed`.
    symbols: tuple[ImportedSymbol, ...] = ()
    versions: tuple[str, ...] = ()
    # A PE delay import made by the linker.
    delayed: bool = False
    # The name that it had before a planned edit.
    linked_as: str = ""
    # Set if this is no plain link: "filter" or "auxiliary" for the library behind an ELF filter (an
    # auxiliary one may be absent), "forwarder" for a DLL that exports are forwarded to, and "weak"
    # for a weak Mach-O link.
    indirect: Literal["", "filter", "auxiliary", "forwarder", "weak"] = ""
    # Each forwarded export, with what it stands for in this library.
    forwards: tuple[tuple[SymbolId, SymbolId], ...] = ()

    def renamed(self, name: str | None) -> NeededLibrary:
        return replace(self, name=name, linked_as=self.name) if name else self


class StartupCalls(NamedTuple):
    """The names of the functions that a file may call as it loads, and as it shuts down."""

    constructors: frozenset[str] = frozenset()
    destructors: frozenset[str] = frozenset()


class Removable(NamedTuple):
    """Bytes of a file that `--strip` removes."""

    kind: Literal["debug information", "symbols"]
    extent: range


@dataclass(frozen=True)
class Edits:
    """All changes to one file. Each format's subclass adds its own.

    Libraries are named as in `Binary.needed`.
    """

    rename_needed: Mapping[str, str] = field(default_factory=dict)
    # Any edit voids a code signature. This asks only for the signature to be dealt with, as is
    # needed after other bytes of the file were overwritten.
    void_signature: bool = field(default=False, kw_only=True)

    def __bool__(self) -> bool:
        return self != type(self)()

    def then(self, later: Edits) -> Edits:
        """Returns these edits followed by the later ones.

        Tables and lists add up. Any other value that `later` sets replaces this one's.
        """
        merged: dict[str, Any] = {}
        for setting in fields(later):
            old = getattr(self, setting.name)
            new = getattr(later, setting.name)
            if isinstance(new, Mapping):
                merged[setting.name] = {**old, **new}
            elif new != setting.default:
                merged[setting.name] = old + new if setting.default == () else new
        return replace(self, **merged)


@dataclass(frozen=True)
class Binary:
    """What is known of a binary in every format. Each format's subclass adds the rest."""

    format: ClassVar[Format]
    no_edits: ClassVar[Edits] = Edits()

    # Spelled as in Linux wheel tags, for every format: x86_64, aarch64, i686, ... A fat
    # Mach-O file's are joined by `+`, or are `universal2`.
    arch: str
    executable: bool
    needed: tuple[NeededLibrary, ...]
    # Imports that do not name their library.
    unattributed: tuple[ImportedSymbol, ...] = ()
    # What it calls itself, where the format has that.
    soname: str = ""
    # The Python modules whose init function it names, such as "foo" for PyInit_foo.
    module_names: frozenset[str] = frozenset()
    # Whether it has a signature that an edit would void.
    signed: bool = False
    # The system that the file says it is for, such as "android". Empty for its format's usual one.
    system: str = ""

    @property
    def imports(self) -> Iterator[ImportedSymbol]:
        return chain(self.unattributed, *(needed.symbols for needed in self.needed))

    def edited(self, edits: Any) -> Binary:
        """Returns the binary as it will read after these edits. Symbols keep their names."""
        needed = (library.renamed(edits.rename_needed.get(library.name)) for library in self.needed)
        return replace(self, needed=tuple(needed))
