"""Write planned members to a file, in order, while other threads compress, hash and copy."""

from __future__ import annotations

from array import array
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain, pairwise
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from wheelkit.archive.deflate.boundaries import BoundaryFinder
from wheelkit.archive.deflate.codec import zlib
from wheelkit.archive.deflate.compress import Piece, deflate_pieces, partly_stored_pieces
from wheelkit.archive.deflate.content import Content
from wheelkit.archive.deflate.decompress import content_chunks
from wheelkit.archive.deflate.splicing import spliced_pieces
from wheelkit.archive.wheel.member_order import Planned
from wheelkit.archive.wheel.record import Hasher, Row
from wheelkit.archive.workers import Done, Tally, Workers
from wheelkit.archive.zip import writer as zipwriter
from wheelkit.archive.zip import zipformat as zf
from wheelkit.archive.zip.members import Member
from wheelkit.archive.zip.sink import Sink
from wheelkit.archive.zip.source import Excerpt
from wheelkit.core.memory import return_free_memory

if TYPE_CHECKING:
    from concurrent.futures import Future

# Each compressing thread takes about 7 MB.
_MOST_JOBS = 6
# One thread hashes each edited member, and few wheels have more than three large ones.
_MOST_HASHERS = 3
# A smaller member is hashed and compressed on the calling thread.
_WORTH_THREADS = 1 << 17
# Before an edited member of this size is written, free memory goes back to the system.
_TAKES_MUCH_MEMORY = 64 << 20
# Pieces are at most about 2 MiB, so this bounds the memory of work in flight.
_PIECES_PER_JOB = 4
_MOST_PIECES = 8

# What is written next. A plan means that member's header, and the others are its compressed data.
_Part = Planned | bytes | Excerpt


class _Checksums(NamedTuple):
    crc: int
    hash: str


class Assembler:
    """Writes a ZIP file. In a `with` block, call `add` for each list of members, then `finish`.

    A member's compressed data is written in "pieces", which threads can compress independently.
    """

    def __init__(self, file: BinaryIO, level: int, jobs: int | None, progress: Tally) -> None:
        self._file = file
        self._level = level
        self._progress = progress
        self._threads = ExitStack()
        self._compressors = self._threads.enter_context(Workers(jobs, at_most=_MOST_JOBS))
        if self._compressors.jobs > 1:
            # One hash or one copy may take a second, and no piece should have to wait for that.
            self._hashers = self._threads.enter_context(Workers(jobs, at_most=_MOST_HASHERS))
            writer = self._threads.enter_context(Workers(1))
        else:
            # With one job, the same thread does all three kinds of work.
            self._hashers = self._compressors
            writer = self._compressors
        self._sink = Sink(file, writer, self._advance)
        self._members: list[Member] = []
        # Where each member's header starts.
        self._offsets = array("Q")
        # Progress counts the input's compressed bytes. This many have not been reported yet.
        self._unreported = 0

    def __enter__(self) -> Assembler:
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.close()

    def add(
        self,
        plans: Sequence[Planned],
        uncompressed: Mapping[str, int] | None = None,
        meanwhile: Callable[[], None] | None = None,
    ) -> Iterator[Row]:
        """Writes the members and returns their rows for RECORD.

        `uncompressed` says, by member name, how many bytes to leave uncompressed. That keeps the
        wheel within PyPI's limit on the compression ratio.
        `meanwhile` is called once, on this thread, while other threads finish the large members.
        """
        self._unreported = sum(plan.old.compressed_size for plan in plans if plan.old)
        checksums = self._start_checksums(plans)
        first = len(self._members)
        uncompressed = uncompressed or {}
        self._write(self._parts(plans, uncompressed))
        if meanwhile:
            meanwhile()
        self._sink.flush()
        self._advance(self._unreported)

        # Each member ends where the next one starts.
        extents = pairwise(chain(self._offsets[first:], [self._sink.size]))
        hashes = []
        for plan, (offset, end) in zip(plans, extents, strict=True):
            member = plan.member
            if plan.content:
                crc, record_hash = checksums[member.name].result()
                plan.content.check_unchanged()
                member = member._replace(crc=crc)
            else:
                record_hash = plan.old_hash()
            if not plan.is_copy or uncompressed.get(member.name):
                member = self._complete_header(member, offset, end)
            self._members.append(member)
            hashes.append(record_hash)
        self._file.seek(self._sink.size)
        added = zip(self._members[first:], hashes, strict=True)
        return (Row(member.name, hash, str(member.size)) for member, hash in added)

    def finish(self) -> int:
        """Ends the file, and returns how many bytes it unpacks to."""
        zipwriter.write_directory(self._file, zip(self._members, self._offsets, strict=True))
        return sum(member.size for member in self._members)

    def _advance(self, amount: int) -> None:
        step = min(amount, self._unreported)
        self._unreported -= step
        self._progress.advance(step)

    def _write(self, parts: Iterable[_Part]) -> None:
        sink = self._sink
        for part in parts:
            if isinstance(part, Planned):
                self._offsets.append(sink.size)
                sink.add(zipwriter.local_header(part.member))
            elif isinstance(part, Excerpt):
                sink.copy(part)
            else:
                sink.add(part)

    def _complete_header(self, member: Member, offset: int, end: int) -> Member:
        """Writes a header again, now that the member's CRC and compressed size are known."""
        data_offset = offset + len(zipwriter.local_header(member))
        member = member._replace(compressed_size=end - data_offset)
        self._file.seek(offset)
        self._file.write(zipwriter.local_header(member))
        return member

    def _parts(self, plans: Sequence[Planned], uncompressed: Mapping[str, int]) -> Iterator[_Part]:
        """Yields each member's plan, and then its compressed data.

        Later pieces, even those of later members, are started early to keep the threads busy.
        """
        ahead: deque[_Part | Future[bytes]] = deque()
        most_ahead = min(_PIECES_PER_JOB * self._compressors.jobs, _MOST_PIECES)

        def oldest() -> _Part:
            part = ahead.popleft()
            return part if isinstance(part, _Part) else part.result()

        for plan in plans:
            ahead.append(plan)
            if plan.content and plan.content.size >= _TAKES_MUCH_MEMORY:
                # Its pieces need large blocks, which do not fit in the heap's many small gaps.
                return_free_memory()
            is_small = plan.member.size < _WORTH_THREADS
            for piece in self._pieces(plan, uncompressed.get(plan.member.name, 0)):
                if callable(piece):
                    ahead.append(piece() if is_small else self._compressors.submit(piece))
                else:
                    ahead.append(piece)
                while ahead and (isinstance(ahead[0], _Part) or len(ahead) > most_ahead):
                    yield oldest()
        while ahead:
            yield oldest()

    def _pieces(self, plan: Planned, uncompressed: int) -> Iterable[Piece | Excerpt]:
        """The member's compressed data: copied, partly copied, or compressed afresh."""
        source = plan.wheel.source
        old = plan.old
        content = plan.content
        if uncompressed:
            return partly_stored_pieces(_chunks(plan), uncompressed, self._level)
        if old and plan.is_copy:
            return [Excerpt(source, old.data_offset, old.compressed_size)]
        if content is None:
            return deflate_pieces(_chunks(plan), self._level)
        if plan.checkpoints and old and _can_splice(old, content):
            finder = BoundaryFinder(source, old, plan.checkpoints)
            return spliced_pieces(finder, content, self._level)
        return deflate_pieces(_chunks(plan), self._level, kept=plan.wheel.deflated)

    def _start_checksums(
        self, plans: Sequence[Planned]
    ) -> dict[str, Future[_Checksums] | Done[_Checksums]]:
        changed = [(plan.member.name, plan.content) for plan in plans if plan.content]
        # One hash cannot be split among threads, so the largest member comes first.
        changed.sort(key=lambda item: -item[1].size)
        started: dict[str, Future[_Checksums] | Done[_Checksums]] = {}
        for name, content in changed:
            task = partial(self._checksums, content)
            is_small = content.size < _WORTH_THREADS
            started[name] = Done(task) if is_small else self._hashers.submit(task)
        return started

    def _checksums(self, content: Content) -> _Checksums:
        crc = 0
        hasher = Hasher()
        for chunk in self._hashers.until_stopped(content.chunks(0, content.size)):
            crc = zlib.crc32(chunk, crc)
            hasher.update(chunk)
        return _Checksums(crc, hasher.record_hash())


def _chunks(plan: Planned) -> Iterator[bytes]:
    """The content that the member is to have."""
    if plan.content:
        return plan.content.chunks(0, plan.content.size)
    assert plan.old is not None
    return content_chunks(plan.wheel.source, plan.old)


def _can_splice(old: Member, content: Content) -> bool:
    """Whether the old member's deflate blocks may be copied into the new one."""
    # The header is written first, so a small member must not turn out to need ZIP64 sizes.
    fits_header = content.size >= zipwriter.ZIP64_FROM or old.compressed_size < zf.FULL_32 // 4
    return old.method == zf.DEFLATED and fits_header
