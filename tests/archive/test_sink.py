"""The output file, which a second thread writes."""

import errno
import io
import random
from contextlib import closing

import pytest

from wheelkit.archive.workers import Workers
from wheelkit.archive.zip.sink import Sink
from wheelkit.archive.zip.source import Excerpt, Source

CONTENT = random.Random(0).randbytes(3_000_000)


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "input"
    path.write_bytes(CONTENT)
    with closing(Source(path)) as opened:
        yield opened


@pytest.mark.parametrize("seed", range(5))
def test_short_and_long_parts_keep_their_order(source, seed):
    choices = random.Random(seed)
    file = io.BytesIO()
    expected = bytearray()
    written = []
    with Workers(1) as writer:
        sink = Sink(file, writer, written.append)
        for _ in range(40):
            offset = choices.randrange(1_000_000)
            length = choices.choice([0, 1, 5000, 300_000, 1_500_000])
            part = CONTENT[offset : offset + length]
            if choices.random() < 0.5:
                sink.add(part)
            else:
                sink.copy(Excerpt(source, offset, length))
            expected += part
            assert sink.size == len(expected)
        sink.flush()

    assert file.getvalue() == expected
    assert sum(written) == len(expected)


def test_an_error_of_the_other_thread_is_raised(source):
    class FullDisk(io.BytesIO):
        def write(self, data):
            if len(data) > 1000:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(data)

    def copy_all(writer):
        sink = Sink(FullDisk(), writer, lambda length: None)
        sink.copy(Excerpt(source, 0, len(CONTENT)))
        sink.flush()

    with Workers(1) as writer, pytest.raises(OSError, match="No space left"):
        copy_all(writer)
