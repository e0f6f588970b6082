"""The builds of a merge share the work on their equal Python files, and on no others."""

import random

import pytest

from tests.support import merging
from tests.support.calls import record_calls
from tests.support.targets import LINUX
from wheelkit.archive import workers
from wheelkit.planning.merge import writing
from wheelkit.pysource import skeleton, sources

pytestmark = pytest.mark.on_host(LINUX)

LABELS = ("cu13", "cu12")
FALLS_BACK = "try: from . import ext\nexcept ImportError: ext = None\n"
INSISTS = "from . import ext\n"


def builds_with(folder, choosers):
    wheels = {}
    for label, chooser in zip(LABELS, choosers, strict=True):
        files = {"pkg/__init__.py": "from . import choose\n", "pkg/choose.py": chooser}
        wheels[label] = merging.build(folder, LINUX, label, files)
    return wheels


def test_a_file_that_the_builds_have_equal_is_read_once(tmp_path, monkeypatch):
    wheels = builds_with(tmp_path, [FALLS_BACK, FALLS_BACK])
    indexed = record_calls(monkeypatch, sources, "distinct_words")
    split = record_calls(monkeypatch, skeleton, "skeleton_of")

    assert merging.attempt(tmp_path, wheels).exit_code == 0
    assert indexed.count((FALLS_BACK.encode(),)) == 1
    assert split.count((FALLS_BACK,)) == 1


@pytest.mark.parametrize(
    ("choosers", "library"),
    [((FALLS_BACK, INSISTS), "libcublas.so.13"), ((INSISTS, FALLS_BACK), "libcublas.so.12")],
)
def test_a_file_that_differs_is_read_in_each_build(tmp_path, choosers, library):
    result = merging.merge(tmp_path, builds_with(tmp_path, choosers))

    # Only the build that falls back must go on failing to import its module.
    (needed,) = [action for action in result.report.actions if action.kind == "needed"]
    assert library in needed.detail


def test_one_job_means_one_thread_for_all_builds(tmp_path, monkeypatch):
    files = {"pkg/large.bin": random.Random(0).randbytes(600_000)}
    wheels = {label: merging.build(tmp_path, LINUX, label, files) for label in LABELS}
    pools = record_calls(monkeypatch, workers, "_new_pool")

    assert merging.attempt(tmp_path, wheels, jobs=1).exit_code == 0
    # One pool unpacks, and a later one writes.
    assert pools == [(1,), (1,)]


def test_unedited_binaries_leave_the_scratch_folder_before_the_writing(tmp_path, monkeypatch):
    wheels = {label: merging.build(tmp_path, LINUX, label) for label in ("cu12", "cpu")}
    write_merged = writing.write_merged
    is_kept = {}

    def noting(merged, *arguments):
        for build in merged.builds:
            (module,) = build.model.graph.modules
            is_kept[build.label] = module.file.exists()
        return write_merged(merged, *arguments)

    monkeypatch.setattr(writing, "write_merged", noting)

    assert merging.attempt(tmp_path, wheels).exit_code == 0
    # Only the GPU build's module gets a lazy link.
    assert is_kept == {"cu12": True, "cpu": False}
