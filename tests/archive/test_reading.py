import random

import pytest

from tests.archive.crafting import INFO, METADATA, TEXT, Entry, deflated, saved, wheel_bytes
from wheelkit.archive import InstalledPath, open_wheel
from wheelkit.core.errors import BadWheelError, UsageError

LIBRARY = b"\x7fELF" + random.Random(0).randbytes(700_000)


def is_elf(name, head):
    return head.startswith(b"\x7fELF")


def test_members_and_metadata(tmp_path):
    metadata = "Name: pkg\r\nRequires-Dist: a\r\nRequires-Dist: b>1\r\n\r\nRequires-Dist: no"
    content = wheel_bytes(
        Entry("pkg/", b"", method=0, mode=0o040755),
        Entry("pkg/z.py", mode=0o100755),
        Entry("pkg/a.py", method=0, mode=0),
        Entry(METADATA, metadata.encode()),
    )
    with open_wheel(saved(tmp_path, content)) as wheel:
        assert [member[:4] for member in wheel.members.values()][:2] == [
            ("pkg/z.py", len(TEXT), len(deflated(TEXT)), 0o755),
            ("pkg/a.py", len(TEXT), len(TEXT), 0o644),
        ]
        assert (wheel.dist_info, wheel.metadata) == (INFO, metadata)
        assert wheel.requirements == ("a", "b>1")
        assert wheel.read("pkg/z.py") == TEXT
        with pytest.raises(BadWheelError, match="'absent' is missing"):
            wheel.read("absent")


@pytest.mark.parametrize(
    ("name", "scheme", "path"),
    [
        ("pkg/x.data/a", "site", "pkg/x.data/a"),
        ("notes.data", "site", "notes.data"),
        ("pkg-1.0.data/platlib/pkg/a", "site", "pkg/a"),
        ("pkg-1.0.data/purelib/a", "site", "a"),
        ("Pkg-1.0.data/scripts/a", "scripts", "a"),
        ("pkg-1.0.data/data/lib/a", "data", "lib/a"),
        ("pkg-1.0.data/headers/a", "headers", "a"),
    ],
)
def test_installed_paths(tmp_path, name, scheme, path):
    with open_wheel(saved(tmp_path, wheel_bytes(Entry(name)))) as wheel:
        assert wheel.installed(name) == InstalledPath(scheme, path)


@pytest.mark.parametrize("verify", [True, False])
@pytest.mark.parametrize("jobs", [1, 3])
def test_unpack_writes_only_wanted_members(tmp_path, verify, jobs):
    contents = {
        "pkg/CON": LIBRARY,
        "pkg/two-threads.so": LIBRARY + bytes(17 << 20),
        "pkg/short.so": b"\x7fELF",
        "pkg/empty": b"",
        "pkg/a.py": TEXT,
    }
    path = saved(tmp_path, wheel_bytes(*(Entry(*item) for item in contents.items())))
    heads, totals = {}, []

    def wanted(name, head):
        heads[name] = head
        return is_elf(name, head)

    with open_wheel(path) as wheel:
        files = wheel.unpack(
            tmp_path / "s", wanted, jobs=jobs, verify=verify, progress=totals.append
        )
        assert totals == sorted(totals)
        assert totals[-1] == sum(member.compressed_size for member in wheel.members.values())
    assert {name: file.read_bytes() for name, file in files.items()} == {
        name: content for name, content in contents.items() if is_elf(name, content)
    }
    assert all(heads[name] == content[:64] for name, content in contents.items())
    assert all(file.name.isdigit() for file in files.values())
    assert {file for file in (tmp_path / "s").rglob("*") if file.is_file()} == set(files.values())


def test_without_verifying_only_wanted_members_are_read_past_their_head(tmp_path):
    cut_short = Entry("pkg/lib.so", LIBRARY, stream=deflated(LIBRARY)[:5000])
    with open_wheel(saved(tmp_path, wheel_bytes(cut_short, rows=""))) as wheel:
        assert wheel.unpack(tmp_path, lambda name, head: False, verify=False) == {}
        with pytest.raises(BadWheelError, match="cut short"):
            wheel.unpack(tmp_path, is_elf, verify=False)


def test_jobs_must_be_positive(tmp_path):
    with open_wheel(saved(tmp_path, wheel_bytes())) as wheel, pytest.raises(UsageError, match="0"):
        wheel.unpack(tmp_path, is_elf, jobs=0)
