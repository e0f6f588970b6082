"""One model of a PE or ELF file, and the edits that can be asked of one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

Format = Literal["elf", "pe"]
# "unproven" is a symbol that the importing file does not show to be a function.
# "vector-call" is an Arm function that takes SVE registers, which the hook does not save.
SymbolKind = Literal["function", "data", "tls", "unproven", "vector-call"]
# Bits of `Binary.dependent_load_flags`.
SEARCH_OWN_FOLDER, SEARCH_ADDED_FOLDERS = 0x100, 0x400 | 0x1000


@dataclass(frozen=True, order=True, slots=True)
class SymbolId:
    """What a loader looks up: a name with an optional version, or a PE ordinal."""

    name: str = ""
    version: str = ""
    ordinal: int = 0

    @property
    def unversioned(self) -> SymbolId:
        return SymbolId(self.name, "", self.ordinal)

    def __str__(self) -> str:
        return self.name or f"#{self.ordinal}"


@dataclass(frozen=True, slots=True)
class ImportedSymbol:
    id: SymbolId
    kind: SymbolKind
    weak: bool = False
    # ELF: the linker saw no definition, as for Python's C API in an extension module.
    untyped: bool = False


@dataclass(frozen=True)
class NeededLibrary:
    name: str
    # On ELF, only versioned symbols name their library; the rest are `Binary.unattributed`.
    symbols: tuple[ImportedSymbol, ...] = ()
    versions: tuple[str, ...] = ()
    # A PE delay import made by the linker.
    delayed: bool = False


@dataclass(frozen=True)
class Binary:
    format: Format
    # Spelled as in Linux wheel tags, for PE too: x86_64, aarch64, i686, ...
    arch: str
    executable: bool
    needed: tuple[NeededLibrary, ...]

    # ELF
    soname: str = ""
    unattributed: tuple[ImportedSymbol, ...] = ()
    run_path: tuple[str, ...] = ()
    # DT_RPATH also serves the libraries that this one loads; DT_RUNPATH does not.
    run_path_inherited: bool = True
    executable_stack: bool = False
    # The x86-64 level that it needs, from 1 to 4; 0 if it does not say.
    isa_level: int = 0
    # 32-bit Arm has two calling conventions under one machine number, and they do not mix.
    soft_float: bool = False
    # The names for which it mentions a Python module's init function.
    module_names: frozenset[str] = frozenset()

    # PE
    signed: bool = False
    dependent_load_flags: int = 0
    linker_version: tuple[int, int] = (0, 0)
    # ARM64EC or ARM64X: code for two architectures, with a second set of import tables.
    hybrid: bool = False


@dataclass(frozen=True)
class Edits:
    """All changes to one file. Libraries are named as in `Binary.needed`."""

    rename_needed: Mapping[str, str] = field(default_factory=dict)

    # ELF
    add_needed: tuple[str, ...] = ()
    remove_needed: tuple[str, ...] = ()
    rename_symbols: Mapping[SymbolId, str] = field(default_factory=dict)
    soname: str | None = None
    run_path: tuple[str, ...] | None = None
    clear_executable_stack: bool = False

    # PE: send a linker-made delay import through an eager import of this proxy.
    redirect_delayed: Mapping[str, str] = field(default_factory=dict)
    clear_dependent_load_flags: bool = False

    def __bool__(self) -> bool:
        return self != Edits()


def library_key(name: str, format: Format) -> str:
    """The form in which the loader compares library names."""
    return name.lower() if format == "pe" else name


def for_format(globs: Iterable[str], format: Format) -> tuple[str, ...]:
    """The file name globs whose endings do not rule the format out."""

    def spelled_for(glob: str) -> Format:
        return "pe" if glob.endswith((".dll", ".pyd")) else "elf" if ".so" in glob else format

    return tuple(glob for glob in globs if spelled_for(glob.lower()) == format)


def sniff(head: bytes) -> Format | None:
    """The format that a file's first bytes announce."""
    if head.startswith(b"\x7fELF"):
        return "elf"
    return "pe" if head.startswith(b"MZ") else None
