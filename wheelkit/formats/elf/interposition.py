"""Which symbols a file defines, and which it looks up through the loader.

The loader may answer such a lookup with another file's definition.
"""

import struct
from collections.abc import Collection, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from wheelkit.core.fileview import open_view
from wheelkit.formats.elf import layout as elf
from wheelkit.formats.elf.facts import symbol_versions
from wheelkit.formats.elf.image import Image, Symbol
from wheelkit.formats.elf.read import version_names
from wheelkit.formats.x86 import loaded_addresses

_VISIBILITY_MASK = 3
_STV_PROTECTED = 3
_WORD = struct.Struct("<Q")
_SYMBOL_VALUE_OFFSET = 8
_PIECE = 1 << 20


class Definition(NamedTuple):
    binding: int
    is_function: bool
    # An unversioned definition has none, and satisfies a reference to any version.
    versions: tuple[str, ...]


class Bindings(NamedTuple):
    defined: Mapping[str, Definition]
    # The version that each looked-up name asks for. The file may define the name too.
    referenced: Mapping[str, str]
    # The referenced names whose address the file may take. Without a PLT, a call looks the same.
    addressed: frozenset[str]
    has_plt: bool


def read_bindings(path: Path) -> Bindings:
    with open_view(path) as view:
        image = Image(view)
        called = {position for position, _ in image.relocations(calls=True)}
        read = {position for position, _ in image.relocations(calls=False)}
        versions = symbol_versions(image)
        for index, (_, version) in version_names(image).items():
            versions[index] = version

        defined: dict[str, Definition] = {}
        referenced = {}
        addressed = set()
        for symbol in chain(image.symbols(defined=True), image.symbols(defined=False)):
            version = versions.get(symbol.version_index, "")
            if symbol.defined:
                defined[symbol.name] = _definition(symbol, version, defined.get(symbol.name))
            is_used = symbol.position in called or symbol.position in read
            if is_used and symbol.other & _VISIBILITY_MASK != _STV_PROTECTED:
                referenced[symbol.name] = version
                if symbol.position in read:
                    addressed.add(symbol.name)
        return Bindings(defined, referenced, frozenset(addressed), has_plt=bool(called))


def _definition(symbol: Symbol, version: str, earlier: Definition | None) -> Definition:
    """Describes the symbol, keeping the versions of an earlier one with the same name."""
    versions = earlier.versions if earlier else ()
    if version:
        versions += (version,)
    is_function = symbol.type in (elf.STT_FUNC, elf.STT_GNU_IFUNC)
    return Definition(symbol.binding, is_function, versions)


def addressed_directly(path: Path, names: Collection[str]) -> set[str]:
    """Those of the exports whose address the file itself takes, bypassing the loader.

    That happens in a file linked with -Bsymbolic.
    """
    with open_view(path) as view:
        image = Image(view)
        if image.header.machine != elf.EM_X86_64:
            return set(names)  # Only x86-64 code is read, so any of them may be.
        addresses = {}
        for symbol in image.symbols(defined=True):
            if symbol.name in names:
                value_offset = image.symbol_offset(symbol.position) + _SYMBOL_VALUE_OFFSET
                (addresses[symbol.name],) = view.unpack(_WORD, value_offset, "a symbol")
        taken = set(addresses.values()).intersection(_addresses_in(image))
        return {name for name, address in addresses.items() if address in taken}


def _addresses_in(image: Image) -> Iterator[int]:
    """Every value in an x86-64 file's relocations, code and data that may be an address."""
    table_size = image.tags.get(elf.DT_RELASZ, 0) // 24 * 24
    table = image.read_at(image.tags.get(elf.DT_RELA, 0), table_size, "its relocations")
    yield from (addend for _, _, addend in image.layout.rela.iter_unpack(table))
    for load in image.loads:
        first_aligned = -load.vaddr % 8
        for start in range(first_aligned, load.filesz, _PIECE):
            size = min(_PIECE + 8, load.filesz - start)
            piece = image.view.read(load.offset + start, size, "its content")
            if load.flags & elf.PF_X:
                yield from loaded_addresses(piece, load.vaddr + start)
            elif load.flags & elf.PF_W and elf.DT_RELR in image.tags:
                # Packed relocations leave the address in the data itself.
                whole_words = piece[: len(piece) // 8 * 8]
                yield from (word for (word,) in _WORD.iter_unpack(whole_words))
