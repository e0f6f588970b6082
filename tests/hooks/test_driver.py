"""The driver must match the user's kernel module, so only the system may supply it."""

import os

import pytest

from tests.support import fakes
from tests.support.compilers import extension, import_library
from tests.support.repairing import repair
from tests.support.targets import LINUX, LINUX_ARM, WINDOWS
from tests.support.wheels import read_members

ANSWER = 12345


@pytest.fixture(scope="module")
def driver(target):
    return fakes.fake(target, "cuda-driver", f"EXPORT int cuInit(int flags) {{ return {ANSWER}; }}")


@pytest.fixture(scope="module")
def repaired(target, folder, driver):
    ext = extension(
        target, "IMPORT int cuInit(int); EXPORT int run(void) { return cuInit(0); }", links=[driver]
    )
    # Where other repair tools would find it, and bundle it.
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LD_LIBRARY_PATH", str(driver.parent))
        patch.setenv("PATH", str(driver.parent), prepend=os.pathsep)
        return repair(fakes.package(folder, target, ext), folder)


def test_driver_is_lazy_and_not_bundled(target, repaired, driver):
    assert repaired.loads(driver.name) == {fakes.module_path(target): "lazy"}
    bundled = [name for name, data in read_members(repaired.wheel).items() if b"cuInit" in data]
    binaries = [name for name in bundled if ".dist-info/" not in name and "-lazy-" not in name]
    assert binaries == [fakes.module_path(target)]


@pytest.mark.only_on(LINUX, LINUX_ARM)
def test_driver_comes_from_the_system_loader(python, repaired, driver):
    env = {"LD_LIBRARY_PATH": driver.parent}
    assert python.run(fakes.RUN, repaired.site, env=env).lines == [str(ANSWER)]


@pytest.mark.only_on(WINDOWS)
def test_driver_comes_from_system32(python, target, tmp_path):
    # A test may not write to System32, so a DLL that is already there plays the driver.
    source = "IMPORT int LZStart(void); EXPORT int run(void) { return LZStart(); }"
    ext = extension(target, source, links=[import_library(target, "lz32.dll", ["LZStart"])])
    config = tmp_path / "driver.toml"
    config.write_text('[tool.wheelkit.libraries.lz]\nfiles = ["lz32.dll"]\ndriver = true\n')
    stock = fakes.package(tmp_path, target, ext)
    repaired = repair(stock, tmp_path, config=config, lazy="lz")
    code = "import pkg, probe; print(probe.mapped('lz32'), pkg.c.run(), len(probe.mapped('lz32')))"
    assert python.run(code, repaired.site).lines == ["[] 1 1"]


def test_driver_is_not_taken_from_toolkits_or_wheels(python, target, repaired, driver, tmp_path):
    for folder in ("", "lib", "lib64", "lib64/stubs", "bin", "Library/bin"):
        fakes.place(tmp_path / folder, driver)
    fakes.place(fakes.pip_folder(tmp_path, target, "cuda_runtime"), driver)
    env = dict.fromkeys(
        ("WHEELKIT_LIBRARY_PATH", "CONDA_PREFIX", "CUDA_PATH", "CUDA_HOME", "PATH"), tmp_path
    )
    (result,) = python.run(fakes.RUN, repaired.site, tmp_path, env=env, cwd=tmp_path).lines
    assert int(result) != ANSWER


@pytest.mark.only_on(LINUX, LINUX_ARM)
def test_stubs_folder_is_never_searched(python, target, tmp_path):
    stubs = fakes.place(tmp_path / "cuda/lib64/stubs", fakes.cublas(target))
    ext = fakes.cublas_caller(target, ldflags=["-Wl,-rpath,$ORIGIN/../../cuda/lib64/stubs"])
    repaired = repair(fakes.package(tmp_path, target, ext), tmp_path)

    assert python.run(fakes.RUN, repaired.stock_site).lines == ["100"]
    env = {"CUDA_HOME": tmp_path / "cuda", "WHEELKIT_LIBRARY_PATH": stubs}
    assert python.run(fakes.RUN, repaired.site, env=env).lines == [fakes.NO_CUBLAS]
