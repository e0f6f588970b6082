"""Whatever goes wrong, the input survives and no partial wheel is left."""

import errno
import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.archive.crafting import FILENAME, Entry, checked_contents, rewritten, saved, wheel_bytes
from wheelkit.archive import Written, open_wheel, write_wheel
from wheelkit.archive.zip import writer as zipwriter
from wheelkit.core.errors import BadWheelError, OutputError, UsageError

LIBRARY = random.Random(0).randbytes(3 << 20)
CONTENT = wheel_bytes(Entry("pkg/lib.so", LIBRARY, method=0))
NEW = {"pkg/new": Written(LIBRARY)}


@pytest.fixture
def wheel(tmp_path):
    path = saved(tmp_path / "in", CONTENT)
    with open_wheel(path) as wheel:
        yield wheel


def fill_disk_after(monkeypatch, room):
    real_open = Path.open

    def open_on_small_disk(path, mode="r", *arguments, **options):
        file = real_open(path, mode, *arguments, **options)
        if "x" in mode:
            real_write = file.write

            def write(data):
                if file.tell() + len(data) > room:
                    raise OSError(errno.ENOSPC, "No space left on device")
                return real_write(data)

            file.write = write
        return file

    monkeypatch.setattr(Path, "open", open_on_small_disk)


def test_a_full_disk_keeps_the_previous_output(wheel, tmp_path, monkeypatch):
    previous = saved(tmp_path / "out", b"previous")
    fill_disk_after(monkeypatch, 4 << 20)
    with pytest.raises(OutputError, match=f"Cannot write {FILENAME} in .*No space left"):
        write_wheel(wheel, NEW, previous.parent, wheel.filename)
    assert list(previous.parent.iterdir()) == [previous]
    assert previous.read_bytes() == b"previous"


def test_a_full_scratch_disk(wheel, tmp_path, monkeypatch):
    fill_disk_after(monkeypatch, 1 << 20)
    with pytest.raises(OutputError, match=f"scratch files for {FILENAME} in .*No space left"):
        wheel.unpack(tmp_path / "scratch", lambda name, head: True)
    assert list((tmp_path / "scratch").iterdir()) == []


def test_a_read_only_folder(wheel, tmp_path, monkeypatch):
    # Permission bits would not stop root, nor anyone on Windows.
    def refuse(*arguments, **options):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(Path, "open", refuse)
    monkeypatch.setattr(Path, "unlink", refuse)
    with pytest.raises(OutputError, match="Read-only file system"):
        write_wheel(wheel, NEW, tmp_path, wheel.filename)


def test_an_output_folder_that_is_a_file(wheel):
    with pytest.raises(OutputError, match=f"Cannot write {FILENAME}"):
        write_wheel(wheel, NEW, wheel.path, wheel.filename)
    assert wheel.path.read_bytes() == CONTENT


@pytest.mark.parametrize("interruption", [KeyboardInterrupt, SystemExit])
def test_an_interruption_leaves_no_files_and_no_threads(wheel, tmp_path, interruption):
    folder = tmp_path / "out"
    threads = threading.active_count()

    def interrupt(done):
        if done > 1 << 20:
            assert list(folder.iterdir())
            assert not list(folder.glob("*.whl"))
            raise interruption

    with pytest.raises(interruption):
        wheel.unpack(folder, lambda name, head: True, progress=interrupt)
    with pytest.raises(interruption):
        write_wheel(wheel, NEW, folder, wheel.filename, progress=interrupt)
    assert list(folder.iterdir()) == []
    assert threading.active_count() == threads


def test_two_runs_into_one_folder_leave_one_whole_wheel(wheel, tmp_path):
    both_writing = threading.Barrier(2, timeout=60)

    def run(marker):
        def meet(done):
            if done == len(LIBRARY):
                both_writing.wait()

        with open_wheel(wheel.path) as own:
            changes = {"pkg/new": Written(marker)}
            return write_wheel(own, changes, tmp_path / "out", own.filename, progress=meet)

    with ThreadPoolExecutor(2) as pool:
        (output,) = set(pool.map(run, [b"first", b"second"]))
    assert list(output.parent.iterdir()) == [output]
    assert checked_contents(output)["pkg/new"] in (b"first", b"second")


@pytest.mark.parametrize("through_link", [False, True])
def test_the_input_is_never_overwritten(wheel, tmp_path, through_link):
    folder = wheel.path.parent
    if through_link:
        folder = tmp_path
        os.link(wheel.path, folder / FILENAME)
    before = set(folder.iterdir())
    with pytest.raises(UsageError, match=r"would overwrite the input.*-w"):
        write_wheel(wheel, NEW, folder, wheel.filename)
    assert set(folder.iterdir()) == before
    assert (folder / FILENAME).read_bytes() == CONTENT


def test_identical_output_may_land_on_the_input(wheel):
    path = rewritten(wheel.path, NEW)
    before = path.stat()
    with open_wheel(path) as again:
        assert write_wheel(again, {}, path.parent, again.filename) == path
    assert os.path.samestat(path.stat(), before)
    assert list(path.parent.iterdir()) == [path]


def test_an_input_changed_after_it_was_verified_is_not_signed(wheel, tmp_path):
    wheel.unpack(tmp_path, lambda name, head: False)
    with wheel.path.open("r+b") as file:
        file.seek(1000)
        file.write(b"changed")
    os.utime(wheel.path, (0, 0))
    with pytest.raises(BadWheelError, match="changed while it was being read"):
        write_wheel(wheel, NEW, tmp_path / "out", wheel.filename)
    assert list((tmp_path / "out").iterdir()) == []


def test_output_that_fails_its_check_is_discarded(wheel, tmp_path, monkeypatch):
    write_directory = zipwriter.write_directory
    monkeypatch.setattr(
        zipwriter, "write_directory", lambda file, placed: write_directory(file, list(placed)[1:])
    )
    with pytest.raises(OutputError, match="failed its check and was discarded"):
        write_wheel(wheel, {}, tmp_path / "out", wheel.filename)
    assert list((tmp_path / "out").iterdir()) == []
