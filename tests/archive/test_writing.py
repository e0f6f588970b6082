import hashlib
import io
import os
import random
import struct
import zipfile
from base64 import urlsafe_b64encode

import pytest

from tests.archive.crafting import (
    DATE,
    FULL,
    INFO,
    METADATA,
    RECORD,
    TEXT,
    WHEEL,
    Entry,
    checked_contents,
    deflated,
    extra,
    rewritten,
    row,
    saved,
    wheel_bytes,
)
from tests.support.wheels import pip_install, read_members
from wheelkit.archive import Removed, Written, dropped_signatures, open_wheel, write_wheel
from wheelkit.archive.deflate.codec import zlib
from wheelkit.archive.zip import writer as zipwriter
from wheelkit.core.errors import BadWheelError, UsageError

A = "pkg/a.py"
GOOD = wheel_bytes(Entry(A))
SIGNATURES = (f"{RECORD}.jws", f"{RECORD}.p7s")
NEW = {"pkg/new": Written(b"new")}


@pytest.fixture(autouse=True)
def no_source_date(monkeypatch):
    monkeypatch.delenv("SOURCE_DATE_EPOCH", raising=False)


def infos(path):
    with zipfile.ZipFile(path) as archive:
        return {info.filename: info for info in archive.infolist()}


class Pipe(io.BytesIO):
    def seek(self, *arguments):
        raise OSError("not seekable")


def by_zipfile(method, output_type=io.BytesIO):
    with zipfile.ZipFile(io.BytesIO(GOOD)) as old:
        output = output_type()
        with zipfile.ZipFile(output, "w", method) as new:
            for name in old.namelist():
                new.writestr(name, old.read(name))
    return output.getvalue()


def hashed_with(algorithm, content=TEXT):
    digest = urlsafe_b64encode(hashlib.new(algorithm, content).digest()).decode()
    return wheel_bytes(Entry(A), rows=f"{A},{algorithm}={digest},{len(TEXT)}\n")


ZIP64_SIZES = extra(1, struct.pack("<QQ", len(TEXT), len(deflated(TEXT))))
ODDITIES = {
    "data descriptors": by_zipfile(zipfile.ZIP_DEFLATED, Pipe),
    "stored": by_zipfile(zipfile.ZIP_STORED),
    "bzip2": by_zipfile(zipfile.ZIP_BZIP2),
    "LZMA": by_zipfile(zipfile.ZIP_LZMA),
    "ZIP64": wheel_bytes(
        Entry(A, both={"size": FULL, "packed": FULL, "extra": ZIP64_SIZES}), zip64=True
    ),
    "bytes before, between and after": b"junk" + wheel_bytes(Entry(A, after=b"junk")) + b"junk",
    "comments": wheel_bytes(Entry(A, central={"comment": b"hi"}))[:-2] + b"\2\0hi",
    "directory entries": wheel_bytes(Entry("./", b"", 0), Entry("pkg/", b"", 0), Entry(A)),
    "directory rows": wheel_bytes(Entry(A), rows=row(A) + "pkg/,,\n" + row("pkg", b"")),
    "row for an absent file, unhashed": wheel_bytes(Entry(A), rows=row(A) + "pkg/a.pyc,,\n"),
    "backslashes in RECORD": wheel_bytes(Entry(A), rows=row("pkg\\a.py")),
    "backslashes in the ZIP": wheel_bytes(Entry("pkg\\a.py")),
    "CRLF and blank rows": wheel_bytes(Entry(A), rows=row(A).replace("\n", "\r\r\n")),
    "padded SHA-512": hashed_with("sha512"),
    "MD5": hashed_with("md5"),
    "empty and deflated with no stream": wheel_bytes(Entry(A), Entry("empty", b"", stream=b"")),
}


@pytest.mark.parametrize("changes", [{}, NEW], ids=["copied", "changed"])
@pytest.mark.parametrize("oddity", ODDITIES)
def test_oddities_come_out_plain_and_then_stay_the_same(tmp_path, oddity, changes):
    output = rewritten(saved(tmp_path, ODDITIES[oddity]), changes)
    assert checked_contents(output)[A] == TEXT
    assert rewritten(output, level=1).read_bytes() == output.read_bytes()


def test_another_hash_algorithm_is_verified(tmp_path):
    with pytest.raises(BadWheelError, match="does not match its hash"):
        rewritten(saved(tmp_path, hashed_with("sha512", b"other")))


@pytest.mark.parametrize(
    "fields", [{}, {"flags": 0}, {"flags": 0, "name": 'pkg/é, "x"'.encode("cp437")}]
)
def test_awkward_names_survive(tmp_path, fields):
    path = saved(tmp_path, wheel_bytes(Entry('pkg/é, "x"', both=fields)))
    assert checked_contents(rewritten(path, NEW))['pkg/é, "x"'] == TEXT


def test_changes_order_and_modes(tmp_path):
    entries = [Entry(f"{INFO}/LICENSE"), Entry("pkg/gone"), Entry("pkg/kept", mode=0o104750)]
    entries += [Entry("pkg/replaced", mode=0o100755), Entry("pkg/demoted", mode=0o100755)]
    library = saved(tmp_path, b"library", "library")
    library.chmod(0o700)
    changes = {
        f"{INFO}/manifest": Written(b"{}"),
        "pkg/z": Written(library),
        "pkg/b": Written(b"", executable=True),
        "pkg/gone": Removed(),
        "pkg/replaced": Written(b"replaced"),
        "pkg/demoted": Written(b"demoted", executable=False),
    }
    totals = []
    with open_wheel(saved(tmp_path, wheel_bytes(*entries), "pkg-1.0-2-py3-none-any.whl")) as wheel:
        filename = wheel.filename.with_platforms(["win32"])
        output = write_wheel(wheel, changes, tmp_path / "a/b", filename, progress=totals.append)
        assert totals[-1] == sum(member.compressed_size for member in wheel.members.values())
    assert output == tmp_path / "a/b/pkg-1.0-2-py3-none-win32.whl"
    assert [(name, info.external_attr >> 16) for name, info in infos(output).items()] == [
        ("pkg/kept", 0o100750),
        ("pkg/replaced", 0o100755),
        ("pkg/demoted", 0o100644),
        ("pkg/b", 0o100755),
        ("pkg/z", 0o100644),
        *((name, 0o100644) for name in (f"{INFO}/LICENSE", METADATA, WHEEL, f"{INFO}/manifest")),
        (RECORD, 0o100644),
    ]
    assert checked_contents(output)["pkg/replaced"] == b"replaced"
    assert (pip_install(output, tmp_path / "site") / "pkg/z").read_bytes() == b"library"


def test_untouched_members_keep_their_compressed_bytes(tmp_path):
    wasteful = b"\1" + struct.pack("<HH", len(TEXT), len(TEXT) ^ 0xFFFF) + TEXT
    output = rewritten(saved(tmp_path, wheel_bytes(Entry(A, stream=wasteful))), NEW)
    assert wasteful in output.read_bytes()


@pytest.mark.parametrize("size", [1 << 20, 2 << 20, (3 << 20) + 5])
def test_bytes_do_not_depend_on_jobs_umask_or_the_order_of_changes(tmp_path, size):
    content = (random.Random(0).randbytes(20_000) * 200)[:size]
    changes = {"pkg/big": Written(content), **{f"pkg/{n}": Written(TEXT * n) for n in range(30)}}
    path = saved(tmp_path, GOOD)
    first = rewritten(path, changes, jobs=1).read_bytes()
    umask = os.umask(0o077)
    try:
        second = rewritten(path, dict(reversed(changes.items())), jobs=5)
    finally:
        os.umask(umask)
    assert second.read_bytes() == first
    assert checked_contents(second)["pkg/big"] == content
    # Only the first chunk has to spell out the repeated part.
    assert infos(second)["pkg/big"].compress_size < len(zlib.compress(content)) + 10_000


@pytest.mark.parametrize(
    ("epoch", "expected"),
    [
        ("", DATE),
        ("1700000001", (2023, 11, 14, 22, 13, 20)),
        ("0", (1980, 1, 1, 0, 0, 0)),
        ("99999999999", (2107, 12, 31, 23, 59, 58)),
    ],
)
def test_source_date_epoch_dates_what_changed(tmp_path, monkeypatch, epoch, expected):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", epoch)
    output = rewritten(saved(tmp_path, GOOD), {**NEW, A: Written(b"")})
    assert {name: info.date_time for name, info in infos(output).items()} == {
        **dict.fromkeys([A, "pkg/new", RECORD], expected),
        **dict.fromkeys([METADATA, WHEEL], DATE),
    }


def test_bad_settings_are_usage_errors(tmp_path, monkeypatch):
    with pytest.raises(UsageError, match="level 10"):
        rewritten(saved(tmp_path, GOOD), level=10)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "today")
    with pytest.raises(UsageError, match="SOURCE_DATE_EPOCH is 'today'"):
        rewritten(saved(tmp_path, GOOD), NEW)


@pytest.mark.parametrize(
    ("rows", "changes", "dropped"),
    [(row(A), {}, ()), (row(A), NEW, SIGNATURES), (row(A) + "pkg/,,\n", {}, SIGNATURES)],
)
def test_signatures_stay_only_with_the_record_they_sign(tmp_path, rows, changes, dropped):
    path = saved(tmp_path, wheel_bytes(Entry(A), *map(Entry, SIGNATURES), rows=rows))
    with open_wheel(path) as wheel:
        assert dropped_signatures(wheel, changes) == dropped
    before, after = read_members(path), checked_contents(rewritten(path, changes))
    assert before.keys() - after.keys() == set(dropped)
    assert (before[RECORD] == after[RECORD]) == (not dropped)


def test_zip64_records_are_valid(tmp_path, monkeypatch):
    monkeypatch.setattr(zipwriter, "ZIP64_FROM", 100)
    output = rewritten(saved(tmp_path, GOOD), {"pkg/new": Written(TEXT)})
    assert b"PK\6\6" in output.read_bytes()
    assert {len(info.extra) for info in infos(output).values()} == {12, 20, 28}
    assert checked_contents(output)["pkg/new"] == TEXT
    assert rewritten(output).read_bytes() == output.read_bytes()


def test_impossible_changes_are_usage_errors(tmp_path):
    path = saved(tmp_path, GOOD)
    for name, change, cause in [
        ("../a", Written(b""), "climbs out"),
        ("pkg", Written(b""), "both a file and a folder"),
        (RECORD, Written(b""), "written by wheelkit alone"),
        (WHEEL, Removed(), "is missing"),
        ("absent", Removed(), "not in the wheel"),
        (A, Written(tmp_path / "absent"), "Cannot put"),
    ]:
        with pytest.raises(UsageError, match=cause):
            rewritten(path, {name: change})
    assert list((tmp_path / "out").iterdir()) == []


def test_an_unpacked_file_that_was_altered_is_refused(tmp_path):
    with open_wheel(saved(tmp_path, GOOD)) as wheel:
        file = wheel.unpack(tmp_path, lambda name, head: name == A)[A]
        file.write_bytes(b"shorter")
        with pytest.raises(UsageError, match="is no longer the unpacked"):
            write_wheel(wheel, {A: Written(file)}, tmp_path / "out", wheel.filename)


def test_a_file_that_changes_between_hashing_and_compressing_is_refused(tmp_path):
    library = saved(tmp_path, b"before", "library")
    os.utime(library, (0, 0))

    def overwrite():
        with library.open("r+b") as file:
            file.write(b"after!")

    with pytest.raises(UsageError, match="it changed while it was being read"):
        rewritten(saved(tmp_path, GOOD), {"pkg/new": Written(library)}, meanwhile=overwrite)
    assert list((tmp_path / "out").iterdir()) == []
