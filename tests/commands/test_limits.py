"""Input past a limit is refused with its cause, under caps on memory and processor time."""

import json
import sys

import pytest

from tests.archive.crafting import Entry, deflated, extra, saved, wheel_bytes
from tests.formats.crafting import elf_file, pe_file
from tests.support.processes import run
from tests.support.wheels import build_wheel

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")

_CAPPED = """
import resource, runpy
resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
runpy.run_module("wheelkit", run_name="__main__")
"""
_LONG = b"n" * 65_000
_NAMES = "the names in its tables add up to over"


def _archives():
    zeros = deflated(bytes(1 << 20))
    shared = Entry("pkg/a", local={"extra": extra(7, b"") * 16_000})
    aliases = [Entry(f"pkg/{n}", b"", central={"offset": 0}) for n in range(5_000)]
    return [
        (wheel_bytes(Entry("pkg/a", stream=zeros, both={"size": 1 << 31})), "the limit of 200"),
        (wheel_bytes(Entry("pkg/a", stream=zeros)), "'pkg/a' is damaged: it unpacks to more"),
        (wheel_bytes(zip64=True, count=250_001), "the limit of 250,000 members"),
        (wheel_bytes(shared, *aliases), "'pkg/0' has another name or method"),
    ]


def _binaries():
    return [
        (elf_file(name=_LONG, symbols=30_000), _NAMES),
        (elf_file(name=_LONG, needed=30_000), _NAMES),
        (elf_file(version=_LONG, symbols=30_000), _NAMES),
        (elf_file(segments=60_000), "more program headers than the limit of 256"),
        (elf_file(claimed_strings=1 << 62), "its dynamic string table would end"),
        (elf_file(claimed_symbols=1 << 31), "more symbols than the limit of 4,194,304"),
        (pe_file(name=_LONG, imports=30_000), _NAMES),
        (pe_file(library=_LONG, imports=30_000), _NAMES),
        (pe_file(sections=60_000, imports=30_000), "more sections than the limit of 256"),
        (pe_file(libraries=5_000, imports=0), "over 4,096 libraries"),
    ]


@pytest.fixture(scope="module")
def causes(tmp_path_factory):
    """What the refusal of each wheel must say."""
    folder, found = tmp_path_factory.mktemp("limits"), {}
    for number, (content, cause) in enumerate(_archives()):
        found[saved(folder, content, f"pkg-1.0-{number}-py3-none-any.whl")] = cause
    for number, (content, cause) in enumerate(_binaries()):
        is_pe = content.startswith(b"MZ")
        platform, member = ("win_amd64", "x.dll") if is_pe else ("linux_x86_64", "x.so")
        wheel = build_wheel(folder, f"py3-none-{platform}", {member: content}, name=f"p{number}")
        found[wheel] = cause
    return found


@pytest.mark.parametrize(("command", "status"), [("repair", 2), ("check", 1)])
def test_input_past_a_limit_is_refused_under_caps(causes, command, status, tmp_path):
    # Each thread reserves address space, so their number must not depend on the host.
    options = ["--jobs", 1, "--format", "json"]
    outcome = run([sys.executable, "-c", _CAPPED, command, *causes, *options], cwd=tmp_path)
    assert (outcome.status, "Traceback" in outcome.stderr) == (status, False), outcome
    for cause, wheel in zip(causes.values(), outcome.json["wheels"], strict=True):
        assert cause in json.dumps(wheel["findings"]), wheel["path"]
    assert list(tmp_path.glob("*/*")) == []
