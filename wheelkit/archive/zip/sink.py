"""The output file, which another thread writes while this one works out what comes next."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, BinaryIO

from wheelkit.archive.problems import reading
from wheelkit.archive.workers import Workers
from wheelkit.archive.zip.source import Excerpt

if TYPE_CHECKING:
    from concurrent.futures import Future

# Short parts are gathered until they come to this much, and are then written together.
_BATCH = 1 << 19
# A shorter excerpt is read at once, and joins the batch.
_LONG_EXCERPT = 1 << 18
# This bounds the memory of the batches that wait behind a long copy.
_MOST_BYTES_WAITING = 2 << 20


class Sink:
    """Appends to a file, in the order of the calls. Call `flush` before any other use of the file.

    `writer` must have one thread. `on_written` gets the length of each part, on either thread.
    """

    def __init__(self, file: BinaryIO, writer: Workers, on_written: Callable[[int], None]) -> None:
        # The size that the file will have once all that has been added is written.
        self.size = 0
        self._file = file
        self._writer = writer
        self._on_written = on_written
        self._batch = bytearray()
        # The writer's tasks, each with the bytes of memory that it holds.
        self._tasks: deque[tuple[Future[None], int]] = deque()
        self._bytes_waiting = 0

    def add(self, data: bytes) -> None:
        self.size += len(data)
        self._batch += data
        if len(self._batch) >= _BATCH:
            self._send_batch()

    def copy(self, excerpt: Excerpt) -> None:
        source, offset, length = excerpt
        if length < _LONG_EXCERPT:
            with reading(source.path):
                data = source.read(offset, length)
            self.add(data)
            return
        self.size += length
        self._send_batch()
        self._send(partial(self._write_excerpt, excerpt), memory=0)

    def flush(self) -> None:
        """Waits until everything is in the file, and raises any error in writing it."""
        while self._tasks:
            self._wait_for_oldest()
        self._write(self._take_batch())

    def _take_batch(self) -> bytearray:
        batch, self._batch = self._batch, bytearray()
        return batch

    def _send_batch(self) -> None:
        batch = self._take_batch()
        self._send(partial(self._write, batch), memory=len(batch))

    def _send(self, task: Callable[[], None], memory: int) -> None:
        self._tasks.append((self._writer.submit(task), memory))
        self._bytes_waiting += memory
        # A task that has ended is looked at now, so that a full disk stops the work early.
        while self._tasks and (self._bytes_waiting > _MOST_BYTES_WAITING or self._is_oldest_done()):
            self._wait_for_oldest()

    def _is_oldest_done(self) -> bool:
        task, _ = self._tasks[0]
        return task.done()

    def _wait_for_oldest(self) -> None:
        task, memory = self._tasks.popleft()
        task.result()
        self._bytes_waiting -= memory

    def _write_excerpt(self, excerpt: Excerpt) -> None:
        source, offset, length = excerpt
        with reading(source.path):
            for chunk in self._writer.until_stopped(source.chunks(offset, length, _BATCH)):
                self._write(chunk)

    def _write(self, data: bytes | bytearray) -> None:
        self._file.write(data)
        self._on_written(len(data))
