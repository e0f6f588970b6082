"""A damaged binary is reported or edited, never a crash."""

import io
import random
import struct
import sys

import pefile
import pytest
from elftools.elf.elffile import ELFFile

from scripts.exercise_binary import every_edit, exercise
from tests.formats.crafting import elf_file, pe_file
from tests.formats.samples import TARGETS, format_of, importer
from tests.support.targets import LINUX, WINDOWS
from wheelkit.core.errors import BadBinaryError, RefusedError, VerificationError
from wheelkit.formats import elf, pe, toolkit, verify_splices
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


def _with(content: bytes, offset: int, layout: str, *values) -> bytes:
    changed = bytearray(content)
    struct.pack_into(layout, changed, offset, *values)
    return bytes(changed)


def _elf_contradictions(content: bytes):
    file = ELFFile(io.BytesIO(content))
    headers = {
        file["e_phoff"] + 56 * number: segment
        for number, segment in enumerate(file.iter_segments())
    }
    load_offsets = [offset for offset, segment in headers.items() if segment["p_type"] == "PT_LOAD"]
    second = load_offsets[1]
    load = headers[second]
    dynamic = next(
        offset for offset, segment in headers.items() if segment["p_type"] == "PT_DYNAMIC"
    )
    yield _with(content, second + 48, "<Q", 1 << 20), "offset and address do not agree"
    yield _with(content, second + 40, "<Q", load["p_memsz"] + (1 << 20)), "segments overlap"
    yield _with(content, dynamic + 32, "<Q", 0x1000), "dynamic"


def _pe_contradictions(content: bytes):
    file = pefile.PE(data=content)
    entry = file.DIRECTORY_ENTRY_IMPORT[0]
    yield _with(content, file.sections[0].get_file_offset() + 8, "<I", 0x1800), "sections"
    yield _with(content, file.get_offset_from_rva(entry.struct.Name), "B", 0), "has no name"
    yield _with(content, entry.imports[0].name_offset, "B", 0x7F), "cannot be verified"


@pytest.mark.parametrize(
    ("platform", "contradictions"), [(LINUX, _elf_contradictions), (WINDOWS, _pe_contradictions)]
)
def test_what_would_fail_verification_is_rejected_as_input(platform, contradictions, tmp_path):
    path, tools = tmp_path / "damaged", toolkit(format_of(platform))
    for content, cause in contradictions(importer(platform).read_bytes()):
        path.write_bytes(content)
        with pytest.raises((BadBinaryError, RefusedError), match=cause):
            tools.edit(path, every_edit(tools.read(path)))


@pytest.mark.parametrize("platform", [LINUX, WINDOWS], ids=str)
def test_the_fuzzers_take_a_wrong_edit_for_a_finding(platform, monkeypatch):
    monkeypatch.setattr(toolkit(format_of(platform)), "edit", lambda path, edits: ())
    with pytest.raises(VerificationError):
        exercise(importer(platform), format_of(platform))


def test_load_flags_that_only_one_reader_finds_are_damage(tmp_path):
    content = bytearray(importer(WINDOWS).read_bytes())
    file = pefile.PE(data=bytes(content))
    last = max(file.sections, key=lambda section: section.PointerToRawData)
    entry = file.OPTIONAL_HEADER.DATA_DIRECTORY[10].get_file_offset()
    # A load configuration that the end of the file cuts off just after the flags.
    struct.pack_into("<II", content, entry, last.VirtualAddress + last.SizeOfRawData - 80, 256)
    struct.pack_into("<I74xH", content, last.PointerToRawData + last.SizeOfRawData - 80, 200, 0x800)
    (path := tmp_path / "damaged").write_bytes(content)
    before = pe.read(path)
    edits = every_edit(before)
    with pytest.raises(BadBinaryError, match="readers disagree"):
        verify_splices(path, before, edits, pe.edit(path, edits))
