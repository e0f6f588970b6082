"""Guards the speed by counting work, since a test of time would fail on a busy machine.

tests/planning/lazy/test_python_reading.py counts how often each Python file is parsed.
"""

import random
from collections import Counter
from contextlib import closing

import pytest

import wheelkit
from tests.archive.crafting import Entry, saved, wheel_bytes
from tests.execution.running import pure_wheel
from tests.support import fakes
from tests.support.calls import record_calls
from tests.support.summing_libraries import ext, lib, untagged
from tests.support.targets import LINUX
from tests.support.wheels import write_files
from wheelkit.archive import open_wheel
from wheelkit.archive.deflate import boundaries, compress, decompress
from wheelkit.archive.wheel.output import deliver
from wheelkit.archive.zip.source import Source
from wheelkit.commands import draft, reading
from wheelkit.execution.environment import downloads
from wheelkit.pysource import skeleton

NOISE = random.Random(0).randbytes(200_000)
FILES = {
    "pkg/__init__.py": "import ctypes\nctypes.CDLL('libcublas.so.12')\nfrom . import choose\n",
    "pkg/choose.py": "try: from . import ext\nexcept ImportError: ext = None\n",
    "pkg/long.py": "from . import choose\n" + "value = 1\n" * 20_000,
    "pkg/small.bin": b"data",
    "pkg/large.bin": NOISE,
}


@pytest.mark.only_on(LINUX)
@pytest.mark.parametrize("command", ["repair", "check", "show"])
def test_each_member_is_inflated_once(tmp_path, target, monkeypatch, command):
    module = fakes.cublas_caller(target)
    metadata = ["Requires-Dist: nvidia-cublas-cu12"]
    wheel = fakes.package(tmp_path, target, module, files=FILES, metadata=metadata)
    calls = record_calls(monkeypatch, decompress, "_inflated")
    options = {"wheel_dir": tmp_path / "out"} if command == "repair" else {}
    (report,) = getattr(wheelkit, command)(wheel, **options).wheels

    # A look at a member's first bytes does not count. The metadata is also read on opening.
    whole = [member.name for member, _, largest, _ in calls if largest > decompress.HEAD_SIZE]
    counts = Counter(name for name in whole if ".dist-info/" not in name)
    expected = [f"pkg/{module.name}", *([] if command == "show" else FILES)]
    assert report.error is None
    assert counts == dict.fromkeys(expected, 1)


def test_python_files_are_at_hand_while_large_members_are_still_unpacked(tmp_path, monkeypatch):
    path = saved(tmp_path, wheel_bytes(Entry("pkg/large.bin", NOISE), Entry("pkg/a.py", b"a = 1")))
    calls = record_calls(monkeypatch, decompress, "_inflated")
    seen = []
    with open_wheel(path) as wheel:

        def read_python():
            seen.append(wheel.read("pkg/a.py"))

        wheel.unpack(tmp_path, lambda name, head: False, meanwhile=read_python)

    assert seen == [b"a = 1"]
    assert [member.name for member, *_ in calls].count("pkg/a.py") == 1


@pytest.mark.only_on(LINUX)
def test_a_gpu_package_is_studied_before_its_binaries_are_read(tmp_path, target, monkeypatch):
    metadata = ["Requires-Dist: nvidia-cublas-cu12"]
    module = fakes.cublas_caller(target)
    loader = "import ctypes\ntry: ctypes.CDLL('libcuda.so.1')\nexcept OSError: pass\n"
    files = FILES | {"pkg/loader.py": loader}
    wheel = fakes.package(tmp_path, target, module, files=files, metadata=metadata)
    split = record_calls(monkeypatch, skeleton, "skeleton_of")
    read_nodes = reading.read_nodes
    split_by_then = []

    def noting(*arguments):
        split_by_then.extend(split)
        return read_nodes(*arguments)

    monkeypatch.setattr(reading, "read_nodes", noting)
    wheelkit.repair(wheel, tmp_path / "out")

    assert split_by_then.count((loader,)) == split.count((loader,)) == 1


def test_a_search_for_deflate_blocks_stops_at_the_nearest(tmp_path, monkeypatch):
    content = random.Random(0).randbytes(4_000_000).translate(bytes(range(16)) * 16)
    path = saved(tmp_path, wheel_bytes(Entry("pkg/lib.so", content)))
    searched = record_calls(monkeypatch, boundaries, "boundaries_in")
    with open_wheel(path) as wheel:
        file = wheel.unpack(tmp_path, lambda name, head: True)["pkg/lib.so"]
        checkpoints = wheel.checkpoints("pkg/lib.so", file)
        finder = boundaries.BoundaryFinder(wheel.source, wheel.members["pkg/lib.so"], checkpoints)
        found = finder.last_between(0, 3_000_000)

    # This content takes a little over half a byte for each of its own.
    between = (3_000_000 - found.position) * 0.6
    assert 0 < len(searched) <= between / boundaries.STRETCH + 2


@pytest.mark.on_host(LINUX)
def test_a_wheel_that_is_written_twice_is_compressed_once(tmp_path, monkeypatch):
    libraries = [lib(LINUX, "first", 1), lib(LINUX, "second", 2)]
    # Bundling edits only the ends of a library, so a piece from its middle stays the same.
    middles = []
    for number, library in enumerate(libraries):
        content = library.read_bytes() + random.Random(number).randbytes(2 * compress._CHUNK)
        write_files(tmp_path / "host", {library.name: content})
        middles.append(content[compress._CHUNK : 2 * compress._CHUNK])
    stock = untagged(tmp_path, ext(LINUX, *libraries))
    calls = record_calls(monkeypatch, compress, "_deflate")
    writings = record_calls(monkeypatch, draft, "write_wheel")
    options = {"add_path": tmp_path / "host", "split": "10MB"}
    (report,) = wheelkit.repair(stock, tmp_path / "out", **options).wheels

    compressed = [data for data, *_ in calls]
    assert (len(writings), len(report.companions)) == (2, 1)
    assert [compressed.count(middle) for middle in middles] == [1, 1]


def test_delivery_moves_the_wheel_without_copying_it(tmp_path):
    original = saved(tmp_path, wheel_bytes())
    finished = tmp_path / "finished.whl"
    finished.write_bytes(b"content")
    identity = finished.stat().st_ino
    with closing(Source(original)) as source:
        (delivered,) = deliver([finished], tmp_path / "out", source)
    assert delivered.stat().st_ino == identity


def test_both_wheels_of_a_run_share_one_download(tmp_path, monkeypatch):
    index = tmp_path / "index"
    pure_wheel(index, name="helper")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(index))
    stock = pure_wheel(tmp_path / "dist", "import helper", "helper")
    calls = record_calls(monkeypatch, downloads, "_pip")
    (report,) = wheelkit.repair(stock, tmp_path / "out", run=True).wheels

    assert report.execution.outcome == "passed"
    assert len(calls) == 1


@pytest.mark.on_host(LINUX)
def test_a_run_compiles_the_package_once_for_all_its_modules(tmp_path):
    log = tmp_path / "log"
    init = f"import os\nprint(os.path.exists(__spec__.cached), file=open({str(log)!r}, 'a'))\n"
    wheel = fakes.package(tmp_path, LINUX, ext(LINUX), files={"pkg/__init__.py": init})
    (report,) = wheelkit.check(wheel, run=True).wheels

    assert [module.outcome for module in report.execution.modules] == ["passed"]
    assert log.read_text().split() == ["True", "True"]
