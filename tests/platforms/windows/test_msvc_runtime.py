"""Microsoft's C++ runtime."""

import os

import pefile
import pytest

from tests.support.compilers import extension, import_library
from tests.support.summing_libraries import RUN, ext, lib, package
from tests.support.targets import LINUX, WINDOWS, WINDOWS_ARM

pytestmark = pytest.mark.only_on(WINDOWS)
# On Windows, System32 and Visual Studio have real copies, which would be chosen.
without_real_copies = pytest.mark.on_host(LINUX)

NAME = "msvcp140.dll"


def linked_by(minor, binary):
    image = pefile.PE(data=binary.read_bytes())
    image.OPTIONAL_HEADER.MajorLinkerVersion, image.OPTIONAL_HEADER.MinorLinkerVersion = 14, minor
    return bytes(image.write())


def runtime(build_machine, minor, target=WINDOWS, folder=""):
    """A folder with a runtime whose function returns its minor version."""
    content = linked_by(minor, lib(target, "msvcp140", minor))
    return build_machine.host(folder=folder or f"{target}-{minor}", **{NAME: content})


def stock(folder, minor, target=WINDOWS):
    module = ext(target, lib(target, "msvcp140", 0))
    return package(folder, target, files={"pkg/ext.pyd": linked_by(minor, module)})


@without_real_copies
def test_newest_copy_wins_over_the_first_on_path(python, build_machine, tmp_path, monkeypatch):
    folders = [runtime(build_machine, minor) for minor in (16, 40, 44, 42)]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)), prepend=os.pathsep)
    result = build_machine.repair(stock(tmp_path, 40))
    assert list(result.actions("bundle").values()) == [f"from {folders[2] / NAME}"]
    assert python.run(RUN, result.site).lines == ["44"]


@pytest.mark.parametrize(("added", "chosen"), [(40, 40), (29, 44)])
@without_real_copies
def test_add_path_wins_if_new_enough(target, build_machine, tmp_path, monkeypatch, added, chosen):
    monkeypatch.setenv("PATH", str(runtime(build_machine, 44)), prepend=os.pathsep)
    result = build_machine.repair(stock(tmp_path, 41), add_path=runtime(build_machine, added))
    assert [
        detail.endswith(f"-{chosen}{os.sep}{NAME}") for detail in result.actions("bundle").values()
    ] == [True]


@without_real_copies
def test_only_a_stale_copy_is_refused(target, build_machine, tmp_path):
    old = runtime(build_machine, 16)
    (error,) = build_machine.refusal(stock(tmp_path, 40), add_path=old).report.findings
    assert all(part in error.message for part in ("14.40", "14.16", str(old / NAME)))


@without_real_copies
def test_copy_for_another_architecture_is_named(target, build_machine, tmp_path):
    result = build_machine.repair(
        stock(tmp_path, 40, WINDOWS_ARM), add_path=runtime(build_machine, 44)
    )
    (warning,) = result.findings("msvc-runtime")
    assert (warning.severity, result.bundled) == ("warning", [])
    assert "is for x64, not arm64" in warning.message


def test_cross_build_finds_visual_studios_copy(target, build_machine, tmp_path, monkeypatch):
    redist = "Microsoft Visual Studio/2022/Enterprise/VC/Redist/MSVC/14.44.35112"
    runtime(build_machine, 44, folder=f"{redist}/x64/Microsoft.VC143.CRT")
    arm = runtime(build_machine, 44, WINDOWS_ARM, f"{redist}/arm64/Microsoft.VC143.CRT")
    monkeypatch.setenv("PROGRAMFILES", str(build_machine.folder / "host"))
    result = build_machine.repair(stock(tmp_path, 44, WINDOWS_ARM))
    assert list(result.actions("bundle").values()) == [f"from {arm / NAME}"]


def test_microsofts_own_runtime(python, target, build_machine, tmp_path):
    """conda-forge's Python brings it."""
    imports = import_library(target, NAME, ["_Query_perf_frequency"])
    caller = """
        IMPORT long long _Query_perf_frequency(void);
        EXPORT int run(void) { return _Query_perf_frequency() > 0; }
    """
    module = linked_by(44, extension(target, caller, links=[imports]))
    wheel = package(tmp_path, target, files={"pkg/ext.pyd": module})
    real = python.executable.parent / NAME
    result = build_machine.repair(wheel, add_path=[runtime(build_machine, 16), real.parent])
    (member,) = result.actions("bundle")
    assert result.members[member] == real.read_bytes()
    assert python.run(RUN, result.site).lines == ["1"]
    assert (
        b"pkg:conda/vc14_runtime@14." in result.members["pkg-1.0.dist-info/sboms/wheelkit.cdx.json"]
    )
