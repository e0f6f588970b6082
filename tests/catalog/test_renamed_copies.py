"""GPU libraries that another tool has renamed."""

import pytest

from tests.support import fakes
from tests.support.compilers import extension, library
from tests.support.small_wheels import BESIDE
from wheelkit.formats import unhashed

NVJPEG = """
void on_load(void) { say("loaded\\n"); }
EXPORT int nvjpegCreateSimple(void) { return 42; }
"""
CALLER = "IMPORT int nvjpegCreateSimple(void); EXPORT int run() { return nvjpegCreateSimple(); }"


@pytest.mark.parametrize(
    ("name", "original"),
    [
        ("libnvjpeg.36e11081.so.13", "libnvjpeg.so.13"),
        ("libnvjpeg-36e11081.so.13", "libnvjpeg.so.13"),
        ("nvjpeg64_12.1a2b3c4d.dll", "nvjpeg64_12.dll"),
        ("NVJPEG64_12.1A2B3C4D.DLL", "NVJPEG64_12.DLL"),
        ("cupti64_2025.1a2b3c4d.1.1.dll", "cupti64_2025.1.1.dll"),
        (f"libdirectml.{'0a' * 20}.so", "libdirectml.so"),
        # Two tools, one after the other.
        ("libnvjpeg-1a2b3c4d.36e11081.so.13", "libnvjpeg.so.13"),
        (f"nvjpeg64_12.1a2b3c4d-{'0a' * 16}.dll", "nvjpeg64_12.dll"),
    ],
)
def test_the_hash_is_taken_off(name, original):
    assert unhashed(name) == original


@pytest.mark.parametrize(
    "name", ["libre2.so.20240101", "libfoo.1a2b3c.so", "data.1a2b3c4d.json", "a.1a2b3c4d/libb.so"]
)
def test_other_names_stay(name):
    assert unhashed(name) == name


def test_it_loads_at_the_first_call_though_its_soname_is_the_old_one(build_machine, python, target):
    name = target.pick(elf="libnvjpeg.36e11081.so.13", pe="nvjpeg64_12.1a2b3c4d.dll")
    link = library(target, name, NVJPEG)
    ext = extension(target, CALLER, links=[link], ldflags=target.pick(elf=BESIDE, pe=[]))
    shipped = {f"pkg/{name}": library(target, unhashed(name), NVJPEG)}
    result = build_machine.repair(
        fakes.package(build_machine.folder, target, ext, files=shipped), lazy="gpu"
    )

    outcome = python.run(
        "import pkg; print('imported', flush=True); print(pkg.c.run())", result.site
    )
    assert (outcome.lines, outcome.stderr) == (["imported", "loaded", "42"], "")
