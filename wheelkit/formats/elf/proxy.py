"""Writes the shared object that stands in for a lazy library."""

import struct
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from wheelkit.core.binary import SymbolId
from wheelkit.core.blob import Blob, align_up
from wheelkit.formats.elf import layout as elf
from wheelkit.formats.elf.new_file import LAYOUT, Reservation, SharedObject
from wheelkit.formats.elf.symbol_tables import gnu_hash_table, version_definitions
from wheelkit.proxy.code import CodeLayout, write_code
from wheelkit.proxy.spec import (
    OPENER_STEM,
    PLACEHOLDER_SIZE,
    PROXY_STEM,
    Proxy,
    ProxySpec,
    RunPath,
    named_by_content,
)
from wheelkit.proxy.table import write_table


class _Machine(NamedTuple):
    number: int
    page_size: int
    relative: int  # relocation types
    global_data: int
    branch_protection: tuple[int, int]  # GNU property type and bits
    # A DWARF CIE's data alignment, return address column and rules for a function's first byte.
    frame_rules: bytes


_MACHINES = {
    "x86_64": _Machine(
        elf.EM_X86_64, 1 << 12, 8, 6, (0xC0000002, 3), b"\x78\x10\x0c\x07\x08\x90\x01"
    ),
    "aarch64": _Machine(
        elf.EM_AARCH64, 1 << 16, 1027, 1025, (0xC0000000, 1), b"\x78\x1e\x0c\x1f\0"
    ),
}
_SYMBOL = struct.Struct("<IBBHQQ")
_GLOBAL_FUNCTION = elf.STB_GLOBAL << 4 | elf.STT_FUNC
_GLOBAL_OBJECT = elf.STB_GLOBAL << 4 | elf.STT_OBJECT
_HOOK_SYMBOL, _FIRST_EXPORT = 1, 2
_CIE_SIZE, _FDE_SIZE, _FRAME_INDEX_SIZE = 24, 24, 20


def write_proxy(spec: ProxySpec) -> Proxy:
    return named_by_content(lambda tag: _write(spec, tag))


def _export_names(spec: ProxySpec, tag: str) -> dict[SymbolId, str]:
    """Under the real names, a proxy loaded RTLD_GLOBAL would capture other packages' calls."""
    names, seen = {}, Counter[str]()
    for function in spec.functions:
        name = function.id.name
        names[function.id] = f"{name}.lazy{tag}" + (f".{seen[name]}" if seen[name] else "")
        seen[name] += 1
    return names


def _write(spec: ProxySpec, tag: str) -> Proxy:
    machine, count = _MACHINES[spec.arch], len(spec.slots)
    name = f"lib{PROXY_STEM}{tag}.so"
    exports = _export_names(spec, tag)
    indices = {export: index for index, export in enumerate(exports.values())}
    order, hash_table = gnu_hash_table(list(indices), _FIRST_EXPORT)

    strings = Blob(content=b"\0")
    for text in (name, spec.hook.name, spec.hook.entry, spec.library, _run_path(spec), *order):
        strings.text(text)
    versions = _version_sections(spec, name, order, exports, strings)
    table = write_table(spec, 8)
    note = _property_note(machine)
    relocations_size = (count + 2) * LAYOUT.rela.size
    code_size = CodeLayout.size_for(count)

    def dynamic(address: Callable[[str], int]) -> bytes:
        return _dynamic_table(spec, name, strings, relocations_size, address)

    symbols_size = (_FIRST_EXPORT + len(order)) * _SYMBOL.size
    writable = elf.PF_R | elf.PF_W
    # After the slots, the hook's state and the hook's address.
    variables = [index for index, each in enumerate(spec.functions) if each.placeholder]
    first_place = align_up(8 * (count + 2), 64)
    places = {
        index: first_place + number * PLACEHOLDER_SIZE for number, index in enumerate(variables)
    }
    data_size = max(places.values()) + PLACEHOLDER_SIZE if places else 8 * (count + 2)
    version_sections = [
        Reservation(
            ".gnu.version", elf.SHT_GNU_VERSYM, len(versions[0]), entry_size=2, link=".dynsym"
        ),
        Reservation(
            ".gnu.version_d",
            elf.SHT_GNU_VERDEF,
            len(versions[1]),
            link=".dynstr",
            info=len(spec.versions) + 1,
        ),
    ]
    file = SharedObject(
        machine.number,
        machine.page_size,
        [
            Reservation(".note.gnu.property", elf.SHT_NOTE, len(note)),
            Reservation(
                ".dynsym", elf.SHT_DYNSYM, symbols_size, entry_size=24, link=".dynstr", info=1
            ),
            *(version_sections if spec.versions else []),
            Reservation(".gnu.hash", elf.SHT_GNU_HASH, len(hash_table), link=".dynsym"),
            Reservation(".dynstr", elf.SHT_STRTAB, len(strings.content), alignment=1),
            Reservation(".rela.dyn", elf.SHT_RELA, relocations_size, entry_size=24, link=".dynsym"),
            Reservation(".rodata", elf.SHT_PROGBITS, len(table.content)),
            Reservation(".eh_frame_hdr", elf.SHT_PROGBITS, _FRAME_INDEX_SIZE, alignment=4),
            Reservation(".eh_frame", elf.SHT_PROGBITS, _CIE_SIZE + _FDE_SIZE + 4),
            Reservation(".text", elf.SHT_PROGBITS, code_size, elf.PF_R | elf.PF_X, 16),
            Reservation(".init_array", elf.SHT_INIT_ARRAY, 8, writable, entry_size=8),
            Reservation(".dynamic", elf.SHT_DYNAMIC, len(dynamic(len)), writable, 8, 16, ".dynstr"),
            Reservation(".data", elf.SHT_PROGBITS, data_size, writable, 64 if places else 8),
        ],
    )

    code = CodeLayout(file.address(".text"), count)
    first_slot, table_address = file.address(".data"), file.address(".rodata")
    slots = range(first_slot, first_slot + 8 * count, 8)
    hook_slot = first_slot + 8 * (count + 1)  # after the hook's state
    symbols = [
        bytes(_SYMBOL.size),
        _SYMBOL.pack(strings.text(spec.hook.entry), _GLOBAL_FUNCTION, 0, 0, 0, 0),
    ]
    for export in order:
        address = code.stub(indices[export])
        fields = (strings.text(export), _GLOBAL_FUNCTION, 0, file.number(".text"), address, 16)
        if (place := places.get(indices[export])) is not None:
            fields = (
                fields[0],
                _GLOBAL_OBJECT,
                0,
                file.number(".data"),
                first_slot + place,
                PLACEHOLDER_SIZE,
            )
        symbols.append(_SYMBOL.pack(*fields))
    relocations = [
        (file.address(".init_array"), machine.relative, code.attach),
        *(
            (
                slot,
                machine.relative,
                first_slot + places[index] if index in places else code.thunk(index),
            )
            for index, slot in enumerate(slots)
        ),
        (hook_slot, _HOOK_SYMBOL << 32 | machine.global_data, 0),
    ]
    records = [table_address + offset for offset in table.record_offsets]
    content = file.finish(
        {
            ".note.gnu.property": note,
            ".dynsym": b"".join(symbols),
            ".gnu.version": versions[0],
            ".gnu.version_d": versions[1],
            ".gnu.hash": hash_table,
            ".dynstr": bytes(strings.content),
            ".rela.dyn": b"".join(LAYOUT.rela.pack(*entry) for entry in relocations),
            ".rodata": table.with_slots_at(first_slot - table_address),
            **_unwind_sections(file, machine, code_size),
            ".text": write_code(spec.arch, code, slots, records, hook_slot),
            ".init_array": bytes(8),
            ".dynamic": dynamic(file.address),
            ".data": bytes(data_size),
        }
    )
    return Proxy(name, content, exports)


def _run_path(spec: ProxySpec) -> str:
    """The importer's, so that the loader searches as it did, and then the hook's folder."""
    return ":".join(dict.fromkeys([*spec.run_path.entries, "$ORIGIN"]))


def _run_path_tag(run_path: RunPath) -> int:
    return elf.DT_RPATH if run_path.is_inherited else elf.DT_RUNPATH


def _property_note(machine: _Machine) -> bytes:
    """Without it, loading the file would turn the CPU's branch protection off."""
    property_type, property_bits = machine.branch_protection
    return struct.pack("<3I4s4I", 4, 16, 5, b"GNU", property_type, 4, property_bits, 0)


def write_opener(arch: str, library: str, run_path: RunPath) -> Proxy:
    """A file with no code, which only links the library and lends it a run path."""
    return named_by_content(lambda tag: _write_opener(_MACHINES[arch], library, run_path, tag))


def _write_opener(machine: _Machine, library: str, run_path: RunPath, tag: str) -> Proxy:
    name, strings = f"{OPENER_STEM}{tag}.so", Blob(content=b"\0")
    texts = {
        elf.DT_NEEDED: strings.text(library),
        elf.DT_SONAME: strings.text(name),
        _run_path_tag(run_path): strings.text(":".join(run_path.entries)),
    }
    contents = {
        ".note.gnu.property": _property_note(machine),
        ".dynsym": bytes(_SYMBOL.size),
        # One empty bucket, and a chain for the null symbol.
        ".hash": struct.pack("<4I", 1, 1, 0, 0),
        ".dynstr": bytes(strings.content),
    }

    def dynamic(address: Callable[[str], int]) -> bytes:
        entries = texts | {
            elf.DT_HASH: address(".hash"),
            elf.DT_STRTAB: address(".dynstr"),
            elf.DT_STRSZ: len(strings.content),
            elf.DT_SYMTAB: address(".dynsym"),
            elf.DT_SYMENT: _SYMBOL.size,
            elf.DT_NULL: 0,
        }
        return b"".join(LAYOUT.dynamic.pack(*entry) for entry in entries.items())

    sizes = {section: len(content) for section, content in contents.items()}
    writable = elf.PF_R | elf.PF_W
    sections = [
        Reservation(".note.gnu.property", elf.SHT_NOTE, sizes[".note.gnu.property"]),
        Reservation(
            ".dynsym", elf.SHT_DYNSYM, sizes[".dynsym"], entry_size=24, link=".dynstr", info=1
        ),
        Reservation(".hash", elf.SHT_HASH, sizes[".hash"], entry_size=4, link=".dynsym"),
        Reservation(".dynstr", elf.SHT_STRTAB, sizes[".dynstr"], alignment=1),
        Reservation(".dynamic", elf.SHT_DYNAMIC, len(dynamic(len)), writable, 8, 16, ".dynstr"),
    ]
    file = SharedObject(machine.number, machine.page_size, sections)
    return Proxy(name, file.finish(contents | {".dynamic": dynamic(file.address)}), {})


def _version_sections(
    spec: ProxySpec, name: str, order: list[str], exports: dict[SymbolId, str], strings: Blob
) -> tuple[bytes, bytes]:
    """The proxy defines the library's versions, so importers keep their version tables."""
    if not spec.versions:
        return b"", b""
    numbers = {version: number for number, version in enumerate(spec.versions, 2)}
    by_export = {export: numbers.get(symbol.version, 1) for symbol, export in exports.items()}
    indices = [0, 1, *(by_export.get(export, 1) for export in order)]
    definitions = version_definitions([name, *spec.versions], strings)
    return struct.pack(f"<{len(indices)}H", *indices), definitions


def _dynamic_table(
    spec: ProxySpec, name: str, strings: Blob, relocations_size: int, address: Callable[[str], int]
) -> bytes:
    entries = {
        elf.DT_NEEDED: strings.text(spec.hook.name),
        elf.DT_SONAME: strings.text(name),
        _run_path_tag(spec.run_path): strings.text(_run_path(spec)),
        elf.DT_INIT_ARRAY: address(".init_array"),
        elf.DT_INIT_ARRAYSZ: 8,
        elf.DT_GNU_HASH: address(".gnu.hash"),
        elf.DT_STRTAB: address(".dynstr"),
        elf.DT_STRSZ: len(strings.content),
        elf.DT_SYMTAB: address(".dynsym"),
        elf.DT_SYMENT: _SYMBOL.size,
        elf.DT_RELA: address(".rela.dyn"),
        elf.DT_RELASZ: relocations_size,
        elf.DT_RELAENT: LAYOUT.rela.size,
        # The hook keeps pointers into the proxy.
        elf.DT_FLAGS_1: elf.DF_1_NOW | elf.DF_1_NODELETE,
    }
    if spec.is_linked_if_found:
        entries[elf.DT_AUXILIARY] = strings.text(spec.library)
    if spec.versions:
        entries[elf.DT_VERSYM] = address(".gnu.version")
        entries[elf.DT_VERDEF] = address(".gnu.version_d")
        entries[elf.DT_VERDEFNUM] = len(spec.versions) + 1
    entries[elf.DT_NULL] = 0
    return b"".join(LAYOUT.dynamic.pack(*entry) for entry in entries.items())


def _unwind_sections(file: SharedObject, machine: _Machine, code_size: int) -> dict[str, bytes]:
    """No code touches the stack, so one description, for profilers and debuggers, covers all."""
    index, frames, code = map(file.address, (".eh_frame_hdr", ".eh_frame", ".text"))
    fde = frames + _CIE_SIZE
    pc_relative, table_relative, count_encoding = 0x1B, 0x3B, 0x03
    rules = machine.frame_rules
    cie = struct.pack("<IIB3sB", _CIE_SIZE - 4, 0, 1, b"zR", 1)
    cie += rules[:2] + bytes([1, pc_relative]) + rules[2:]
    description = struct.pack("<IIiI", _FDE_SIZE - 4, _CIE_SIZE + 4, code - (fde + 8), code_size)
    return {
        ".eh_frame": cie.ljust(_CIE_SIZE, b"\0") + description.ljust(_FDE_SIZE + 4, b"\0"),
        ".eh_frame_hdr": struct.pack(
            "<4BiIii",
            *(1, pc_relative, count_encoding, table_relative),
            *(frames - (index + 4), 1, code - index, fde - index),
        ),
    }
