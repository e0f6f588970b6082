import random
import zipfile
import zlib

import pytest

from tests.archive.crafting import Entry, checked_contents, deflated, saved, wheel_bytes
from tests.support.processes import run, tool
from tests.support.splices import applied
from wheelkit.archive import Written, open_wheel, write_wheel
from wheelkit.archive.deflate import splicing
from wheelkit.archive.deflate.blocks import EMPTY_DYNAMIC, EMPTY_FIXED, Bits, lead_in, then_stored
from wheelkit.archive.deflate.boundaries import Boundary, BoundaryFinder
from wheelkit.archive.deflate.decompress import Checkpoints
from wheelkit.core.splice import Splice

NAME = "pkg/lib.so"
# zlib's level and strategy for each kind of block.
BLOCK_TYPES = {
    "dynamic": (6, zlib.Z_DEFAULT_STRATEGY),
    "fixed": (6, zlib.Z_FIXED),
    "stored": (0, zlib.Z_DEFAULT_STRATEGY),
    "literals": (6, zlib.Z_HUFFMAN_ONLY),
    "runs": (6, zlib.Z_RLE),
}
LOW_NIBBLES = bytes(range(16)) * 16


def binary_like(generator, size):
    """Noise, text and zeros, with repeats that reach as far back as deflate allows."""
    content = bytearray(generator.randbytes(100))
    while len(content) < size:
        length = generator.randrange(1, 6000)
        start = max(0, len(content) - generator.choice([300, 9000, 32_400, 32_500]))
        noise = generator.randbytes(length)
        repeat = content[start : start + length]
        content += generator.choice(
            [noise, noise.translate(LOW_NIBBLES), bytes(length), repeat, repeat]
        )
    return bytes(content[:size])


def mixed_stream(generator, content, block_types):
    """Sections of several types, some of which start in the middle of a byte."""
    stream, start = b"", 0
    while True:
        stop = start + generator.randrange(1, 200_000)
        level, strategy = BLOCK_TYPES[generator.choice(block_types)]
        window = content[max(0, start - 32768) : start]
        deflater = zlib.compressobj(level, 8, -15, generator.randint(4, 9), strategy, window)
        middle = generator.randint(start, stop)
        stream += deflater.compress(content[start:middle])
        stream += deflater.flush(generator.choice([zlib.Z_BLOCK, zlib.Z_PARTIAL_FLUSH]))
        stream += deflater.compress(content[middle:stop])
        if stop >= len(content):
            return stream + deflater.flush()
        stream += deflater.flush(zlib.Z_SYNC_FLUSH)
        start = stop


def random_splices(generator, size):
    edges = [0, 1, 32768, size - 32768, size - 1, size]
    offsets = {generator.choice(edges) for _ in range(generator.randrange(3))}
    offsets |= {generator.randrange(size) for _ in range(generator.randrange(4))}
    ordered = sorted(offsets)
    for offset, limit in zip(ordered, [*ordered, size][1:], strict=True):
        length, new_length = (generator.choice([0, 1, 8, 300, 70_000]) for _ in range(2))
        yield Splice(offset, min(length, limit - offset), generator.randbytes(new_length))


def splice_wheel(folder, entry, splices, **options):
    with open_wheel(saved(folder, wheel_bytes(entry))) as wheel:
        original = wheel.unpack(folder, lambda name, head: name == NAME)[NAME]
        changes = {NAME: Written(original, splices)}
        return write_wheel(wheel, changes, folder / "out", wheel.filename, **options)


def compressed_size(path):
    with zipfile.ZipFile(path) as archive:
        return archive.getinfo(NAME).compress_size


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("block_type", [*BLOCK_TYPES, "mixed"])
def test_any_edit_of_any_stream_inflates_to_the_edited_content(
    tmp_path, monkeypatch, block_type, seed
):
    monkeypatch.setattr(splicing, "_WORTH_KEEPING", 50_000)
    generator = random.Random(f"{block_type} {seed}")
    content = binary_like(generator, generator.randrange(300_000, 900_000))
    block_types = list(BLOCK_TYPES) if block_type == "mixed" else [block_type]
    entry = Entry(NAME, content, stream=mixed_stream(generator, content, block_types))
    for _ in range(3):
        splices = tuple(random_splices(generator, len(content)))
        output = splice_wheel(tmp_path, entry, splices)
        assert checked_contents(output)[NAME] == applied(content, splices)
        # Info-ZIP's inflater is not derived from zlib.
        run([tool("unzip"), "-tqq", output]).succeeded()


SIZE = 4 << 20
CONTENT = binary_like(random.Random(0), SIZE)
STREAM = deflated(CONTENT)
EDITS = {
    "none": (),
    "header and tail": (Splice.overwrite(32, b"edit"), Splice.insert(SIZE, b"tail")),
    "insert at the start": (Splice.insert(0, b"edit"),),
    "delete the start": (Splice(0, 50_000, b""),),
    "delete the end": (Splice(SIZE - 50_000, 50_000, b""),),
    "last byte": (Splice.overwrite(SIZE - 1, b"x"),),
    "middle": (Splice(SIZE // 2, 10, b"longer than before"),),
}


@pytest.mark.parametrize("edit", EDITS)
def test_blocks_away_from_an_edit_are_copied(tmp_path, edit):
    # At level 0, whatever is compressed again shows in the size.
    entry = Entry(NAME, CONTENT, stream=STREAM)
    output = splice_wheel(tmp_path, entry, EDITS[edit], level=0, jobs=1)
    assert checked_contents(output)[NAME] == applied(CONTENT, EDITS[edit])
    assert compressed_size(output) < len(STREAM) + 350_000 < SIZE / 2
    again = splice_wheel(tmp_path / "again", entry, EDITS[edit], level=0, jobs=4)
    assert again.read_bytes() == output.read_bytes()


def test_stored_blocks_are_copied(tmp_path):
    entry = Entry(NAME, CONTENT, stream=zlib.compress(CONTENT, 0)[2:-4])
    output = splice_wheel(tmp_path, entry, EDITS["header and tail"])
    assert checked_contents(output)[NAME] == applied(CONTENT, EDITS["header and tail"])
    assert compressed_size(output) > SIZE - 200_000


@pytest.mark.parametrize(
    ("entry", "splices"),
    [
        (Entry(NAME, CONTENT, method=0), EDITS["middle"]),
        (Entry(NAME, b""), (Splice.insert(0, b"new"),)),
        (Entry(NAME, b"old"), (Splice(0, 3, b""),)),
        (Entry(NAME, bytes(SIZE)), EDITS["middle"]),
        # Compressed content is stored as it is, so its block headers look like the outer stream's.
        (Entry(NAME, zlib.compress(STREAM * 2, 0)), (Splice.insert(700_000, b"edit"),)),
    ],
    ids=["stored member", "from empty", "to empty", "zeros", "deflate inside deflate"],
)
def test_awkward_members(tmp_path, entry, splices):
    output = splice_wheel(tmp_path, entry, splices)
    assert checked_contents(output)[NAME] == applied(entry.content, splices)


def test_a_file_that_unpack_did_not_write_is_compressed_afresh(tmp_path):
    other = saved(tmp_path, CONTENT[::-1], "other")
    with open_wheel(saved(tmp_path, wheel_bytes(Entry(NAME, CONTENT, stream=STREAM)))) as wheel:
        wheel.unpack(tmp_path, lambda name, head: True)
        output = write_wheel(wheel, {NAME: Written(other, ())}, tmp_path / "out", wheel.filename)
    assert checked_contents(output)[NAME] == CONTENT[::-1]


def test_found_boundaries_are_the_real_ones_with_or_without_checkpoints(tmp_path):
    # With this much memory, zlib ends a block only where it is told to.
    deflater = zlib.compressobj(6, 8, -15, 9)
    content = random.Random(0).randbytes(1_000_000).translate(LOW_NIBBLES)
    stream, lengths = b"", {}
    for start in range(0, len(content), 20_000):
        stream += deflater.compress(content[start : start + 20_000]) + deflater.flush(zlib.Z_BLOCK)
        lengths[start + 20_000] = len(stream)
    path = saved(tmp_path, wheel_bytes(Entry(NAME, content, stream=stream + deflater.flush())))
    with open_wheel(path) as wheel:
        file = wheel.unpack(tmp_path, lambda name, head: True)[NAME]
        assert wheel.checkpoints(NAME, file).saved
        for checkpoints in (wheel.checkpoints(NAME, file), Checkpoints(1)):
            finder = BoundaryFinder(wheel.source, wheel.members[NAME], checkpoints)
            for found, position in [
                (finder.first_between(1, 100_000), 20_000),
                (finder.first_between(700_000, 900_000), 700_000),
                (finder.last_between(1, 899_999), 880_000),
            ]:
                assert Boundary(found.bit // 8, found.position) == (lengths[position], position)
            assert finder.first_between(20_001, 39_999) is None


@pytest.mark.parametrize("first_bit", range(8))
def test_empty_blocks_reach_every_place_in_a_byte(first_bit):
    blocks = then_stored(Bits(0, first_bit).then(EMPTY_FIXED, EMPTY_DYNAMIC), b"data", final=True)
    assert zlib.decompress(lead_in(blocks[0], first_bit) + blocks[1:], -15) == b"data"
