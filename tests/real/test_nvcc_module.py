"""A module that nvcc compiled: against a logging stand-in for cudart, and on a real GPU."""

import pytest

from tests.support import fakes
from tests.support.compilers import NATIVE, extension, library
from tests.support.nvcc import cuda_object, cuda_toolkit
from tests.support.published import published_site
from tests.support.repairing import repair
from tests.support.targets import LINUX

pytestmark = pytest.mark.only_on(LINUX)

IMPORT = "import ctypes, pkg; matrix = (ctypes.c_float * 4)(1, 2, 3, 4)\n"
LAUNCH = "print('status', pkg.c.launch(matrix)); print('exiting')\n"


def _stand_in(target, name, source):
    return library(target, name, source, versions=f"{name} {{ global: *; }};")


@pytest.fixture(scope="module")
def cublas_stand_in(target):
    source = "EXPORT void cublasCreate_v2(void) {} EXPORT void cublasSgemm_v2(void) {}"
    return _stand_in(target, "libcublas.so.13", source)


@pytest.fixture(scope="module")
def logging_cudart(target):
    return _stand_in(target, "libcudart.so.13", NATIVE / "logging_cudart.c")


@pytest.fixture(scope="module")
def repaired(target, tmp_path_factory, cublas_stand_in):
    ext = extension(
        target,
        cuda_object(NATIVE / "kernels.cu"),
        links=[cuda_toolkit() / "lib/libcudart.so.13", cublas_stand_in],
        ldflags=["-lstdc++"],
        compiler="gcc",
    )
    folder = tmp_path_factory.mktemp("nvcc")
    return repair(fakes.package(folder, target, ext), folder)


@pytest.fixture(scope="module")
def eager_log(python, repaired, logging_cudart, cublas_stand_in):
    preload = [logging_cudart, cublas_stand_in]
    log = python.run(IMPORT + LAUNCH, repaired.stock_site, preload=preload).lines
    for call in ("RegisterFunction 0 scale", "RegisterVar 0 offset", "LaunchKernel 4 scale"):
        assert f"cudart: {call}" in log
    assert log[-2:] == ["exiting", "cudart: UnregisterFatBinary 0"]
    return log


def test_launch_fails_cleanly_without_cudart(python, repaired):
    assert "ImportError: libcudart" in python.run(IMPORT, repaired.stock_site).stderr
    lines = python.run(IMPORT + LAUNCH, repaired.site).lines
    assert lines == [f"status {fakes.CUDA_ERROR_INSUFFICIENT_DRIVER}", "exiting"]


def test_lazy_build_makes_the_eager_builds_calls(python, repaired, logging_cudart, eager_log):
    env = fakes.found_in(logging_cudart)
    assert python.run(IMPORT + LAUNCH, repaired.site, env=env).lines == eager_log


def test_replay_makes_the_eager_builds_calls(python, repaired, logging_cudart, eager_log):
    code = f"{IMPORT}ctypes.CDLL({str(logging_cudart)!r})\n{LAUNCH}"
    assert python.run(code, repaired.site).lines == eager_log


def test_real_cudart_accepts_the_replay(python, repaired, cublas_stand_in):
    """Without a driver it answers with an error of its own; with one, it launches."""
    cudart = cuda_toolkit() / "lib/libcudart.so.13"
    eager = python.run(IMPORT + LAUNCH, repaired.stock_site, preload=[cudart, cublas_stand_in])
    late = python.run(f"{IMPORT}ctypes.CDLL({str(cudart)!r})\n{LAUNCH}", repaired.site)
    assert (late.lines, late.stderr) == (eager.lines, "")


@pytest.mark.gpu
def test_kernel_and_cublas_product_match_the_eager_build(python, target, repaired):
    sites = [published_site(name, target) for name in ("nvidia-cuda-runtime", "nvidia-cublas")]
    work = "print(pkg.c.launch(matrix), *matrix); print(pkg.c.square(matrix), *matrix)"
    env = {"LD_LIBRARY_PATH": [site / "nvidia/cu13/lib" for site in sites]}
    eager = python.run(IMPORT + work, repaired.stock_site, env=env, hide_gpu_libraries=False)
    assert eager.lines == ["0 11.0 21.0 31.0 41.0", "0 772.0 1092.0 1612.0 2332.0"]

    lazy = python.run(IMPORT + work, repaired.site, *sites, hide_gpu_libraries=False)
    assert lazy.lines == eager.lines
    arrive_late = f"sys.path += {[str(site) for site in sites]!r}\n"
    assert python.run(IMPORT + arrive_late + work, repaired.site).lines == eager.lines


@pytest.mark.gpu
@pytest.mark.parametrize(
    "options",
    [{"compress_kernels": True}, {"drop_arch": "sm_*"}, {"compress_kernels": True, "strip": True}],
)
def test_pruned_and_recompressed_kernels_launch(python, target, repaired, tmp_path, options):
    """Without its machine code, the driver compiles the module's PTX."""
    edited = repair(repaired.stock, tmp_path, **options)
    assert {"compress-kernels", "drop-arch"} & {each.kind for each in edited.report.actions}
    sites = [published_site(name, target) for name in ("nvidia-cuda-runtime", "nvidia-cublas")]
    code = f"{IMPORT}print(pkg.c.launch(matrix), *matrix)"
    launched = python.run(code, edited.site, *sites, hide_gpu_libraries=False)
    assert launched.lines == ["0 11.0 21.0 31.0 41.0"]
