"""The PE checksum: the file's 16-bit words summed with end-around carry, plus its length."""

from collections.abc import Sequence

from wheelkit.core.fileview import FileView
from wheelkit.core.splice import Splice

_MODULUS = 0xFFFF
_CHUNK = 1 << 20
# Beyond this the stored checksum is adjusted, not checked. The loader ignores it either way.
_LARGEST_TO_REREAD = 16 << 20


def _word_sum(offset: int, data: bytes) -> int:
    """65536 is 1 modulo 65535, so the bytes as one number have the sum of their words."""
    return (int.from_bytes(data, "little") << 8 * (offset & 1)) % _MODULUS


def _range_sum(view: FileView, start: int, size: int) -> int:
    offsets = range(start, start + size, _CHUNK)
    chunks = ((at, view.read(at, min(_CHUNK, start + size - at), "its content")) for at in offsets)
    return sum(_word_sum(*chunk) for chunk in chunks)


def _finish(total: int, size: int) -> int:
    return ((total - 1) % _MODULUS + 1 + size) & 0xFFFFFFFF


def checksum_of(content: bytes) -> int:
    """For a file whose checksum field is still zero."""
    return _finish(_word_sum(0, content), len(content))


def checksum_of_file(view: FileView, stored: int) -> int:
    return _finish(_range_sum(view, 0, view.size) - stored, view.size)


def checksum_after(view: FileView, stored: int, splices: Sequence[Splice]) -> int:
    """The splices must leave the checksum field alone and move bytes only by even distances."""
    if view.size <= _LARGEST_TO_REREAD:
        total = _range_sum(view, 0, view.size) - stored
    else:
        total = stored - view.size
    size = view.size
    for splice in splices:
        total += _word_sum(splice.offset, splice.data)
        total -= _range_sum(view, splice.offset, splice.length)
        size += len(splice.data) - splice.length
    return _finish(total, size)
