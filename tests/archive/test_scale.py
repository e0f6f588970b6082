import hashlib
import random
import sys
import zipfile
from base64 import urlsafe_b64encode
from pathlib import Path

import pytest

import wheelkit
from tests.archive.crafting import (
    FILENAME,
    METADATA,
    RECORD,
    WHEEL,
    Entry,
    rewritten,
    row,
    saved,
    wheel_bytes,
)
from tests.support.processes import run
from wheelkit.archive import Written, framing_problems

NAME = "pkg/lib.so"
# A process inherits its parent's ru_maxrss on Linux, so the peak is read from /proc there.
REPAIR = f"""
import sys, tracemalloc
from pathlib import Path
from wheelkit.archive import Written, open_wheel, write_wheel
from wheelkit.core.splice import Splice

tracemalloc.start()
path = Path(sys.argv[1])
with open_wheel(path) as wheel:
    file = wheel.unpack(path.parent, lambda name, head: name == {NAME!r}, jobs=2)[{NAME!r}]
    splices = (Splice.overwrite(0, b"head"), Splice.insert(file.stat().st_size, b"tail"))
    changes = {{{NAME!r}: Written(file, splices), "pkg/new": Written(b"new")}}
    write_wheel(wheel, changes, path.parent / "out", wheel.filename, jobs=2, level=0)
file.unlink()
if sys.platform == "linux":
    print(int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) << 10)
else:
    print(tracemalloc.get_traced_memory()[1])
"""


def wheel_with_a_library(folder, mebibytes, method):
    block, digest = random.Random(0).randbytes(1 << 20), hashlib.sha256()
    info = {METADATA: b"Name: pkg\n", WHEEL: b"Wheel-Version: 1.0\n"}
    with zipfile.ZipFile(folder / FILENAME, "w", method, compresslevel=0) as archive:
        with archive.open(NAME, "w", force_zip64=True) as member:
            for _ in range(mebibytes):
                member.write(block)
                digest.update(block)
        encoded = urlsafe_b64encode(digest.digest()).decode().rstrip("=")
        rows = [f"{NAME},sha256={encoded},{mebibytes << 20}\n", f"{RECORD},,\n"]
        for name, content in info.items():
            archive.writestr(name, content)
            rows.append(row(name, content))
        archive.writestr(RECORD, "".join(rows))
    return folder / FILENAME


@pytest.mark.parametrize(
    ("mebibytes", "method"),
    [
        (128, zipfile.ZIP_DEFLATED),
        (128, zipfile.ZIP_STORED),
        pytest.param(5 << 10, zipfile.ZIP_DEFLATED, marks=pytest.mark.large),
    ],
    ids=["spliced", "compressed", "5 GiB"],
)
def test_memory_does_not_grow_with_a_member(tmp_path, mebibytes, method):
    path = wheel_with_a_library(tmp_path, mebibytes, method)
    output = tmp_path / "out" / FILENAME
    try:
        root = Path(wheelkit.__file__).parent.parent
        peak = int(run([sys.executable, "-c", REPAIR, path], cwd=root).succeeded().stdout)
        assert peak < 100 << 20
        assert framing_problems(output) == []
        with zipfile.ZipFile(output) as archive:
            assert archive.testzip() is None
            assert archive.getinfo(NAME).file_size == (mebibytes << 20) + len(b"tail")
            assert archive.read("pkg/new") == b"new"
    finally:
        # pytest keeps the folders of earlier runs.
        path.unlink()
        output.unlink(missing_ok=True)


def test_more_members_than_a_plain_end_record_can_count(tmp_path):
    entries = [Entry(f"pkg/{number}", b"", method=0) for number in range(66_000)]
    output = rewritten(saved(tmp_path, wheel_bytes(*entries, zip64=True)), {"new": Written(b"")})
    with zipfile.ZipFile(output) as archive:
        assert len(archive.namelist()) == archive.read(RECORD).count(b"\n") == 66_004
