"""A damaged binary is reported or edited, never a crash."""

import random

import pytest

from scripts.exercise_binary import exercise
from tests.binaries.samples import TARGETS, format_of, importer
from wheelkit.errors import BadBinaryError
from wheelkit.formats import TOOLKITS

_EXTREMES = [0, 1, 0x7F, 0xFF, 0x1000, 0x7FFFFFFF, 0xFFFFFFFF, 2**63 - 1, 2**64 - 1]


@pytest.mark.parametrize("platform", TARGETS, ids=str)
def test_random_field_values_raise_only_our_errors(platform, tmp_path):
    original = importer(platform).read_bytes()
    used = [offset for offset, byte in enumerate(original) if byte]
    generator, path, edited = random.Random(1), tmp_path / "damaged", 0
    for _ in range(150):
        content = bytearray(original)
        for _ in range(generator.randint(1, 4)):
            size = generator.choice([1, 2, 4, 8])
            offset = generator.choice(used) // size * size
            value = generator.choice(_EXTREMES).to_bytes(8, "little")
            content[offset : offset + size] = value[:size]
        path.write_bytes(content)
        edited += exercise(path, format_of(platform))
    # Both outcomes must occur, or the mutations test nothing.
    assert 0 < edited < 150


@pytest.mark.parametrize("platform", TARGETS, ids=str)
def test_every_truncation_is_noticed(platform, tmp_path):
    original, path = importer(platform).read_bytes(), tmp_path / "short"
    for size in [*range(0, len(original), 61), len(original) - 1]:
        path.write_bytes(original[:size])
        with pytest.raises(BadBinaryError, match="truncated"):
            TOOLKITS[format_of(platform)].read(path)
