"""What a file defines and what it reaches through the loader, which may pick another's copy."""

import struct
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from wheelkit.core.fileview import open_view
from wheelkit.formats.elf import layout as elf
from wheelkit.formats.elf.facts import defined_versions
from wheelkit.formats.elf.image import Image
from wheelkit.formats.elf.read import version_names
from wheelkit.formats.x86 import loaded_addresses

_STV_PROTECTED = 3


class Definition(NamedTuple):
    binding: int
    is_function: bool
    # Empty without one, and then it satisfies a reference to any.
    versions: tuple[str, ...]


class Bindings(NamedTuple):
    defined: Mapping[str, Definition]
    # The version that each asks for, whether or not the file defines it too.
    referenced: Mapping[str, str]
    # Those of them whose address it takes, or may: without a PLT, a call looks the same.
    addressed: frozenset[str]
    has_plt: bool


def read_bindings(path: Path) -> Bindings:
    with open_view(path) as view:
        image = Image(view)
        called = {position for position, _ in image.relocations(calls=True)}
        read = {position for position, _ in image.relocations(calls=False)}
        versions = {index: name for index, name in defined_versions(image).items() if index > 1}
        versions |= {index: name for index, (_, name) in version_names(image).items()}
        defined: dict[str, Definition] = {}
        referenced, addressed = {}, set()
        for symbol in (*image.symbols(defined=True), *image.symbols(defined=False)):
            name, version = symbol.name, versions.get(symbol.version_index, "")
            if symbol.defined:
                known = defined[name].versions if name in defined else ()
                is_function = symbol.type in (elf.STT_FUNC, elf.STT_GNU_IFUNC)
                all_versions = (*known, version) if version else known
                defined[name] = Definition(symbol.binding, is_function, all_versions)
            is_used = symbol.position in called or symbol.position in read
            if is_used and symbol.other & 3 != _STV_PROTECTED:
                referenced[name] = version
                addressed |= {name} if symbol.position in read else set()
        return Bindings(defined, referenced, frozenset(addressed), bool(called))


def addressed_directly(path: Path, names: Collection[str]) -> set[str]:
    """Which of these exports the file takes the address of without the loader (-Bsymbolic)."""
    with open_view(path) as view:
        image = Image(view)
        if image.header.machine != elf.EM_X86_64:
            return set(names)  # its code is not read
        addresses = {
            symbol.name: view.unpack(_WORD, image.symbol_offset(symbol.position) + 8, "a symbol")[0]
            for symbol in image.symbols(defined=True)
            if symbol.name in names
        }
        taken = set(addresses.values()).intersection(_addresses_in(image))
        return {name for name, address in addresses.items() if address in taken}


_WORD = struct.Struct("<Q")
_PIECE = 1 << 20


def _addresses_in(image: Image) -> Iterator[int]:
    table = image.read_at(
        image.tags.get(elf.DT_RELA, 0),
        image.tags.get(elf.DT_RELASZ, 0) // 24 * 24,
        "its relocations",
    )
    yield from (addend for _, _, addend in image.layout.rela.iter_unpack(table))
    for load in image.loads:
        for start in range(-load.vaddr % 8, load.filesz, _PIECE):
            piece = image.view.read(
                load.offset + start, min(_PIECE + 8, load.filesz - start), "its content"
            )
            if load.flags & elf.PF_X:
                yield from loaded_addresses(piece, load.vaddr + start)
            elif load.flags & elf.PF_W and elf.DT_RELR in image.tags:
                yield from (word for (word,) in _WORD.iter_unpack(piece[: len(piece) // 8 * 8]))
