"""Forwarders and filters name libraries that no import does."""

import pytest

from tests.support.checking import severities
from tests.support.compilers import library
from tests.support.summing_libraries import RUN, ext, lib, package
from tests.support.targets import LINUX, WINDOWS

BESIDE = "-Wl,-rpath,$ORIGIN"


@pytest.mark.only_on(WINDOWS)
@pytest.mark.parametrize("also_imported", [False, True])
def test_a_forwarders_library_is_bundled(build_machine, target, python, also_imported):
    back = lib(target, "back", 7)
    front = library(target, "front.dll", "", ldflags=["-export:front=back.back"])
    module = ext(target, front, *[back] * also_imported)
    assert severities(package(build_machine.folder, target, module, front), "missing-library") == {
        "error"
    }
    result = build_machine.repair(
        package(build_machine.folder, target, module), add_path=build_machine.host(front, back)
    )
    assert python.run(RUN, result.site).lines == [str(7 + 7 * also_imported)]


def test_a_forwarder_that_nothing_uses_fails_no_import(build_machine):
    front = lib(WINDOWS, "front", 1, ldflags=["-export:spare=back.back"])
    wheel = package(build_machine.folder, WINDOWS, ext(WINDOWS, front), front)
    assert severities(wheel, "missing-library") == {"warning"}


@pytest.mark.only_on(LINUX)
@pytest.mark.parametrize(("kind", "severity"), [("filter", "error"), ("auxiliary", "warning")])
def test_a_filters_library_is_bundled(build_machine, target, python, kind, severity):
    real = library(target, "libreal.so.1", "EXPORT int front(void) { return 7; }")
    front = lib(target, "front", -1, compiler="gcc", ldflags=[f"-Wl,--{kind}={real.name}"])
    module = ext(target, front, ldflags=[BESIDE])
    assert severities(package(build_machine.folder, target, module, front), "missing-library") == {
        severity
    }
    result = build_machine.repair(
        package(build_machine.folder, target, module),
        add_path=build_machine.host(front, real),
        passes_check=False,
    )
    assert python.run(RUN, result.site).lines == ["7"]
