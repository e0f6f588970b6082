"""The Mach-O reader and editor, against cctools, LLVM and sigtool."""

import random
import struct

import pytest

from scripts.exercise_binary import every_edit, exercise
from tests.formats.macho.samples import samples
from tests.support import macos
from tests.support.processes import run
from tests.support.splices import applied
from tests.support.targets import LINUX
from wheelkit.core.errors import RefusedError, VerificationError
from wheelkit.core.splice import Splice
from wheelkit.formats import macho, verify_splices
from wheelkit.formats.macho.records import MachOEdits

pytestmark = pytest.mark.on_host(LINUX)
KINDS = ["fat", "signed", "unsigned", "intel", "chained", "program"]
SIGN = MachOEdits(arches=frozenset(["aarch64", "x86_64"]))


def written(folder, content, name="file"):
    (folder / name).write_bytes(content)
    return folder / name


def edited(file, edits, folder):
    splices = macho.edit(file, edits)
    verify_splices(file, macho.read(file), edits, splices)
    return written(folder, applied(file.read_bytes(), splices), "edited")


def apple(name, *arguments):
    return run([macos.apple_tools() / name, *arguments], env=macos.with_apple_tools()).succeeded()


@pytest.mark.parametrize("kind", KINDS)
def test_an_edit_reads_as_install_name_tools_does(kind, tmp_path):
    file = samples()[kind]
    edits = every_edit(macho.read(file))
    theirs = written(tmp_path, file.read_bytes())
    changes = []
    for old_name, new_name in edits.rename_needed.items():
        changes += ["-change", old_name, new_name]
    changes += ["-id", "/renamed", "-delete_rpath", "/build", "-add_rpath", "@loader_path"]
    apple("install_name_tool", *changes, theirs)

    ours = edited(file, edits, tmp_path)

    macos.assert_accepted(ours, tmp_path)
    assert macos.paths(ours, r"\w*DYLIB|RPATH") == macos.paths(theirs, r"\w*DYLIB|RPATH")
    assert macho.read_exports(ours) == macho.read_exports(file) != {}


def test_the_directory_has_sigtools_fields_and_keeps_the_entitlements(tmp_path):
    plist = written(tmp_path, b'<plist version="1.0"><dict/></plist>', "plist")
    file = written(tmp_path, samples()["program"].read_bytes())
    apple("codesign", "-f", "-s", "-", "-i", "name", "--entitlements", plist, file)

    ours = edited(file, SIGN, tmp_path)

    macos.assert_accepted(ours, tmp_path)
    _, new = macos.signature_blobs(ours.read_bytes())
    _, old = macos.signature_blobs(file.read_bytes())
    assert (new[2], new[5]) == (old[2], old[5])
    # Only the first page differs, which holds the signature's size.
    start = int.from_bytes(old[0][16:20], "big")
    assert (new[0][:72], new[0][80:start]) == (old[0][:72], old[0][80:start])
    assert new[0][start + 32 :] == old[0][start + 32 :]


def test_linkedit_grows_with_a_signature_and_later_slices_move(tmp_path):
    source = "EXPORT const char large[4 << 20] = {1};"
    thin = macos.linked(source, flags=["-dylib", "-adhoc_codesign"], arches=macos.INTEL)
    content = bytearray(thin.read_bytes())
    # As if it had been signed with large pages, for which a few hashes do.
    start, _ = macos.signature_blobs(content)
    pointer, segment = (
        content.index(struct.pack("<3I", 0x1D, 16, start)),
        content.index(b"__LINKEDIT"),
    )
    struct.pack_into("<I", content, pointer + 12, 16)
    (offset,) = struct.unpack_from("<Q", content, segment + 32)
    struct.pack_into("<3Q", content, segment + 24, 0x1000, offset, start + 16 - offset)
    arm = macos.linked(source, flags=["-dylib", "-no_adhoc_codesign"])
    fat = macos.joined(tmp_path, written(tmp_path, content[: start + 16]), arm)

    result = edited(fat, SIGN, tmp_path)

    macos.assert_accepted(result, tmp_path)
    for part in macos.slices(result.read_bytes()):
        memory_size, _, size = struct.unpack_from("<3Q", part, part.index(b"__LINKEDIT") + 24)
        assert memory_size >= size > 0x8000
        assert result.read_bytes().index(part) % 0x4000 == 0


def test_a_longer_link_command_keeps_its_flags(tmp_path):
    name = b"/opt/x/libb.dylib"
    content = bytearray(samples()["intel"].read_bytes())
    start = content.index(name) - 24
    struct.pack_into("<2I", content, start + 8, 28, 0x1A741800)
    content[start + 24 : start + 48] = struct.pack("<I20s", 1, name)
    edits = MachOEdits({name.decode(): "@loader_path/longer/libb.dylib"}, arches=SIGN.arches)

    result = edited(written(tmp_path, content), edits, tmp_path)

    assert macos.own_links(result) == ["@loader_path/longer/libb.dylib"]
    assert macho.read(result).needed[0].indirect == "weak"


def test_the_editor_refuses_rather_than_overrun_or_drop_data(tmp_path):
    with pytest.raises(RefusedError, match=r"bytes of padding.*headerpad_max_install_names"):
        macho.edit(macos.dylib("b", padding=32), MachOEdits(soname="x" * 99, arches=SIGN.arches))
    with pytest.raises(RefusedError, match="data follows"):
        macho.edit(written(tmp_path, samples()["signed"].read_bytes() + b"payload"), SIGN)


@pytest.mark.parametrize("harm", ["path", "code", "hash"])
def test_verification_notices_a_wrong_byte(harm):
    file = samples()["signed" if harm == "hash" else "intel"]
    binary = macho.read(file)
    edits = every_edit(binary)
    first, *rest = macho.edit(file, edits)
    if harm == "path":
        first = first._replace(data=first.data.replace(b"/renamed", b"/remaned"))
    elif harm == "code":
        rest = [Splice.overwrite(0x3000, b"\xff")]
    else:
        rest = [rest[0]._replace(data=rest[0].data[:-64] + bytes(32) + rest[0].data[-32:])]

    with pytest.raises(VerificationError):
        verify_splices(file, binary, edits, [first, *rest])


@pytest.mark.parametrize("machine", [(0x80000000, 0), (99, 0x80000003)])
def test_an_unknown_machine_with_a_high_bit_is_verified_as_edited(machine, tmp_path):
    content = bytearray(samples()["signed"].read_bytes())
    struct.pack_into("<2I", content, 4, *machine)

    assert exercise(written(tmp_path, content), "macho")


def test_archives_and_object_files_are_no_binaries(tmp_path):
    (source,) = samples()["intel"].parent.glob("*.o")
    apple("libtool", "-static", "-o", tmp_path / "lib.a", source)
    apple("lipo", "-create", tmp_path / "lib.a", "-o", tmp_path / "fat.a")

    assert (macho.read(source), macho.read(tmp_path / "fat.a")) == (None, None)


@pytest.mark.parametrize("kind", KINDS)
def test_damage_gives_only_wheelkits_own_errors(kind, tmp_path):
    content, chance = samples()[kind].read_bytes(), random.Random(kind)
    used = [offset for offset in range(0, len(content), 4) if any(content[offset : offset + 4])]
    outcomes = set()
    for _ in range(80):
        damaged, offset = bytearray(content), chance.choice(used)
        damaged[min(offset + chance.randrange(4), len(content) - 1)] = chance.randrange(256)
        damaged = damaged[:offset] if chance.random() < 0.1 else damaged
        outcomes.add(exercise(written(tmp_path, damaged), "macho"))
    assert outcomes == {True, False}
