"""Deflate in chunks that can be compressed on any thread and then joined."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from functools import partial

from wheelkit.archive.deflate.codec import RAW, WINDOW, libdeflate, zlib
from wheelkit.archive.deflate.joining import left_open
from wheelkit.archive.workers import Workers

DEFAULT_LEVEL = 6

# Fixed, so that the output does not depend on the number of threads.
_CHUNK = 2 << 20
# libdeflate cannot refer to the preceding bytes. From this size on it is smaller all the same.
_WORTH_A_FRESH_START = 1 << 19

# Part of a compressed stream: the bytes, or work that gives them.
Piece = bytes | Callable[[], bytes]


def deflate_pieces(
    chunks: Iterable[bytes], level: int, *, preceding: bytes = b"", final: bool = True
) -> Iterator[Piece]:
    """Blocks that start and end on a byte boundary. Matches may reach into `preceding`."""
    pending: list[memoryview] = []
    room = _CHUNK
    for chunk in chunks:
        rest = memoryview(chunk)
        while len(rest) > room:
            data = b"".join([*pending, rest[:room]])
            yield partial(_deflate, data, preceding, level, final=False)
            rest, pending, room, preceding = rest[room:], [], _CHUNK, data[-WINDOW:]
        pending.append(rest)
        room -= len(rest)
    if room < _CHUNK or final:
        yield partial(_deflate, b"".join(pending), preceding, level, final=final)


def _deflate(data: bytes, preceding: bytes, level: int, *, final: bool) -> bytes:
    fresh_start = not preceding or len(data) >= _WORTH_A_FRESH_START
    if libdeflate is not None and level and fresh_start:
        # One level lower, it is still as small as zlib.
        whole = bytes(libdeflate(data, max(1, level - 1)))
        if piece := whole if final else left_open(whole):
            return piece
    if preceding:
        deflater = zlib.compressobj(level, wbits=RAW, zdict=preceding)
    else:
        deflater = zlib.compressobj(level, wbits=RAW)
    return deflater.compress(data) + deflater.flush(zlib.Z_FINISH if final else zlib.Z_SYNC_FLUSH)


def deflated_size(chunks: Iterable[bytes], workers: Workers | None = None) -> int:
    """What they would weigh in a wheel."""
    size, ahead = 0, deque[Future[bytes]]()
    for piece in deflate_pieces(chunks, DEFAULT_LEVEL):
        if workers and callable(piece):
            ahead.append(workers.submit(piece))
            size += len(ahead.popleft().result()) if len(ahead) > min(workers.jobs, 4) else 0
        else:
            size += len(piece() if callable(piece) else piece)
    return size + sum(len(each.result()) for each in ahead)
