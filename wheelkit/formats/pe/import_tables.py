"""Writes the lists that import descriptors point to."""

from collections.abc import Iterable

from wheelkit.core.binary import SymbolId
from wheelkit.core.blob import Blob, encode_text
from wheelkit.formats.pe.layout import pointer_record


def lookup_table(blob: Blob, arch: str, symbols: Iterable[SymbolId]) -> bytes:
    """The lookup table that imports these symbols. Their names are added to `blob`."""
    pointer = pointer_record(arch)
    by_ordinal = 1 << (8 * pointer.size - 1)
    no_hint = bytes(2)
    entries = []
    for symbol in symbols:
        if symbol.name:
            entries.append(blob.add(no_hint + encode_text(symbol.name), 2))
        else:
            entries.append(by_ordinal | symbol.ordinal)
    return b"".join(pointer.pack(entry) for entry in [*entries, 0])
