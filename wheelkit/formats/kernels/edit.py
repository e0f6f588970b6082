"""Prunes and recompresses GPU code in place. Kept entries move up, and zeros fill the rest."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from pathlib import Path
from typing import BinaryIO

from wheelkit.core.binary import Format
from wheelkit.core.errors import VerificationError
from wheelkit.core.fileview import FileView, open_view, zero_out
from wheelkit.formats.kernels import amd, cuda, read_containers
from wheelkit.formats.kernels.records import Container, Entry

# Bounds memory, whatever the number of threads. One larger entry is still taken alone.
_BYTES_IN_FLIGHT = 48 << 20
_COMPRESSOR_BYTES = 12 << 20
Keeps = Callable[[str], bool]


def rewrite(
    original: Path,
    copy: Path,
    format: Format,
    keeps: Keeps,
    recompress: tuple[int, Executor] | None,
    advance: Callable[[int], None],
) -> int:
    """Edits `copy`, and returns how many entries it recompressed at that level."""
    before, count = read_containers(original, format), 0
    editable = [each for each in before if each.is_editable]
    kept = [[entry for entry in each.entries if keeps(entry.name)] for each in editable]
    with open_view(original) as view, copy.open("r+b") as file:
        ours = (
            e for c, its in zip(editable, kept, strict=True) if c.vendor == "nvidia" for e in its
        )
        contents = _contents(view, ours, recompress)
        for container, entries in zip(editable, kept, strict=True):
            if container.vendor == "nvidia":
                count += _refill(file, view, container, entries, contents)
            elif len(entries) < len(container.entries):
                file.seek(container.extent.start)
                file.write(amd.pruned(_read(view, container.extent), keeps))
                zero_out(file, range(file.tell(), container.extent.stop))
            advance(len(container.extent))

    def summary(containers: Sequence[Container], keeps: Keeps) -> list[object]:
        return [
            (c.extent.start, [e.name for e in c.entries if keeps(e.name) or not c.is_editable])
            for c in containers
        ]

    if summary(read_containers(copy, format), lambda name: True) != summary(before, keeps):
        raise VerificationError("The edited GPU code does not read back as planned.")
    return count


def _refill(
    file: BinaryIO, view: FileView, old: Container, entries: list[Entry], contents: Iterator[bytes]
) -> int:
    start, changed = old.extent.start + cuda.CONTAINER.size, 0
    file.seek(start)
    for entry in entries:
        changed += file.write(next(contents)) != len(entry.extent)
    end = file.tell()
    zero_out(file, range(end, old.extent.stop))
    *same, _ = view.unpack(cuda.CONTAINER, old.extent.start, "a fat binary")
    file.seek(old.extent.start)
    file.write(cuda.CONTAINER.pack(*same, end - start))
    return changed


def _read(view: FileView, extent: range) -> bytes:
    return view.read(extent.start, len(extent), "its GPU code")


def _contents(
    view: FileView, entries: Iterable[Entry], recompress: tuple[int, Executor] | None
) -> Iterator[bytes]:
    if recompress is None:
        yield from (_read(view, entry.extent) for entry in entries)
        return
    level, pool = recompress
    ahead: deque[tuple[int, Future[bytes]]] = deque()
    for entry in entries:
        plain = cuda.plain_size(_read(view, entry.extent[:64]))
        weight = len(entry.extent) + plain + min(4 * plain, _COMPRESSOR_BYTES)
        while ahead and weight + sum(each for each, _ in ahead) > _BYTES_IN_FLIGHT:
            yield ahead.popleft()[1].result()

        ahead.append((weight, pool.submit(cuda.recompressed, _read(view, entry.extent), level)))
        if len(ahead) > 256:
            yield ahead.popleft()[1].result()
    while ahead:
        yield ahead.popleft()[1].result()
