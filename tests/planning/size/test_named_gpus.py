"""People name the GPU that they have, and what counts is whether its kernels run."""

import pytest

import wheelkit
from tests.support import checking, gpu_code
from tests.support.gpu_code import cuda_library, extracted
from tests.support.published import published_wheel
from tests.support.summing_libraries import package
from tests.support.targets import LINUX

pytestmark = pytest.mark.on_host(LINUX)
TAG = "py3-none-manylinux_2_39_x86_64"
# As in onnxruntime: most files are for every GPU, and some are for one chip alone.
MIXED = ("sm_75 sm_80 sm_90a", "sm_90a", "sm_120a")
AMPERE = ("sm_80 sm_90a", "sm_80 sm_86", "sm_90a")


def cubins(result, folder):
    """The architecture of each piece of code that cuobjdump finds in the repaired library."""
    return [name.partition(".")[0] for name, _ in extracted(result.site / "pkg/libk.so", folder)]


def test_what_nvcc_adds_when_it_links_is_no_kernel(build_machine, wheels, tmp_path):
    stock = cuda_library("sm_80 sm_90a", linked_by_nvcc=True)
    wheel = wheels.package(TAG, stock)
    assert "sm_75.cubin" in dict(extracted(stock, tmp_path / "x"))

    assert wheelkit.show(stock).wheels[0].binaries[0].gpu_architectures == ("sm_80", "sm_90a")
    assert wheelkit.check(wheel, require_arch="sm_80").ok
    assert not wheelkit.check(wheel, require_arch="sm_75").ok
    assert build_machine.refusal(wheel, keep_arch="T4").findings("unused-pattern")
    result = build_machine.repair(wheel, keep_arch="A100")
    assert cubins(result, tmp_path / "x") == ["sm_75", "sm_80"]
    assert not result.findings("kernels-untouched")


@pytest.mark.parametrize(
    ("files", "keep", "left"),
    [
        (MIXED, "A100", "sm_120a sm_80 sm_90a"),
        (MIXED, "sm_90", "sm_120a sm_90a sm_90a"),
        (AMPERE, "sm_86", "sm_80 sm_80 sm_86 sm_90a"),
        (AMPERE, "sm_80", "sm_80 sm_80 sm_90a"),
        (("sm_80 sm_90 sm_90a", "sm_80 sm_90"), "sm_90a", "sm_90 sm_90a"),
    ],
)
def test_a_kept_gpu_keeps_all_that_it_can_use(build_machine, wheels, tmp_path, files, keep, left):
    result = build_machine.repair(wheels.package(TAG, cuda_library(*files)), keep_arch=keep)
    assert cubins(result, tmp_path / "x") == left.split()


def test_a_gpu_that_compiles_ptx_is_told_of_the_driver(build_machine, wheels):
    wheel = wheels.package(TAG, cuda_library("sm_80 compute_90"))

    (note,) = checking.findings(wheel, "runs-from-ptx", require_arch="A100,B200")
    assert "On B200 (sm_100), the driver" in note.message
    assert "a driver as new as the CUDA toolkit" in note.message
    assert not checking.findings(wheel, "runs-from-ptx", require_arch="A100")
    assert build_machine.refusal(wheel, keep_arch="sm_98").findings("unused-pattern")

    everything = wheels.package(TAG, cuda_library(*["sm_75 sm_80 sm_90 sm_90a compute_90"] * 2))
    result = build_machine.repair(everything, drop_arch="H100")
    assert "a driver as new as" in result.findings("gpu-architecture-dropped")[0].message


def test_a_dropped_product_leaves_the_code_that_other_gpus_need(build_machine, wheels, tmp_path):
    result = build_machine.repair(wheels.package(TAG, cuda_library(*AMPERE)), drop_arch="A100")

    assert cubins(result, tmp_path / "x") == ["sm_80", "sm_86", "sm_90a", "sm_90a"]
    (warning,) = result.findings("unused-pattern")
    assert "Ampere (sm_86) and Ada (sm_89)" in warning.message
    assert warning.fix.endswith("--drop-arch sm_80.")


def test_orin_does_not_run_the_code_of_other_ampere_chips(wheels):
    wheel = wheels.package(TAG, cuda_library("sm_80 compute_90"))
    (error,) = checking.findings(wheel, "architecture-not-covered", require_arch="Jetson Orin")
    assert ("Jetson Orin (sm_87)" in error.message, "CUDA 13.2" in error.fix) == (True, True)
    assert wheelkit.check(wheel, require_arch="RTX 3090").ok


def test_amds_modes_count(build_machine, tmp_path):
    codes = {"gfx90a:xnack-": b"usual", "gfx90a:xnack+": b"special", "gfx942": b"newer"}
    stock = package(build_machine.folder, LINUX, gpu_code.amd_module(codes, tmp_path))

    result = build_machine.repair(stock, drop_arch="gfx90a:xnack-")
    (loss,) = result.findings("gpu-architecture-dropped")
    assert (loss.severity, "drops gfx90a GPUs" in loss.message) == ("warning", True)
    assert list(build_machine.repair(stock, keep_arch="MI250").actions("drop-arch").values()) == [
        "gfx942"
    ]


def test_a_wheel_of_vendors_libraries_is_only_said_to_be_left_alone(build_machine, wheels):
    wheel = wheels.package(TAG, files={"pkg/libcublas.so.12": cuda_library("sm_75 sm_80")})
    result = build_machine.repair(wheel, keep_arch="sm_80")
    assert result.findings("kernels-untouched")
    assert not result.findings("unused-pattern")


@pytest.mark.large
@pytest.mark.parametrize("gpu", ["A100", "H100"])
def test_onnxruntime_gives_a_wheel_for_one_gpu(gpu, tmp_path):
    stock = published_wheel("onnxruntime-gpu", LINUX)
    (report,) = wheelkit.repair(stock, tmp_path, keep_arch=gpu).wheels

    (loss,) = (each for each in report.findings if each.rule == "gpu-architecture-dropped")
    chips = {"A100": "Ampere (sm_80, sm_86) and Ada (sm_89)", "H100": "Hopper (sm_90)"}[gpu]
    assert f"{chips} GPUs keep all their kernels" in loss.message
    assert next(tmp_path.glob("*.whl")).stat().st_size < 0.8 * stock.stat().st_size
