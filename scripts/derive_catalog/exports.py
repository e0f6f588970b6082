"""What a real shared library exports."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import pefile
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from wheelkit.core.binary import Format


@dataclass(frozen=True)
class Exports:
    file: str
    format: Format
    functions: list[str]
    variables: list[str]
    # PE only.
    ordinal_of: dict[str, int]


def read_exports(path: Path, name: str) -> Exports:
    return _read_pe(path, name) if name.endswith(".dll") else _read_elf(path, name)


def _read_elf(path: Path, name: str) -> Exports:
    functions: set[str] = set()
    variables: set[str] = set()
    with path.open("rb") as file:
        table = ELFFile(file).get_section_by_name(".dynsym")
        assert isinstance(table, SymbolTableSection)
        for symbol in table.iter_symbols():
            # Version names are absolute symbols.
            if symbol["st_shndx"] in ("SHN_UNDEF", "SHN_ABS"):
                continue
            is_data = symbol["st_info"]["type"] in ("STT_OBJECT", "STT_TLS")
            (variables if is_data else functions).add(symbol.name)
    return Exports(name, "elf", sorted(functions), sorted(variables), {})


def _read_pe(path: Path, name: str) -> Exports:
    with pefile.PE(str(path), fast_load=True) as image:
        image.parse_data_directories([pefile.DIRECTORY_ENTRY["IMAGE_DIRECTORY_ENTRY_EXPORT"]])
        directory = getattr(image, "DIRECTORY_ENTRY_EXPORT", None)
        named = {
            each.name.decode(): each for each in getattr(directory, "symbols", ()) if each.name
        }
        functions = [
            symbol
            for symbol, each in named.items()
            if each.forwarder or image.get_section_by_rva(each.address).IMAGE_SCN_MEM_EXECUTE
        ]
    variables = sorted(named.keys() - functions)
    ordinals = {symbol: each.ordinal for symbol, each in named.items()}
    return Exports(name, "pe", sorted(functions), variables, ordinals)
