"""The one pass over a wheel's content: verify every member and keep the wanted ones."""

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from wheelkit.archive.deflate.decompress import HEAD_SIZE, Checkpoints, content_chunks, content_head
from wheelkit.archive.problems import ArchiveError, Problem, ProblemKind
from wheelkit.archive.spool import Spool
from wheelkit.archive.wheel.record import Hasher, Record, Row
from wheelkit.archive.workers import Tally, Workers, consume_alongside
from wheelkit.archive.zip.members import Member
from wheelkit.archive.zip.source import Source

# Below this size, threads spend longer passing the GIL around than working.
_WORTH_A_THREAD = 1 << 16
# One library is often most of a wheel, so it is hashed on a second thread as it is inflated.
_WORTH_TWO_THREADS = 16 << 20
# A thread needs the GIL a dozen times for each chunk, and has to wait for it while Python code
# runs on another. So fewer, larger chunks are quicker.
_LARGEST_CHUNK = 2 << 20
# The threads divide this among them to get their chunk size. Each holds about four chunks at once,
# so together they take about four times this much memory.
_CHUNKS_OF_ALL_THREADS = 6 << 20
_MOST_THREADS = 12
# Python files up to this size are kept, as most commands read them later.
_PYTHON_SUFFIXES = (".py", ".pth")
_LARGEST_KEPT = 2 << 20


def unpacking_workers(jobs: int | None) -> Workers:
    return Workers(jobs, at_most=_MOST_THREADS)


class Unpacked(NamedTuple):
    """What the pass learned about one member."""

    hash: str | None = None
    file: Path | None = None
    # Inflater states, with which the writer can later reuse the member's compressed blocks. Like
    # `file`, this is set only for a member that was written out.
    checkpoints: Checkpoints | None = None
    problem: Problem | None = None


class UnpackPass(NamedTuple):
    """Reads every member once, to verify it and to write it out if it is wanted.

    A member's "head" is its first HEAD_SIZE bytes. With no `record`, nothing is hashed, and only
    the head of an unwanted member is read.
    """

    source: Source
    record: Record | None
    # Given a member's name and head, it returns the file to write, or None if that is not wanted.
    destination: Callable[[str, bytes], Path | None]
    workers: Workers
    progress: Tally
    # With a `record`, the Python files' contents are added here.
    python_files: Spool

    def run(
        self, members: Collection[Member], meanwhile: Callable[[], object] | None
    ) -> Iterator[tuple[str, Unpacked]]:
        """Yields the results of the small members, and then those of the large ones.

        The order is fixed, so that the first problem does not depend on timing. `meanwhile` is
        called after the small members, while other threads are still reading the large ones.
        """
        large = [member for member in members if not _is_small(member)]
        large.sort(key=lambda member: member.size, reverse=True)
        futures = [self.workers.submit(partial(self._unpack, member)) for member in large]
        for member in members:
            if _is_small(member):
                yield member.name, self._unpack(member)
        self.python_files.flush()
        if meanwhile:
            meanwhile()
        for member, future in zip(large, futures, strict=True):
            yield member.name, future.result()

    @property
    def _chunk_size(self) -> int:
        return min(_LARGEST_CHUNK, _CHUNKS_OF_ALL_THREADS // self.workers.jobs)

    def _unpack(self, member: Member) -> Unpacked:
        try:
            if self.record and _is_small(member):
                return self._read_whole(member, self.record)
            return self._stream(member)
        except ArchiveError as error:
            return Unpacked(problem=error.problem)

    def _read_whole(self, member: Member, record: Record) -> Unpacked:
        content = b"".join(content_chunks(self.source, member))
        if member.name.endswith(_PYTHON_SUFFIXES):
            self.python_files.add(member.name, content)
        file = self.destination(member.name, content[:HEAD_SIZE])
        if file:
            with file.open("xb") as output:
                output.write(content)
        row = record.row_to_verify(member.name)
        hasher = Hasher(row)
        hasher.update(content)
        self.progress.advance(member.compressed_size)
        checkpoints = Checkpoints.for_wheel(self.source) if file else None
        return _verified(member, row, hasher, file, checkpoints)

    def _stream(self, member: Member) -> Unpacked:
        checkpoints = Checkpoints.for_wheel(self.source)
        chunks = content_chunks(self.source, member, checkpoints, self._chunk_size)
        if self.record:
            head, chunks = _peek(chunks)
        else:
            head = content_head(self.source, member)
        file = self.destination(member.name, head)
        if not (file or self.record):
            self.progress.advance(member.compressed_size)
            return Unpacked()

        row = self.record.row_to_verify(member.name) if self.record else None
        hasher = Hasher(row) if self.record else None
        self._drain(member, chunks, hasher, file)
        return _verified(member, row, hasher, file, checkpoints if file else None)

    def _drain(
        self, member: Member, chunks: Iterator[bytes], hasher: Hasher | None, file: Path | None
    ) -> None:
        """Reads the chunks to their end, passing each to the hasher and the file, where given."""
        chunks = self.workers.until_stopped(chunks)
        chunks = self.progress.counting(chunks, member.size, member.compressed_size)
        with ExitStack() as stack:
            output = stack.enter_context(file.open("xb")) if file else None

            def consume(chunk: bytes) -> None:
                if hasher:
                    hasher.update(chunk)
                if output:
                    output.write(chunk)

            if member.size >= _WORTH_TWO_THREADS and self.workers.jobs > 1:
                consume_alongside(chunks, consume)
            else:
                for chunk in chunks:
                    consume(chunk)


def _is_small(member: Member) -> bool:
    """Whether the member is read in one piece, by the thread that runs the pass."""
    if member.size < _WORTH_A_THREAD:
        return True
    return member.size <= _LARGEST_KEPT and member.name.endswith(_PYTHON_SUFFIXES)


def _verified(
    member: Member,
    row: Row | None,
    hasher: Hasher | None,
    file: Path | None,
    checkpoints: Checkpoints | None,
) -> Unpacked:
    """The result for a member that has been read to its end."""
    if hasher is None:
        return Unpacked(None, file, checkpoints)
    record_hash = hasher.record_hash()
    if row is None or row.hash == record_hash or not hasher.contradicts(row):
        return Unpacked(record_hash, file, checkpoints)
    problem = Problem.of(ProblemKind.RECORD_HASH, member.name, "does not match its hash in RECORD")
    return Unpacked(record_hash, file, checkpoints, problem)


def _peek(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """Returns the head of the content, and an iterator that still yields the whole content."""
    start = b""
    for chunk in chunks:
        start += chunk
        if len(start) >= HEAD_SIZE:
            break
    return start[:HEAD_SIZE], chain([start], chunks)
