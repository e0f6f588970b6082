"""Writes and reads the table in a proxy, which describes its library and its functions.

The hook, the native code that loads the library on first use, reads this table at run time.
hooks/base/table.h declares the same layout in C.
"""

import struct
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

from wheelkit.core.binary import SymbolId
from wheelkit.core.blob import Blob, encode_text
from wheelkit.core.errors import BadBinaryError
from wheelkit.core.fileview import Names
from wheelkit.proxy.failure import NullObject, Throw, Write, Zeros
from wheelkit.proxy.spec import LazyFunction, ProxySpec

MAGIC = b"\x89wheelkit-proxy\0"
# Later releases read proxies of every earlier format. `read_table` uses only `_STABLE`, the
# flags, and the names and roles in `_FUNCTION`. A change to those needs a new number.
FORMAT = 1

_STABLE = struct.Struct("<16s4I")
_HEADER = struct.Struct(_STABLE.format + "Ii14I")
_SLOTS_FIELD = _STABLE.size + 4
_FUNCTION = struct.Struct("<iIIHHBBBBIqII")
_WRITE = struct.Struct("<HHIq")
_ROLES = {
    "call": 0,
    "open": 1,
    "use": 2,
    "close": 3,
    "attach": 4,
    "variable": 6,
    "handed out": 7,
    "runtime": 8,
}
_NO_RESULT, _INTEGER, _POINTER, _STRUCT, _OBJECT, _THROW, _TYPE = range(7)
_PLACEHOLDERS = {"zeros": _NO_RESULT, "object": _OBJECT, "type": _TYPE}
_DRIVER, _BUNDLED, _WAS_DELAYED, _AT_IMPORT, _FINAL, _RUN_PATH_FIRST = 1, 2, 4, 8, 16, 32


class _Record(NamedTuple):
    """The fields of `_FUNCTION`, which is `wk_function` in C. Texts are offsets in the table."""

    table: int
    name: int
    version: int
    ordinal: int
    popped: int
    role: int
    argument_count: int
    result_kind: int
    write_count: int
    writes: int
    result: int
    name_argument: int
    pointer_argument: int


class Table(NamedTuple):
    """A table's bytes, and the offsets of its records.

    Each function has a record; one more, for the proxy's constructor, comes last.
    """

    content: bytes
    record_offsets: tuple[int, ...]

    def with_slots_at(self, distance: int) -> bytes:
        """The table's bytes, for slots that start this far from the table's own start."""
        field = struct.pack("<i", distance)
        return self.content[:_SLOTS_FIELD] + field + self.content[_SLOTS_FIELD + len(field) :]


class ProxyContents(NamedTuple):
    """What an existing proxy stands in for, as read from its table."""

    library: str
    functions: tuple[SymbolId, ...]
    binds_at_import: bool = False


def write_table(spec: ProxySpec, pointer_size: int) -> Table:
    blob = Blob()
    blob.reserve(_HEADER.size)
    entries = [(function, _role(function)) for function in spec.functions]
    entries += [(function, "handed out") for function in spec.handed_out]
    # The system calls a DLL's entry point with three stdcall arguments.
    entries.append((LazyFunction(SymbolId(), popped=12), "attach"))
    first_record = blob.reserve(len(entries) * _FUNCTION.size, 8)
    offsets = tuple(range(first_record, blob.end, _FUNCTION.size))
    for offset, (function, role) in zip(offsets, entries, strict=True):
        record = _record(blob, offset, function, _ROLES[role], pointer_size)
        blob.put(offset, _FUNCTION.pack(*record))
    blob.put(0, _header(blob, spec, first_record))
    return Table(bytes(blob.content), offsets)


def _header(blob: Blob, spec: ProxySpec, first_record: int) -> bytes:
    """Packs `wk_table`, adding the texts and lists that it points to to `blob`."""
    search = spec.search
    return _HEADER.pack(
        MAGIC,
        FORMAT,
        len(spec.slots),
        first_record,
        blob.text(spec.library),
        _flags(spec),
        0,  # `Table.with_slots_at` fills this in.
        blob.text(spec.importer),
        blob.text(spec.advice),
        blob.text(search.family),
        blob.text(search.site),
        blob.text(search.shipped_in),
        blob.text(search.opener),
        _add_list(blob, search.run_path),
        _add_list(blob, search.pip_folders),
        _add_list(blob, search.other_folders),
        _add_list(blob, search.homes),
        _add_list(blob, search.companions),
        _add_list(blob, search.drivers),
        _add_list(blob, chain.from_iterable(search.relatives)),
        _add_list(blob, search.companion_callers),
    )


def _role(function: LazyFunction) -> str:
    if function.registration:
        return function.registration.role
    if function.is_of_runtime:
        return "runtime"
    return "variable" if function.placeholder else "call"


def _flags(spec: ProxySpec) -> int:
    flags = {
        _DRIVER: spec.search.driver,
        _BUNDLED: spec.is_bundled,
        _WAS_DELAYED: spec.was_delayed,
        _AT_IMPORT: spec.binds_at_import,
        _FINAL: spec.is_final,
        _RUN_PATH_FIRST: spec.run_path.is_inherited,
    }
    return sum(flag for flag, is_set in flags.items() if is_set)


def _add_list(blob: Blob, items: Iterable[str]) -> int:
    return blob.add(b"".join(encode_text(item) for item in items if item) + b"\0")


def _value(blob: Blob, value: int | str | Zeros | NullObject | Throw) -> tuple[int, int]:
    """The kind and the number that stand for a value. What it points to is added to `blob`."""
    if isinstance(value, NullObject):
        return _OBJECT, 0
    if isinstance(value, Throw):
        return _THROW, 0
    if isinstance(value, str):
        return _POINTER, blob.text(value)
    if isinstance(value, Zeros):
        if value.by_value:
            return _STRUCT, value.size
        return _POINTER, blob.reserve(value.size, 8)
    # The field is signed, so a large unsigned value wraps around.
    return _INTEGER, (value + 2**63) % 2**64 - 2**63


def _record(
    blob: Blob, offset: int, function: LazyFunction, role: int, pointer_size: int
) -> _Record:
    """The function's record, to be put at `offset`. What it points to is added to `blob`."""
    if function.failure:
        result_kind, result = _value(blob, function.failure.returns)
        writes = [_packed_write(blob, write, pointer_size) for write in function.failure.writes]
    else:
        result_kind = _PLACEHOLDERS[function.placeholder or "zeros"]
        result = 0
        writes = []
    name_argument, pointer_argument = _handout_fields(function)
    return _Record(
        table=-offset,
        name=blob.text(function.id.name),
        version=blob.text(function.id.version),
        ordinal=function.id.ordinal,
        popped=function.popped,
        role=role,
        argument_count=function.registration.arguments if function.registration else 0,
        result_kind=result_kind,
        write_count=len(writes),
        writes=blob.add(b"".join(writes), 8) if writes else 0,
        result=result,
        name_argument=name_argument,
        pointer_argument=pointer_argument,
    )


def _packed_write(blob: Blob, write: Write, pointer_size: int) -> bytes:
    size = write.size
    if not size or isinstance(write.value, str):
        size = pointer_size
    kind, value = _value(blob, write.value)
    return _WRITE.pack(write.argument, size, kind, value)


def _handout_fields(function: LazyFunction) -> tuple[int, int]:
    """The positions of a handout's name and pointer arguments, from 1, with 0 for none."""
    if function.handout is None:
        return 0, 0
    name, pointer, _ = function.handout
    return name + 1, 0 if pointer is None else pointer + 1


def read_table(file_content: bytes) -> ProxyContents | None:
    """What the proxy with these bytes stands for, or None if they are no proxy."""
    start = file_content.find(MAGIC)
    if start < 0:
        return None
    table = file_content[start:]
    try:
        _, table_format, count, first, library = _STABLE.unpack_from(table)
        if table_format != FORMAT:
            raise BadBinaryError(
                f"it is a proxy of format {table_format}, which this wheelkit cannot read",
                "Upgrade wheelkit.",
            )
        (flags,) = struct.unpack_from("<I", table, _STABLE.size)
        offsets = range(first, first + count * _FUNCTION.size, _FUNCTION.size)
        records = [_Record(*_FUNCTION.unpack_from(table, offset)) for offset in offsets]
    except struct.error:
        raise BadBinaryError("its proxy table is cut short") from None

    names = Names(len(file_content))

    def text(offset: int) -> str:
        return names.at(table, offset, "a name in its proxy table")

    functions = [
        SymbolId(text(record.name), text(record.version), record.ordinal)
        for record in records
        if record.role != _ROLES["handed out"]
    ]
    return ProxyContents(text(library), tuple(functions), bool(flags & _AT_IMPORT))
