"""Threads for inflating, hashing and compressing, all of which release the GIL."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, Generic, TypeVar

from wheelkit.core.errors import UsageError, WheelkitError

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

T = TypeVar("T")

_CHUNKS_IN_FLIGHT = 2


class Workers:
    """A thread pool that stops promptly when its `with` block ends, as on Ctrl-C or an error.

    Tasks that have not started are cancelled. A long task should read its data through
    `until_stopped`, so that it ends at its next chunk.
    """

    def __init__(self, jobs: int | None, *, at_most: int | None = None) -> None:
        """`at_most` caps the threads of work in which each takes much memory."""
        if jobs is not None and jobs < 1:
            raise UsageError(f"Cannot work with {jobs} jobs.", "Ask for one or more.")
        wanted = jobs or usable_cores()
        self.jobs = min(wanted, at_most or wanted)
        self._pool: ThreadPoolExecutor | None = None
        self._stopping = False

    def __enter__(self) -> Workers:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping = True
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def submit(self, task: Callable[[], T]) -> Future[T]:
        if self._pool is None:
            self._pool = _new_pool(self.jobs)
        try:
            return self._pool.submit(task)
        except RuntimeError:
            raise WheelkitError(
                "The system refuses to start a thread.",
                "Raise the limits on memory and processes (ulimit), or pass --jobs 1.",
            ) from None

    def until_stopped(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Yields the chunks, but raises CancelledError once the pool is shutting down."""
        for chunk in chunks:
            if self._stopping:
                from concurrent.futures import CancelledError

                raise CancelledError
            yield chunk


class Done(Generic[T]):
    """Runs a task that is not worth a thread at once, and gives its result as a future would."""

    def __init__(self, task: Callable[[], T]) -> None:
        self._result = task()

    def result(self) -> T:
        return self._result


def _new_pool(threads: int) -> ThreadPoolExecutor:
    # This imports `logging` too, which takes longer than all the work on a tiny wheel's members.
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(threads, "wheelkit")


def consume_alongside(chunks: Iterable[bytes], consume: Callable[[bytes], object]) -> None:
    """Produce chunks on this thread while another consumes them, in order."""
    remaining = iter(chunks)
    first_two = list(islice(remaining, 2))
    if len(first_two) < 2:  # A lone chunk is not worth a thread.
        for chunk in first_two:
            consume(chunk)
        return
    with _new_pool(1) as consumer:
        pending: deque[Future[object]] = deque()
        for chunk in chain(first_two, remaining):
            pending.append(consumer.submit(consume, chunk))
            if len(pending) > _CHUNKS_IN_FLIGHT:
                pending.popleft().result()
        for future in pending:
            future.result()


class Tally:
    """Adds up work from any thread and reports the running total, one call at a time."""

    def __init__(self, report: Callable[[int], None] | None) -> None:
        self._report = report
        self._done = 0
        self._lock = threading.Lock()

    def advance(self, amount: int) -> None:
        if self._report and amount:
            with self._lock:
                self._done += amount
                self._report(self._done)

    def counting(self, chunks: Iterable[bytes], size: int, compressed_size: int) -> Iterator[bytes]:
        """Yields chunks of `size` bytes in all, and advances the total in proportion.

        By the end, the total has grown by `compressed_size`, as progress counts compressed bytes.
        """
        seen = reported = 0
        for chunk in chunks:
            yield chunk
            seen += len(chunk)
            due = compressed_size * seen // (size or 1)
            self.advance(due - reported)
            reported = due
        self.advance(compressed_size - reported)


def usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1
