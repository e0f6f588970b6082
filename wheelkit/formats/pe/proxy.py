"""Writes the DLL that stands in for a lazy library."""

import struct
from collections.abc import Mapping
from itertools import count

from wheelkit.core.binary import SymbolId
from wheelkit.core.blob import Blob, align_up, encode_text
from wheelkit.core.errors import RefusedError
from wheelkit.formats.pe import layout as pe
from wheelkit.formats.pe.import_tables import lookup_table
from wheelkit.formats.pe.new_file import (
    PAGE,
    add_guard_tables,
    base_relocations,
    image_base,
    link_dll,
)
from wheelkit.proxy.code import CodeLayout, absolute_fields, write_code
from wheelkit.proxy.spec import PLACEHOLDER_SIZE, PROXY_STEM, Proxy, ProxySpec, named_by_content
from wheelkit.proxy.table import write_table

_READ_ONLY = pe.SECTION_DATA | pe.SECTION_READ
_LAST_ORDINAL = 0xFFFF


def write_proxy(spec: ProxySpec) -> Proxy:
    return named_by_content(lambda tag: _write(spec, tag))


def _write(spec: ProxySpec, tag: str) -> Proxy:
    name = f"{PROXY_STEM}{tag}.dll"
    arch, base, pointer = spec.arch, image_base(spec.arch), pe.pointer_record(spec.arch)
    symbols, slot_count = [function.id for function in spec.functions], len(spec.slots)
    code = CodeLayout(PAGE, slot_count)
    text = Blob(PAGE, bytes(CodeLayout.size_for(slot_count)))

    # The slots double as a real delay-import table, so that other tools see the dependency.
    # Its closing zero is where the hook keeps its state.
    data = Blob(align_up(text.end, PAGE))
    slots = [data.reserve(pointer.size) for _ in range(slot_count)]
    data.reserve(pointer.size)
    module_handle = data.reserve(pointer.size)
    placeholders = {
        index: data.reserve(PLACEHOLDER_SIZE, 64)
        for index, variable in enumerate(spec.functions)
        if variable.placeholder
    }
    for index, slot in enumerate(slots):
        data.put(slot, pointer.pack(base + placeholders.get(index, code.thunk(index))))

    constants = Blob(align_up(data.end, PAGE))
    hook_lookup = lookup_table(constants, arch, [SymbolId(spec.hook.entry)])
    hook_slot = constants.add(hook_lookup, 8)
    hook = (constants.add(hook_lookup, 8), 0, 0, constants.text(spec.hook.name), hook_slot)
    exports = {
        symbol: placeholders.get(index, code.stub(index)) for index, symbol in enumerate(symbols)
    }
    directories = {
        pe.IMPORT_ADDRESSES: (hook_slot, len(hook_lookup)),
        pe.IMPORTS: _add_only_descriptor(constants, pe.IMPORT_DESCRIPTOR.pack(*hook)),
    }
    if symbols:
        directories[pe.EXPORTS] = _add_exports(constants, name, exports)
        lookup = constants.add(lookup_table(constants, arch, symbols), 8)
        delayed = (1, constants.text(spec.library), module_handle, data.address, lookup, 0, 0, 0)
        descriptor = pe.DELAY_DESCRIPTOR.pack(*delayed)
        directories[pe.DELAY_IMPORTS] = _add_only_descriptor(constants, descriptor)
    targets = [*map(code.stub, range(slot_count)), code.attach]
    directories[pe.LOAD_CONFIG], guard_fields = add_guard_tables(constants, arch, targets)

    table = write_table(spec, pointer.size)
    table_address = constants.reserve(len(table.content), 16)
    constants.put(table_address, table.with_slots_at(data.address - table_address))

    machine_code = write_code(
        arch,
        CodeLayout(base + code.address, slot_count),
        [base + slot for slot in slots],
        [base + table_address + offset for offset in table.record_offsets],
        base + hook_slot,
    )
    text.put(code.address, machine_code)
    fixups = base_relocations(arch, [*slots, *guard_fields, *absolute_fields(arch, code)])
    relocations = Blob(align_up(constants.end, PAGE), fixups)
    directories[pe.RELOCATIONS] = (relocations.address, len(fixups))
    sections = [
        (b".text", pe.SECTION_CODE | pe.SECTION_READ | pe.SECTION_EXECUTE, text),
        (b".data", _READ_ONLY | pe.SECTION_WRITE, data),
        (b".rdata", _READ_ONLY, constants),
        (b".reloc", _READ_ONLY | pe.SECTION_DISCARDABLE, relocations),
    ]
    return Proxy(name, link_dll(arch, sections, code.attach, directories), {})


def _add_only_descriptor(blob: Blob, descriptor: bytes) -> tuple[int, int]:
    return blob.add(descriptor + bytes(len(descriptor)), 4), 2 * len(descriptor)


def _add_exports(blob: Blob, name: str, exports: Mapping[SymbolId, int]) -> tuple[int, int]:
    """Imports by ordinal keep their numbers; names take the free ones."""
    addresses = {symbol.ordinal: address for symbol, address in exports.items() if not symbol.name}
    free = (ordinal for ordinal in count(1) if ordinal not in addresses)
    named = {}
    for symbol in sorted((s for s in exports if s.name), key=lambda s: encode_text(s.name)):
        named[symbol.name] = next(free)
        addresses[named[symbol.name]] = exports[symbol]
    if max(addresses) > _LAST_ORDINAL:
        raise RefusedError(f"a DLL cannot export {len(addresses):,} functions")

    def add_array(code: str, values: list[int]) -> int:
        return blob.add(struct.pack(f"<{len(values)}{code}", *values), 4)

    start = blob.reserve(pe.EXPORT_DIRECTORY.size, 4)
    directory = pe.EXPORT_DIRECTORY.pack(
        *(blob.text(name), 1, max(addresses), len(named)),
        add_array("I", [addresses.get(ordinal, 0) for ordinal in range(1, max(addresses) + 1)]),
        add_array("I", [blob.text(export) for export in named]),
        add_array("H", [ordinal - 1 for ordinal in named.values()]),
    )
    blob.put(start, directory)
    return start, blob.end - start
