"""The table that tells the hook about a proxy. hooks/base/table.h is its other half."""

import struct
from collections.abc import Iterable
from typing import NamedTuple

from wheelkit.core.binary import SymbolId
from wheelkit.core.blob import Blob, encode_text
from wheelkit.core.errors import BadBinaryError
from wheelkit.core.fileview import Names
from wheelkit.proxy.failure import NullObject, Throw, Zeros
from wheelkit.proxy.spec import LazyFunction, ProxySpec

MAGIC = b"\x89wheelkit-proxy\0"
# Later releases read proxies of every earlier format. `read_table` uses only `_STABLE`, the
# flags, and the names and roles in `_FUNCTION`. A change to those needs a new number.
FORMAT = 1

_STABLE = struct.Struct("<16s4I")
_HEADER = struct.Struct(_STABLE.format + "Ii14I")
_SLOTS_FIELD = _STABLE.size + 4
_FUNCTION = struct.Struct("<iIIHHBBBBIqII")
_ROLE_FIELD = 5
_WRITE = struct.Struct("<HHIq")
_ROLES = {"call": 0, "open": 1, "use": 2, "close": 3, "attach": 4, "variable": 6}
_ROLES |= {"handed out": 7, "runtime": 8}
_NO_RESULT, _INTEGER, _POINTER, _STRUCT, _OBJECT, _THROW, _TYPE = range(7)
_PLACEHOLDERS = {"zeros": _NO_RESULT, "object": _OBJECT, "type": _TYPE}
_DRIVER, _BUNDLED, _WAS_DELAYED, _AT_IMPORT, _FINAL, _RUN_PATH_FIRST = 1, 2, 4, 8, 16, 32


class Table(NamedTuple):
    """Each function has a record; one more, for the proxy's constructor, comes last."""

    content: bytes
    record_offsets: tuple[int, ...]

    def with_slots_at(self, distance: int) -> bytes:
        field = struct.pack("<i", distance)
        return self.content[:_SLOTS_FIELD] + field + self.content[_SLOTS_FIELD + len(field) :]


class ProxyContents(NamedTuple):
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
    first = blob.reserve(len(entries) * _FUNCTION.size, 8)
    offsets = tuple(range(first, blob.end, _FUNCTION.size))
    for offset, (function, role) in zip(offsets, entries, strict=True):
        blob.put(offset, _record(blob, offset, function, _ROLES[role], pointer_size))

    search = spec.search
    texts = (
        spec.importer,
        spec.advice,
        search.family,
        search.site,
        search.shipped_in,
        search.opener,
    )
    lists = (
        *(search.run_path, search.pip_folders, search.other_folders, search.homes),
        *(search.companions, search.drivers, [text for pair in search.relatives for text in pair]),
        search.companion_callers,
    )
    header = _HEADER.pack(
        *(MAGIC, FORMAT, len(spec.slots), first, blob.text(spec.library), _flags(spec), 0),
        *(blob.text(text) for text in texts),
        *(_add_list(blob, items) for items in lists),
    )
    blob.put(0, header)
    return Table(bytes(blob.content), offsets)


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
    if isinstance(value, NullObject):
        return _OBJECT, 0
    if isinstance(value, Throw):
        return _THROW, 0
    if isinstance(value, str):
        return _POINTER, blob.text(value)
    if isinstance(value, Zeros):
        return (_STRUCT, value.size) if value.by_value else (_POINTER, blob.reserve(value.size, 8))
    return _INTEGER, (value + 2**63) % 2**64 - 2**63


def _record(blob: Blob, offset: int, function: LazyFunction, role: int, pointer_size: int) -> bytes:
    failure = function.failure
    result_kind, result = (
        _value(blob, failure.returns)
        if failure
        else (_PLACEHOLDERS[function.placeholder or "zeros"], 0)
    )
    writes = [
        _WRITE.pack(
            write.argument,
            pointer_size if isinstance(write.value, str) else write.size or pointer_size,
            *_value(blob, write.value),
        )
        for write in (failure.writes if failure else ())
    ]
    return _FUNCTION.pack(
        *(-offset, blob.text(function.id.name), blob.text(function.id.version)),
        *(function.id.ordinal, function.popped, role),
        function.registration.arguments if function.registration else 0,
        *(result_kind, len(writes), blob.add(b"".join(writes), 8) if writes else 0, result),
        *_handout_fields(function),
    )


def _handout_fields(function: LazyFunction) -> tuple[int, int]:
    """The table counts these arguments from 1, so that 0 can stand for none."""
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
        records = [_FUNCTION.unpack_from(table, first + n * _FUNCTION.size) for n in range(count)]
    except struct.error:
        raise BadBinaryError("its proxy table is cut short") from None

    names = Names(len(file_content))

    def text(offset: int) -> str:
        return names.at(table, offset, "a name in its proxy table")

    imported = (record for record in records if record[_ROLE_FIELD] != _ROLES["handed out"])
    functions = (SymbolId(text(record[1]), text(record[2]), record[3]) for record in imported)
    return ProxyContents(text(library), tuple(functions), bool(flags & _AT_IMPORT))
