"""How much of a package's Python a repair reads, and what it does with code that it cannot."""

import ast
from collections import Counter

import pytest

import wheelkit
from tests.support import fakes
from tests.support.calls import record_calls
from tests.support.targets import LINUX
from tests.support.wheels import read_members
from wheelkit.pysource import file, skeleton, sources, statements

pytestmark = pytest.mark.only_on(LINUX)

PRELOAD = "import ctypes\nctypes.CDLL('libcublas.so.12')\n"
PACKAGE = {
    "pkg/__init__.py": PRELOAD + "from . import shapes\n",
    "pkg/shapes.py": "def area(): return in_unrelated_function()\n",
    "pkg/gpu.py": "def run():\n    before_the_import()\n    from . import ext\n",
    "pkg/choose.py": "from .gpu import run\ndef best():\n try: run()\n except ImportError: pass\n",
    "pkg/notes.py": '"""See nvidia.com, on CDLL."""\nin_file_with_prose()\n',
    "pkg/tool.py": "def main(): CDLL(in_function_that_no_import_calls('libcuda.so.1'))\n"
    "if __name__ == '__main__': main()\n",
    "pkg/unrelated.py": "import os\nin_unrelated_file()\n",
}


def package(build_machine, target, files):
    return fakes.package(build_machine.folder, target, fakes.cublas_caller(target), files=files)


def by_first_argument(calls):
    return Counter(arguments[0] for arguments in calls)


@pytest.mark.parametrize("command", ["repair", "check"])
@pytest.mark.parametrize("room", [sources._MOST_IN_MEMORY, 0], ids=["all kept", "none kept"])
def test_each_file_is_read_once_and_only_as_far_as_it_matters(
    build_machine, target, monkeypatch, command, room
):
    monkeypatch.setattr(sources, "_MOST_IN_MEMORY", room)
    wheel = package(build_machine, target, PACKAGE)
    statements._parse_and_keep.cache_clear()
    splittings = record_calls(monkeypatch, skeleton, "skeleton_of")
    parsings = record_calls(monkeypatch, ast, "parse")
    if command == "repair":
        wheelkit.repair(wheel, build_machine.folder / "out")
    else:
        wheelkit.check(wheel)
    split = by_first_argument(splittings)
    parsed = by_first_argument(parsings)

    # The package's `__init__.py` is edited, and each edit is read anew.
    assert {count for text, count in split.items() if "import shapes" not in text} == {1}
    assert PACKAGE["pkg/unrelated.py"] not in split
    assert parsed["run()"] == parsed["ctypes.CDLL('libcublas.so.12')"] == 1
    for needless in ("before_the_import", "in_unrelated", "in_file_with_prose"):
        assert not any(needless in text for text in parsed), needless


def test_setting_files_aside_changes_no_decision(build_machine, target, monkeypatch):
    accents = {"pkg/__init__.py": "# -*- coding: utf-8 -*-\n# é€\n" + PACKAGE["pkg/__init__.py"]}
    wheel = package(build_machine, target, PACKAGE | accents)
    usual = build_machine.repair(wheel)
    monkeypatch.setattr(sources, "_MOST_IN_MEMORY", 0)
    decodings = record_calls(monkeypatch, file, "decode")
    cramped = build_machine.repair(wheel)
    decoded = by_first_argument(decodings)

    assert max(decoded.values()) > 1
    assert usual.actions("forgive-preloads")
    assert read_members(cramped.wheel) == read_members(usual.wheel)


def test_a_function_that_no_import_calls_is_not_searched_for_demands(
    build_machine, target, monkeypatch
):
    tool = "def main():\n    only_in_main('nvidia')\nif __name__ == '__main__': main()\n"
    wheel = package(build_machine, target, {"pkg/tool.py": tool})
    statements._parse_and_keep.cache_clear()
    parsings = record_calls(monkeypatch, ast, "parse")
    wheelkit.check(wheel)
    parsed = by_first_argument(parsings)
    assert any("__main__" in text for text in parsed)
    assert not any("only_in_main" in text for text in parsed)


def messages(wheel, rule):
    findings = wheelkit.check(wheel).wheels[0].findings
    return [finding.message for finding in findings if finding.rule == rule]


def test_a_demand_says_what_fails_and_why(build_machine, target):
    assert messages(
        package(build_machine, target, {"pkg/__init__.py": PRELOAD}), "demands-gpu"
    ) == [
        "`import pkg` is likely to fail on a machine without libcublas.so.12, because line 2 of"
        " pkg/__init__.py opens libcublas.so.12."
    ]


@pytest.mark.parametrize(
    ("use", "count"),
    [
        ("LIB = inside('lib')", 1),
        ("LIB = inside('lib') if OTHER else None", 1),
        ("LIB = inside('lib') if HOME else None", 0),
        ("if HOME is not None: LIB = inside('lib')", 0),
    ],
)
def test_an_error_that_the_caller_rules_out_is_no_demand(build_machine, target, use, count):
    init = (
        "import os\nHOME = os.getenv('CUDA_HOME')\ndef inside(path):\n"
        " if HOME is None: raise OSError('Install CUDA from nvidia.com')\n"
        f" return HOME + path\n{use}\n"
    )
    wheel = package(build_machine, target, {"pkg/__init__.py": init})
    assert len(messages(wheel, "demands-gpu")) == count


@pytest.mark.parametrize(
    ("init", "reason"),
    [
        ("ctypes.CDLL('libcublas.so.12') ?? 1", "cannot parse the statement"),
        (f"ctypes.CDLL('libcublas.so.12', x='{'a' * 300_000}')", "longer than 256 KiB"),
        (PRELOAD + "\n" * 250_000, "more than 16 MiB or 250,000 lines"),
        (PRELOAD + "type Shape = tuple[int, ...] ??", None),
        ("ctypes.CDLL('libm.so.6') ?? 1", None),
    ],
    ids=["syntax", "long statement", "long file", "another statement", "another library"],
)
def test_a_preload_that_cannot_be_read_is_named_with_the_reason(
    build_machine, target, init, reason
):
    found = messages(package(build_machine, target, {"pkg/__init__.py": init}), "unreadable-python")
    assert len(found) == (1 if reason else 0)
    assert all("line 1 of pkg/__init__.py" in text and reason in text for text in found)


def test_a_second_repair_leaves_wheelkits_own_modules_alone(build_machine, target):
    options = {"defer_preloads": True, "status_module": "pkg.status"}
    wheel = package(build_machine, target, {"pkg/__init__.py": PRELOAD + "from . import ext\n"})
    first = wheelkit.repair(wheel, build_machine.folder / "1", **options).wheels[0].output
    second = wheelkit.repair(first, build_machine.folder / "2", **options).wheels[0].output
    assert b"__wheelkit_preloads_" in read_members(first)["pkg/__init__.py"]
    assert read_members(second) == read_members(first)
