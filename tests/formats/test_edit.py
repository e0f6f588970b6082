import io
import random
import struct
from dataclasses import replace

import pefile
import pytest
from elftools.elf.elffile import ELFFile

from scripts.exercise_binary import every_edit
from tests.formats.samples import TARGETS, format_of, importer
from tests.support.splices import applied
from tests.support.targets import LINUX, WINDOWS
from wheelkit.core.errors import RefusedError, VerificationError
from wheelkit.core.splice import Splice, SplicedFile, in_order
from wheelkit.formats import elf, pe, toolkit
from wheelkit.formats.elf.records import ElfEdits
from wheelkit.formats.pe import checksum
from wheelkit.formats.pe.records import PeEdits

RENAME = PeEdits({"provider.dll": "other.dll"})


def edited(tools, path, edits):
    return applied(path.read_bytes(), tools.edit(path, edits))


@pytest.mark.parametrize("platform", TARGETS, ids=str)
def test_verification_notices_an_edit_that_was_left_out(platform):
    tools, path = toolkit(format_of(platform)), importer(platform)
    binary = tools.read(path)
    planned = every_edit(binary)
    tools.verify_edits(path, binary, planned, io.BytesIO(edited(tools, path, planned)))
    left_out = [{"rename_needed": {}}]
    if not platform.is_windows:
        left_out += [
            {"add_needed": ()},
            {"rename_symbols": {}},
            {"soname": None},
            {"run_path": None},
        ]
    for change in left_out:
        content = edited(tools, path, replace(planned, **change))
        with pytest.raises(VerificationError):
            tools.verify_edits(path, binary, planned, io.BytesIO(content))


def test_a_new_run_path_keeps_the_inherited_ones(tmp_path):
    result = tmp_path / "edited"
    result.write_bytes(edited(elf, importer(LINUX), ElfEdits(run_path=("$ORIGIN",))))
    binary = elf.read(result)
    assert (binary.run_path, binary.run_path_inherited) == (("$ORIGIN",), True)


def test_a_library_with_versioned_imports_cannot_be_unlinked():
    with pytest.raises(RefusedError, match="versioned symbols"):
        elf.edit(importer(LINUX), ElfEdits(remove_needed=("libprovider.so.1",)))


@pytest.mark.parametrize("reread_limit", [0, 1 << 30], ids=["adjusted", "recomputed"])
def test_pe_checksum_stays_right(reread_limit, monkeypatch, tmp_path):
    monkeypatch.setattr(checksum, "_LARGEST_TO_REREAD", reread_limit)
    file = pefile.PE(data=importer(WINDOWS).read_bytes() + b"odd overlay")
    file.OPTIONAL_HEADER.CheckSum = file.generate_checksum()
    file.write(tmp_path / "stock.dll")
    result = pefile.PE(data=edited(pe, tmp_path / "stock.dll", RENAME))
    assert result.OPTIONAL_HEADER.CheckSum not in (0, file.OPTIONAL_HEADER.CheckSum)
    assert result.verify_checksum()


def test_full_pe_headers_grow(tmp_path):
    content = bytearray(importer(WINDOWS).read_bytes())
    file = pefile.PE(data=bytes(content))
    start, end = file.DOS_HEADER.e_lfanew, file.sections[-1].get_file_offset() + 40
    size = file.OPTIONAL_HEADER.SizeOfHeaders
    # A longer DOS stub pushes the section table against the first section.
    moved = (size - (end - start)) // 8 * 8
    content[moved:size] = content[start:end].ljust(size - moved, b"\0")
    struct.pack_into("<I", content, 0x3C, moved)
    (tmp_path / "full.dll").write_bytes(content)

    result = pefile.PE(data=edited(pe, tmp_path / "full.dll", RENAME))
    assert result.OPTIONAL_HEADER.SizeOfHeaders > size
    assert b"other.dll" in [entry.dll for entry in result.DIRECTORY_ENTRY_IMPORT]
    assert result.sections[0].get_data() == file.sections[0].get_data()


def test_a_dll_that_must_be_signed_is_refused():
    with pytest.raises(RefusedError, match="valid signature"):
        pe.edit(importer(WINDOWS, ldflags=["-integritycheck"]), RENAME)


def test_reading_a_spliced_file_equals_writing_it(tmp_path):
    generator, path = random.Random(2), tmp_path / "original"
    path.write_bytes(generator.randbytes(300))
    for _ in range(200):
        cuts = sorted(generator.choices(range(301), k=6))
        pairs = zip(cuts[::2], cuts[1::2], strict=True)
        splices = [Splice(a, b - a, generator.randbytes(generator.randrange(9))) for a, b in pairs]
        splices = in_order(splices, 300)
        expected, start = applied(path.read_bytes(), splices), generator.randrange(320)
        with path.open("rb") as original:
            stream = io.BufferedReader(SplicedFile(original, splices), 16)
            stream.seek(start)
            assert stream.read() == expected[start:]


def test_a_new_segment_takes_the_smallest_alignment_in_use(tmp_path):
    content = bytearray(importer(LINUX, ldflags=["-Wl,-z,max-page-size=2097152"]).read_bytes())
    file = ELFFile(io.BytesIO(content))
    last = max(
        number
        for number, segment in enumerate(file.iter_segments())
        if segment["p_type"] == "PT_LOAD"
    )
    struct.pack_into("<Q", content, file["e_phoff"] + 56 * last + 48, 4096)  # as patchelf adds one
    (tmp_path / "mixed").write_bytes(content)
    result = ELFFile(io.BytesIO(edited(elf, tmp_path / "mixed", ElfEdits(run_path=("$ORIGIN",)))))
    assert [segment["p_align"] for segment in result.iter_segments("PT_LOAD")][-3:] == [
        2097152,
        4096,
        4096,
    ]


def test_editing_again_leaves_no_empty_segment_for_strip_to_misalign(tmp_path):
    path, counts = tmp_path / "edited", []
    path.write_bytes(importer(LINUX).read_bytes())
    for number in range(3):
        # The first edit moves the notes too; later ones add a segment for the strings alone.
        path.write_bytes(edited(elf, path, ElfEdits(run_path=(f"$ORIGIN/{number}",))))
        counts.append(len(list(ELFFile(io.BytesIO(path.read_bytes())).iter_segments("PT_LOAD"))))
    assert counts[1] == counts[2]
    assert elf.read(path).run_path == ("$ORIGIN/2",)
