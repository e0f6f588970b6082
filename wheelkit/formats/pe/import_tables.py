"""Writes the lists that import descriptors point to."""

from collections.abc import Iterable

from wheelkit.core.binary import SymbolId
from wheelkit.core.blob import Blob, encode_text
from wheelkit.formats.pe.layout import pointer_record


def lookup_table(blob: Blob, arch: str, symbols: Iterable[SymbolId]) -> bytes:
    """A list of ordinals and addresses of names, which are added to `blob`."""
    pointer = pointer_record(arch)
    by_ordinal = 1 << (8 * pointer.size - 1)
    entries = [
        blob.add(b"\0\0" + encode_text(s.name), 2) if s.name else by_ordinal | s.ordinal
        for s in symbols
    ]
    return b"".join(pointer.pack(entry) for entry in [*entries, 0])
