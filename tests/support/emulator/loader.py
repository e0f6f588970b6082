"""Maps DLLs as Windows does: relocated, with their imports bound and their pages protected."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pefile
import unicorn

from tests.support.emulator.cpu import Cpu

# Not the linker's default base, so that a missing relocation shows.
_FIRST_BASE, _SPACING = 0x5123_0000, 0x0100_0000
_RELOCATION_SIZES = {3: 4, 10: 8}
_PROCESS_ATTACH = 1


@dataclass(frozen=True)
class Module:
    path: Path
    base: int
    size: int
    # By name and by ordinal.
    exports: dict[str | int, int]


class Loader:
    def __init__(self, cpu: Cpu, system_function: Callable[[str], int]) -> None:
        self._cpu = cpu
        self._system_function = system_function
        self._next_base = _FIRST_BASE
        self.modules: dict[str, Module] = {}
        self.missing = ""

    def load(self, path: Path) -> Module | None:
        """A DLL's imports are looked for beside it. On failure, `missing` names the culprit."""
        if module := self.modules.get(path.name.lower()):
            return module
        if not path.is_file():
            self.missing = path.name
            return None
        image = pefile.PE(data=path.read_bytes())
        module = self._map(path, image)
        for descriptor in getattr(image, "DIRECTORY_ENTRY_IMPORT", ()):
            if not self._bind(module, image, descriptor):
                return None
        self._protect(module, image)
        self.modules[path.name.lower()] = module
        if entry := image.OPTIONAL_HEADER.AddressOfEntryPoint:
            assert self._cpu.call(module.base + entry, module.base, _PROCESS_ATTACH, 0) & 0xFFFFFFFF
        return module

    def _map(self, path: Path, image: pefile.PE) -> Module:
        base, size = self._next_base, image.OPTIONAL_HEADER.SizeOfImage
        self._next_base += _SPACING
        self._cpu.machine.mem_map(base, size, unicorn.UC_PROT_READ)
        self._cpu.write(base, image.__data__[: image.OPTIONAL_HEADER.SizeOfHeaders])
        for section in image.sections:
            self._cpu.write(base + section.VirtualAddress, section.get_data())
        for block in getattr(image, "DIRECTORY_ENTRY_BASERELOC", ()):
            for entry in (each for each in block.entries if each.type):
                width = _RELOCATION_SIZES[entry.type]
                old = int.from_bytes(self._cpu.read(base + entry.rva, width), "little")
                new = old - image.OPTIONAL_HEADER.ImageBase + base
                self._cpu.write_word(base + entry.rva, new, width)
        exports = {}
        if hasattr(image, "DIRECTORY_ENTRY_EXPORT"):
            for symbol in image.DIRECTORY_ENTRY_EXPORT.symbols:
                exports[symbol.ordinal] = base + symbol.address
                if symbol.name:
                    exports[symbol.name.decode()] = base + symbol.address
        return Module(path, base, size, exports)

    def _bind(self, module: Module, image: pefile.PE, descriptor) -> bool:
        name = descriptor.dll.decode()
        is_system = name.lower() in ("kernel32.dll", "python3.dll")
        provider = None if is_system else self.load(module.path.with_name(name))
        if not (is_system or provider):
            return False
        for each in descriptor.imports:
            symbol = each.ordinal if each.import_by_ordinal else each.name.decode()
            address = self._system_function(symbol) if is_system else provider.exports[symbol]
            slot = each.address - image.OPTIONAL_HEADER.ImageBase
            _assert_loader_may_write(image, slot)
            self._cpu.write_word(module.base + slot, address)
        return True

    def _protect(self, module: Module, image: pefile.PE) -> None:
        for section in image.sections:
            rights = unicorn.UC_PROT_READ
            rights |= unicorn.UC_PROT_WRITE * section.IMAGE_SCN_MEM_WRITE
            rights |= unicorn.UC_PROT_EXEC * section.IMAGE_SCN_MEM_EXECUTE
            size = (section.Misc_VirtualSize + 0xFFF) & ~0xFFF
            self._cpu.machine.mem_protect(module.base + section.VirtualAddress, size, rights)


def _assert_loader_may_write(image: pefile.PE, slot: int) -> None:
    """Windows unprotects only the range that the IAT directory declares; Wine is more lenient."""
    table = image.OPTIONAL_HEADER.DATA_DIRECTORY[
        pefile.DIRECTORY_ENTRY["IMAGE_DIRECTORY_ENTRY_IAT"]
    ]
    declared = table.VirtualAddress <= slot < table.VirtualAddress + table.Size
    assert declared or image.get_section_by_rva(slot).IMAGE_SCN_MEM_WRITE
