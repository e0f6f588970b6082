"""Modules that register kernels with cudart while they load."""

import pytest

from tests.support import fakes
from tests.support.compilers import NATIVE, extension
from tests.support.repairing import repair

STEPS = "import pkg; print('imported'); print(pkg.c.run()); print('exiting')"


@pytest.fixture(scope="module")
def cudart(target):
    return fakes.fake(target, "cudart", NATIVE / "logging_cudart.c")


@pytest.fixture(scope="module")
def repaired(target, folder, cudart):
    ext = extension(target, NATIVE / "registering_module.c", links=[cudart])
    return repair(fakes.package(folder, target, ext), folder, status_module="pkg.gpu")


@pytest.fixture(scope="module")
def eager_lines(python, repaired, cudart):
    lines = python.run(STEPS, repaired.stock_site, preload=[cudart]).lines
    assert "cudart: RegisterFunction 1 scale" in lines[: lines.index("imported")]
    assert lines[-1] == "cudart: UnregisterFatBinary 0"
    return lines


def test_import_and_exit_are_silent_without_cudart(python, repaired):
    code = "import pkg; print('imported')"
    assert "ImportError" in python.run(code, repaired.stock_site).stderr

    outcome = python.run(code, repaired.site)
    assert (outcome.lines, outcome.stderr) == (["imported"], "")


def test_first_real_call_reports_the_missing_cudart(python, repaired, cudart):
    outcome = python.run(fakes.RUN, repaired.site)
    assert outcome.lines == [str(fakes.CUDA_ERROR_INSUFFICIENT_DRIVER)]
    assert cudart.name in outcome.stderr
    assert "cudaDeviceSynchronize" in outcome.stderr


def test_registration_reaches_cudart_as_in_the_eager_build(python, repaired, cudart, eager_lines):
    lines = python.run(STEPS, repaired.site, env=fakes.found_in(cudart)).lines
    assert lines[: lines.index("exiting")] == eager_lines[: eager_lines.index("exiting")]


@pytest.mark.parametrize("arrival", ["loaded-by-another", "sys-path", "require"])
def test_registration_is_replayed_when_cudart_arrives_late(
    python, target, repaired, cudart, eager_lines, tmp_path, arrival
):
    staged, later = tmp_path / "staged", tmp_path / "later"
    fakes.place(fakes.pip_folder(staged, target, "cuda_runtime"), cudart)
    arrive = {
        "loaded-by-another": f"ctypes.CDLL({python.path(cudart)!r})",
        "sys-path": f"sys.path.append({python.path(staged)!r})",
        "require": f"os.rename({python.path(staged)!r}, {python.path(later)!r}); "
        "pkg.gpu.require('cudart')",
    }[arrival]
    code = f"""
        import ctypes, os, pkg.gpu
        print("imported")
        {arrive}
        print(pkg.c.run())
        print("exiting")
    """
    lines = python.run(code, repaired.site, later).lines
    calls = [line for line in eager_lines[: eager_lines.index("exiting")] if line != "imported"]
    assert lines[: lines.index("exiting")] == ["imported", *calls]
