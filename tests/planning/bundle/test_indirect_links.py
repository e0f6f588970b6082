"""Forwarders and filters name libraries that no import does."""

import pytest

from tests.support.compilers import library
from tests.support.parts import RUN, ext, lib, package
from tests.support.rig import severities
from tests.support.targets import LINUX, WINDOWS

BESIDE = "-Wl,-rpath,$ORIGIN"


@pytest.mark.only_on(WINDOWS)
@pytest.mark.parametrize("also_imported", [False, True])
def test_a_forwarders_library_is_bundled(bench, target, python, also_imported):
    back = lib(target, "back", 7)
    front = library(target, "front.dll", "", ldflags=["-export:front=back.back"])
    module = ext(target, front, *[back] * also_imported)
    assert severities(package(bench.folder, target, module, front), "missing-library") == {"error"}
    result = bench.repair(package(bench.folder, target, module), add_path=bench.host(front, back))
    assert python.run(RUN, result.site).lines == [str(7 + 7 * also_imported)]


def test_a_forwarder_that_nothing_uses_fails_no_import(bench):
    front = lib(WINDOWS, "front", 1, ldflags=["-export:spare=back.back"])
    wheel = package(bench.folder, WINDOWS, ext(WINDOWS, front), front)
    assert severities(wheel, "missing-library") == {"warning"}


@pytest.mark.only_on(LINUX)
@pytest.mark.parametrize(("kind", "severity"), [("filter", "error"), ("auxiliary", "warning")])
def test_a_filters_library_is_bundled(bench, target, python, kind, severity):
    real = library(target, "libreal.so.1", "EXPORT int front(void) { return 7; }")
    front = lib(target, "front", -1, compiler="gcc", ldflags=[f"-Wl,--{kind}={real.name}"])
    module = ext(target, front, ldflags=[BESIDE])
    assert severities(package(bench.folder, target, module, front), "missing-library") == {severity}
    result = bench.repair(
        package(bench.folder, target, module), add_path=bench.host(front, real), passes_check=False
    )
    assert python.run(RUN, result.site).lines == ["7"]
