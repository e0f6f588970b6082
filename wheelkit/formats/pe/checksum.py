"""The PE checksum: the file's 16-bit words summed with end-around carry, plus its length."""

from collections.abc import Sequence

from wheelkit.core.fileview import FileView
from wheelkit.core.splice import Splice

_MODULUS = 0xFFFF
_CHUNK = 1 << 20
# Beyond this the stored checksum is adjusted, not checked. The loader ignores it either way.
_LARGEST_TO_REREAD = 16 << 20


def _word_sum(offset: int, data: bytes) -> int:
    """What the bytes at that file offset add to the sum of the file's words."""
    # 65536 is 1 modulo 65535, so the bytes taken as one number have the sum of their words.
    number = int.from_bytes(data, "little")
    if offset % 2:
        number <<= 8
    return number % _MODULUS


def _range_sum(view: FileView, start: int, size: int) -> int:
    end = start + size
    total = 0
    for offset in range(start, end, _CHUNK):
        total += _word_sum(offset, view.read(offset, min(_CHUNK, end - offset), "its content"))
    return total


def _finish(total: int, size: int) -> int:
    return ((total - 1) % _MODULUS + 1 + size) & 0xFFFFFFFF


def checksum_of(content: bytes) -> int:
    """The checksum of a file whose checksum field is still zero."""
    return _finish(_word_sum(0, content), len(content))


def checksum_of_file(view: FileView, stored: int) -> int:
    """The checksum of a file whose checksum field holds `stored`."""
    return _finish(_range_sum(view, 0, view.size) - stored, view.size)


def checksum_after(view: FileView, stored: int, splices: Sequence[Splice]) -> int:
    """The checksum that the file will have after the splices.

    They must leave the checksum field alone, and move bytes only by even distances.
    """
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
