"""`--require-arch` and `--only-bundled`."""

from random import Random

import pytest

import wheelkit
from tests.support import checking, fakes, gpu_code, small_wheels
from tests.support.checking import trips
from tests.support.summing_libraries import chain
from tests.support.targets import LINUX


@pytest.fixture
def kernels(wheels):
    return lambda *files: wheels.package(LINUX, gpu_code.cuda_library(*files))


@pytest.mark.on_host(LINUX)
def test_every_source_file_must_have_code_for_the_gpu(kernels):
    partly, wholly = kernels("sm_80 compute_90", "sm_90a"), kernels("sm_80 compute_90")
    finding = trips("architecture-not-covered", partly, wholly, require_arch="sm_86")
    assert "1 of 2 source files cannot run on Ampere (sm_86)" in finding.message
    for gpu, runs in {"sm_90": True, "sm_90a": True, "sm_120": False}.items():
        assert wheelkit.check(partly, require_arch=gpu).ok == runs
    for gpus, runs in {"sm_8*": True, "sm_120": True, "sm_80,sm_75": False, "sm_*": False}.items():
        assert wheelkit.check(wholly, require_arch=gpus).ok == runs


def test_a_wheel_without_kernels_is_noted_and_an_unknown_gpu_refused(wheels):
    wheel = wheels.pure()
    assert checking.severities(wheel, "architecture-not-covered", require_arch="sm_80") == {"note"}
    for name in ("sm_4*", "sm_8", "sm_900"):
        with pytest.raises(wheelkit.WheelkitError, match="names no GPU"):
            wheelkit.check(wheel, require_arch=name)


def test_a_library_that_came_along_is_caught(wheels, target, tmp_path):
    module, outer, inner = chain(target)
    own = wheels.package(target, module, outer, inner)
    bundled = wheels.repaired(wheels.package(target, module), add_path=[outer.parent, inner.parent])

    finding = trips("unexpected-library", bundled, wheels.repaired(own), only_bundled=outer.name)
    assert f"matches {inner.name}" in finding.message
    assert wheelkit.check(bundled, only_bundled=[outer.name, f"{inner.name[:5]}*"]).ok
    (tmp_path / "pyproject.toml").write_text("[tool.wheelkit.check]\nonly-bundled = []")
    assert len(checking.findings(bundled, "unexpected-library")) == 2


def test_the_hook_is_not_bundled_but_a_vendors_library_is(wheels, target, cublas_package):
    assert wheelkit.check(cublas_package.wheel, only_bundled=[]).ok
    copied = wheels.package(target, small_wheels.plain(target), fakes.cublas(target))
    assert checking.findings(copied, "unexpected-library", only_bundled="cudart")
    assert not checking.findings(copied, "unexpected-library", only_bundled="cublas")


@pytest.mark.on_host(LINUX)
def test_one_vendors_code_does_not_serve_the_others_gpu(kernels, wheels, tmp_path):
    amd = wheels.package(LINUX, gpu_code.amd_module({"gfx942": b"code"}, tmp_path))
    trips("architecture-not-covered", kernels("sm_80 compute_90"), amd, require_arch="gfx942")
    assert not wheelkit.check(amd, require_arch="sm_80").ok


def test_a_library_that_split_renames_is_still_the_projects_own(wheels):
    weight = (
        f"EXPORT const unsigned char weight[] = {{{str(list(Random(0).randbytes(30_000)))[1:-1]}}};"
    )
    own, data = (
        small_wheels.dep(LINUX, small_wheels.DEP + weight),
        {"pkg/data": Random(1).randbytes(30_000)},
    )
    stock = wheels.package(LINUX, small_wheels.dep_user(LINUX, own), own, files=data)
    (report,) = wheelkit.repair(stock, folder := wheels.folder(), split="55kB").wheels

    assert wheelkit.check(folder, release=True, only_bundled=[]).ok
    assert not wheelkit.check(report.companions, release=True).ok
