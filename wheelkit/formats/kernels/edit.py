"""Prunes and recompresses GPU code in place. Kept entries move up, and zeros fill the rest.

A "container" is a CUDA fat binary or an AMD bundle. Each of its "entries" is the code for one
architecture.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from itertools import chain
from pathlib import Path
from typing import BinaryIO, NamedTuple

from wheelkit.core.binary import Format
from wheelkit.core.errors import VerificationError
from wheelkit.core.fileview import FileView, open_view, zero_out
from wheelkit.formats.kernels import amd, cuda, read_containers
from wheelkit.formats.kernels.records import Container, Entry

# This bounds memory, whatever the number of threads. One larger entry is still taken alone.
_BYTES_IN_FLIGHT = 48 << 20
_COMPRESSOR_BYTES = 12 << 20
_MOST_IN_FLIGHT = 256
_ENTRY_HEADER_SIZE = 64
# Given the name of an architecture, it says whether that one's code stays.
Keeps = Callable[[str], bool]


def rewrite(
    original: Path,
    copy: Path,
    format: Format,
    keeps: Keeps,
    recompress: tuple[int, Executor] | None,
    advance: Callable[[int], None],
) -> int:
    """Edits `copy`, and returns how many entries it recompressed.

    `recompress` is a zstd level and a pool to compress in. `advance` is called with the size of
    each container that is done.
    """
    before = read_containers(original, format)
    editable = [container for container in before if container.is_editable]
    # All of NVIDIA's entries form one stream, so that the pool can work ahead across containers.
    nvidia_entries = chain.from_iterable(
        _kept_entries(container, keeps) for container in editable if container.vendor == "nvidia"
    )
    recompressed_count = 0
    with open_view(original) as view, copy.open("r+b") as file:
        contents = _contents(view, nvidia_entries, recompress)
        for container in editable:
            kept = _kept_entries(container, keeps)
            if container.vendor == "nvidia":
                recompressed_count += _refill(file, view, container, kept, contents)
            elif len(kept) < len(container.entries):
                file.seek(container.extent.start)
                file.write(amd.pruned(_read(view, container.extent), keeps))
                zero_out(file, range(file.tell(), container.extent.stop))
            advance(len(container.extent))

    after = read_containers(copy, format)
    if _summary(after, keeps=lambda name: True) != _summary(before, keeps):
        raise VerificationError("The edited GPU code does not read back as planned.")
    return recompressed_count


def _kept_entries(container: Container, keeps: Keeps) -> list[Entry]:
    if not container.is_editable:
        return list(container.entries)
    return [entry for entry in container.entries if keeps(entry.name)]


def _summary(containers: Sequence[Container], keeps: Keeps) -> list[tuple[int, list[str]]]:
    """Where each container starts, and the names of the entries that it keeps."""
    summary = []
    for container in containers:
        names = [entry.name for entry in _kept_entries(container, keeps)]
        summary.append((container.extent.start, names))
    return summary


def _refill(
    file: BinaryIO, view: FileView, old: Container, entries: list[Entry], contents: Iterator[bytes]
) -> int:
    """Fills a fat binary with the next of `contents`. Returns how many entries changed size."""
    start = old.extent.start + cuda.CONTAINER.size
    changed = 0
    file.seek(start)
    for entry in entries:
        written = file.write(next(contents))
        if written != len(entry.extent):
            changed += 1
    end = file.tell()
    zero_out(file, range(end, old.extent.stop))
    magic, version, header_size, _ = view.unpack(cuda.CONTAINER, old.extent.start, "a fat binary")
    file.seek(old.extent.start)
    file.write(cuda.CONTAINER.pack(magic, version, header_size, end - start))
    return changed


def _read(view: FileView, extent: range) -> bytes:
    return view.read(extent.start, len(extent), "its GPU code")


class _Job(NamedTuple):
    # An estimate of the memory that it needs while it runs.
    memory: int
    content: Future[bytes]


def _contents(
    view: FileView, entries: Iterable[Entry], recompress: tuple[int, Executor] | None
) -> Iterator[bytes]:
    """Yields the new bytes of each entry in order, while the pool compresses later ones."""
    if recompress is None:
        yield from (_read(view, entry.extent) for entry in entries)
        return
    level, pool = recompress
    jobs: deque[_Job] = deque()
    for entry in entries:
        plain_size = cuda.plain_size(_read(view, entry.extent[:_ENTRY_HEADER_SIZE]))
        memory = len(entry.extent) + plain_size + min(4 * plain_size, _COMPRESSOR_BYTES)
        while jobs and memory + sum(job.memory for job in jobs) > _BYTES_IN_FLIGHT:
            yield jobs.popleft().content.result()

        jobs.append(_Job(memory, pool.submit(cuda.recompressed, _read(view, entry.extent), level)))
        if len(jobs) > _MOST_IN_FLIGHT:
            yield jobs.popleft().content.result()
    while jobs:
        yield jobs.popleft().content.result()
