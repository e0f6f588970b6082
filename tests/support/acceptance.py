"""Second opinions on a wheel that wheelkit wrote, from tools that share no code with it."""

import csv
import json
import zipfile
from pathlib import Path

from tests.support import macos
from tests.support.processes import run, tool
from tests.support.wheels import record_hash

_ELF_DUMP = ["--file-header", "--program-headers", "--section-headers", "--dynamic"]
_ELF_DUMP += ["--dyn-syms", "--version-info"]
_PE_DUMP = ["--file-headers", "--sections", "--coff-imports", "--coff-exports"]
_PE_DUMP += ["--coff-basereloc", "--coff-load-config", "--coff-debug-directory"]


def llvm_tool(name: str) -> str:
    return tool(name, *(f"{name}-{version}" for version in range(22, 13, -1)))


def assert_record_is_right(wheel: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
        (record,) = (n for n in names if n.endswith(".dist-info/RECORD") and n.count("/") == 1)
        rows = list(csv.reader(archive.read(record).decode().splitlines()))
        assert sorted(row[0] for row in rows) == sorted(names)
        for name, digest, size in rows:
            if name != record:
                data = archive.read(name)
                assert (digest, int(size)) == (record_hash(data), len(data)), name


def assert_records_describe_the_files(*wheels: Path) -> None:
    """Each path in the manifest and in the SBOM is in the wheel, or in one of its companions."""
    installed, recorded = set(), set()
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            for name in archive.namelist():
                installed.add(_without_data_folder(name))
                if name.endswith(".dist-info/wheelkit.json"):
                    manifest = json.loads(archive.read(name))
                    recorded.update(manifest["bundled"], manifest["edited"], manifest["added"])
                elif name.endswith(".dist-info/sboms/wheelkit.cdx.json"):
                    for component in json.loads(archive.read(name))["components"]:
                        places = component["evidence"]["occurrences"]
                        recorded.update(place["location"] for place in places)
    assert set(map(_without_data_folder, recorded)) - installed == set()


def _without_data_folder(member: str) -> str:
    """A companion's .data folder has another name than the main wheel's."""
    return member.rpartition(".data/")[2]


def changed_members(before: Path, after: Path) -> list[str]:
    """The members of `after` that are new or different."""
    with zipfile.ZipFile(before) as old, zipfile.ZipFile(after) as new:
        known = {(entry.filename, entry.CRC, entry.file_size) for entry in old.infolist()}
        return [e.filename for e in new.infolist() if (e.filename, e.CRC, e.file_size) not in known]


def assert_no_text_names(folder: Path, wheel: Path, members: list[str]) -> None:
    """No member has the folder's path, other than binaries, where an edit leaves old strings."""
    with zipfile.ZipFile(wheel) as archive:
        for name in members:
            with archive.open(name) as member:
                is_binary = member.read(4).startswith((b"\x7fELF", b"MZ", *macos.MAGICS))
            assert is_binary or str(folder).encode() not in archive.read(name), name


def assert_binaries_are_well_formed(wheel: Path, members: list[str], scratch: Path) -> None:
    """llvm-readobj, readelf or Apple's tools must read each binary without a warning."""
    elf, pe = [], []
    with zipfile.ZipFile(wheel) as archive:
        for name in members:
            with archive.open(name) as member:
                magic = member.read(4)
            if magic == b"\x7fELF":
                elf.append(archive.extract(name, scratch))
            elif magic.startswith(b"MZ"):
                pe.append(archive.extract(name, scratch))
            elif magic in macos.MAGICS:
                macos.assert_accepted(Path(archive.extract(name, scratch)), scratch)
    commands = []
    if elf:
        commands += [[tool("readelf"), "--wide", *_ELF_DUMP, *elf]]
        # readelf warns about the notes of many stock libraries.
        commands += [[llvm_tool("llvm-readobj"), *_ELF_DUMP, "--notes", *elf]]
    if pe:
        commands += [[llvm_tool("llvm-readobj"), *_PE_DUMP, *pe]]
    for command in commands:
        outcome = run(command).succeeded()
        assert outcome.stderr == "", outcome
        assert "<corrupt" not in outcome.stdout, outcome
