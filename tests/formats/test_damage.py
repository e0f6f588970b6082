"""A damaged binary is reported or edited, never a crash."""

import random
import sys

import pytest

from scripts.exercise_binary import exercise
from tests.formats.crafting import elf_file, pe_file
from tests.formats.samples import TARGETS, format_of, importer
from wheelkit.core.errors import BadBinaryError
from wheelkit.formats import elf, pe, toolkit
from wheelkit.formats.elf.facts import read_sections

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
            toolkit(format_of(platform)).read(path)


def test_exports_and_sections_cannot_multiply_one_long_name(tmp_path):
    path, name = tmp_path / "binary", b"n" * 65_000
    for read, content in [
        (pe.read_exports, pe_file(name=name, exports=1_000)),
        (read_sections, elf_file(name=name, sections=1_000)),
    ]:
        path.write_bytes(content)
        with pytest.raises(BadBinaryError, match="names in its tables add up"):
            read(path)


def test_the_number_of_imports_is_limited(tmp_path, monkeypatch):
    path = tmp_path / "binary"
    for tools, module, content in [
        (elf, "wheelkit.formats.elf.read", elf_file(symbols=11)),
        (pe, "wheelkit.formats.pe.image", pe_file(imports=11)),
    ]:
        monkeypatch.setattr(sys.modules[module], "MOST_IMPORTS", 10)
        path.write_bytes(content)
        with pytest.raises(BadBinaryError, match="more imported symbols than the limit of 10"):
            tools.read(path)
