import random
import zlib

import deflate

from tests.support.published import published_site
from tests.support.targets import LINUX
from wheelkit.archive.deflate.compress import deflate_pieces
from wheelkit.archive.deflate.joining import left_open


def _content(generator, size):
    """Text-like, random and constant stretches, which give dynamic, stored and fixed blocks."""
    words = [generator.randbytes(generator.randint(2, 9)) for _ in range(300)]
    content = bytearray()
    while len(content) < size:
        length = generator.choice([40, 5_000, 90_000])
        text = b"".join(generator.choices(words, k=length // 5))
        content += generator.choice([text, text, generator.randbytes(length), bytes(length)])
    return bytes(content[:size])


def test_an_opened_stream_can_be_continued():
    generator, opened = random.Random(3), 0
    for _ in range(120):
        content = _content(generator, generator.randrange(1, 200_000))
        piece = left_open(bytes(deflate.deflate_compress(content, generator.randint(1, 9))))
        if piece is not None:
            opened += 1
            inflater = zlib.decompressobj(-15)
            assert inflater.decompress(piece + deflate.deflate_compress(b"end")) == content + b"end"
            assert inflater.eof
    assert opened > 60


def test_chunks_of_both_compressors_join():
    content = _content(random.Random(4), (6 << 20) + 1000)
    stream = b"".join(piece() for piece in deflate_pieces([content], 6))
    assert zlib.decompress(stream, -15) == content


def test_small_libraries_come_out_no_larger_than_with_zlib():
    files = published_site("numpy", LINUX).rglob("*.so")
    contents = [file.read_bytes() for file in files if file.stat().st_size < 1 << 19]
    ours = sum(len(piece()) for content in contents for piece in deflate_pieces([content], 6))
    assert 0 < ours <= sum(len(zlib.compress(content, 6)) for content in contents)
