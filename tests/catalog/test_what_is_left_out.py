"""Libraries that must come from the user's driver, ROCm or framework."""

import sys

import pytest
from packaging.requirements import Requirement

from tests.execution.running import check_run, pure_wheel
from tests.support import fakes
from tests.support.cache import CACHE
from tests.support.checking import severities
from tests.support.compilers import extension, library
from tests.support.targets import LINUX
from wheelkit.catalog import load_catalog
from wheelkit.catalog.suppliers import supplier_named
from wheelkit.core.errors import UsageError

CATALOG = load_catalog()

# src/nvc_info.c of libnvidia-container, without the loaders that any vendor's driver serves.
NVIDIA_PARTS = """allocator cbl cfg compiler eglcore fatbinaryloader fbc glcore glsi glvkspirv
    gpucomp ifr ngx nscq nvvm opencl opticalflow pkcs11 pkcs11-openssl3 ptxjitcompiler rtcore
    tileiras tls"""
DRIVER_STEMS = """GLX_nvidia EGL_nvidia GLESv2_nvidia GLESv1_CM_nvidia vdpau_nvidia nvoptix
    cudadebugger dxcore amdocl64 igdrcl ze_intel_gpu"""
DRIVER_DLLS = """nvapi64 nvofapi64 NvFBC64 nvoptix nvcuda64 nvcudadebugger nvopencl64
    nvptxJitCompiler64 amdocl64 amfrt64 atiadlxx igdrcl64 ze_intel_gpu64"""
# rocm_sdk/_dist_info.py of TheRock.
ROCM_STEMS = """amdhip64 hiprtc hsa-runtime64 roctx64 rocprofiler-sdk rocprofiler-sdk-roctx
    roctracer64 rocm_sysdeps_liblzma rocm_sysdeps_sqlite3 rocm-openblas amd_comgr amd_comgr_loader
    hipfile rocm_kpack rocm_smi64 rocdecode rocjpeg amd_smi rocdxg rpp hipblas hipblaslt hipfft
    hiprand hipsparse hipsparselt hipsolver rccl MIOpen origami hipdnn_backend"""
ROCM_DLLS = """amdhip64_7 hiprtc0702 hiprtc07013 hiprtc-builtins07013 amd_comgr0713 amd_comgr_3
    rocm-openblas rocm_kpack libhipblaslt hipfft hiprand hipsparse hipsolver MIOpen origami
    hipdnn_backend"""


def files(stems, dlls):
    return [f"lib{stem}.so.1" for stem in stems.split()] + [f"{stem}.dll" for stem in dlls.split()]


def entry(file_name):
    return CATALOG.match(file_name, "pe" if file_name.endswith(".dll") else "elf")


def caller(target, file_name, function):
    """A library whose function gives 42, and a module whose `run` calls it."""
    gpu = library(target, file_name, f"EXPORT int {function}(void) {{ return 42; }}")
    source = f"IMPORT int {function}(void); EXPORT int run(void) {{ return {function}(); }}"
    return gpu, extension(target, source, links=[gpu])


def test_every_part_of_a_driver_is_one():
    stems = " ".join(f"nvidia-{part}" for part in NVIDIA_PARTS.split())
    names = files(f"{stems} {DRIVER_STEMS}", DRIVER_DLLS)
    assert [name for name in names if not (entry(name) and entry(name).driver)] == []


def test_every_library_of_rocm_has_a_distribution():
    names = files(ROCM_STEMS, ROCM_DLLS)
    assert [name for name in names if not (entry(name) and entry(name).distributions)] == []


@pytest.mark.parametrize(
    ("elf", "pe", "function"),
    [
        ("libnvidia-opticalflow.so.1", "nvofapi64.dll", "NvOFAPICreateInstanceCuda"),
        ("libdxcore.so", "amfrt64.dll", "part"),
        ("libhsa-runtime64.so.1", "hiprtc07013.dll", "hsa_init"),
        ("libamd_comgr.so.3", "amd_comgr0713.dll", "amd_comgr_create_data"),
        ("librocjpeg.so.1", "rocm_kpack.dll", "part"),
    ],
)
def test_it_is_not_bundled_and_the_package_imports(
    build_machine, python, target, elf, pe, function
):
    gpu, ext = caller(target, target.pick(elf=elf, pe=pe), function)
    stock = fakes.package(build_machine.folder, target, ext)
    result = build_machine.repair(stock, add_path=build_machine.host(gpu), lazy="gpu")
    assert result.bundled == []
    assert python.run("import pkg; print('imported')", result.site).lines == ["imported"]
    assert python.run(fakes.RUN, result.site, preload=[gpu]).lines == ["42"]


def test_a_part_of_a_driver_is_not_bundled_on_request(build_machine, target):
    gpu, ext = caller(target, target.pick(elf="libnvoptix.so.1", pe="nvoptix.dll"), "part")
    stock = fakes.package(build_machine.folder, target, ext)
    refused = build_machine.refusal(stock, add_path=build_machine.host(gpu), vendor=gpu.name)
    assert refused.findings("vendored-driver")


@pytest.mark.only_on(LINUX)
def test_a_bundled_hip_runtime_brings_its_own_hsa(build_machine, python, target):
    hsa = library(target, "libhsa-runtime64.so.1", "EXPORT int hsa_init(void) { return 42; }")
    source = "IMPORT int hsa_init(void); EXPORT int hipInit(void) { return hsa_init(); }"
    hip = library(target, "libamdhip64.so.7", source, links=[hsa])
    source = "IMPORT int hipInit(void); EXPORT int run(void) { return hipInit(); }"
    stock = fakes.package(build_machine.folder, target, extension(target, source, links=[hip]))
    result = build_machine.repair(stock, add_path=build_machine.host(hip, hsa), vendor="hip")
    assert python.run(fakes.RUN, result.site).lines == ["42"]


@pytest.mark.parametrize("family", ["", "_gfx110X_all", "_gfx1151"])
def test_repair_finds_rocblas_for_any_gpu_family(build_machine, target, monkeypatch, family):
    gpu, ext = caller(target, target.pick(elf="librocblas.so.5", pe="rocblas.dll"), "rocblas_sdot")
    folder = f"[site]/_rocm_sdk_libraries{family}/{target.pick(elf='lib', pe='bin')}"
    site = build_machine.host(gpu, folder=folder).parents[1]
    monkeypatch.setattr(sys, "path", [*sys.path, str(site)])
    result = build_machine.repair(
        fakes.package(build_machine.folder, target, ext), vendor="rocblas"
    )
    assert result.bundled == [f"pkg.libs/{gpu.name}"]


@pytest.mark.parametrize(
    ("requirement", "supplied"),
    [
        ("rocm-sdk-libraries", {"rocblas"}),
        ("rocm-sdk-libraries-gfx110X-all", {"rocblas"}),
        ("rocm_sdk_libraries_gfx1151==7.13.0", {"rocblas"}),
        ("rocm[libraries]", {"hip", "rocblas"}),
        ("rocm[devel]", {"hip"}),
        ("rocm-docs-core", set()),
    ],
)
def test_rocms_requirements(requirement, supplied):
    names = {library.name for library in CATALOG.supplied_by(Requirement(requirement))}
    assert names & {"hip", "rocblas"} == supplied


def test_a_run_notices_a_search_for_any_gpu_family(python, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WINEPREFIX", str(CACHE / "wine"))
    source = """from contextlib import suppress
from importlib.metadata import version
with suppress(ImportError): import _rocm_sdk_libraries_gfx1151
with suppress(ImportError): version("rocm-sdk-libraries-gfx110X-all")
"""
    demands = check_run(pure_wheel(tmp_path, source), python).execution["python_demands"]
    subjects = [demand["subject"] for demand in demands]
    assert subjects == ["_rocm_sdk_libraries_gfx1151", "rocm-sdk-libraries-gfx110x-all"]


@pytest.mark.parametrize("folder", ["acme/*/lib", "**/lib"])
def test_only_a_folders_first_part_may_be_a_glob(folder):
    with pytest.raises(UsageError, match="only in its first part"):
        load_catalog({"acme": {"files": "libacme.so", "pip": {"name": "acme", "linux": folder}}})


@pytest.mark.parametrize(
    ("elf", "pe", "function", "on_linux", "on_windows"),
    [
        ("libcudnn.so.9", "cudnn64_9.dll", "cudnnCreate", "warning", "warning"),
        ("libamdhip64.so.7", "amdhip64_7.dll", "hipInit", "warning", "warning"),
        ("libcusparseLt.so.0", "cusparseLt.dll", "cusparseLtInit", "warning", "error"),
        ("libnvinfer.so.10", "nvinfer_10.dll", "getInferLibVersion", "error", "error"),
        ("libnppc.so.12", "nppc64_12.dll", "nppGetLibVersion", "error", "error"),
        ("libcutensor.so.2", "cutensor.dll", "cutensorCreate", "error", "error"),
    ],
)
def test_what_torch_supplies(wheels, target, elf, pe, function, on_linux, on_windows):
    _, ext = caller(target, target.pick(elf=elf, pe=pe), function)
    wheel = wheels.package(target, ext, metadata=["Requires-Dist: Torch>=2"])
    assert severities(wheel, "eager-gpu-import") == {target.pick(elf=on_linux, pe=on_windows)}


def test_frameworks_name_entries():
    torch = supplier_named("torch")
    names = {*torch.brings["linux"], *torch.brings["windows"], *torch.brings_since}
    assert names <= {library.name for library in CATALOG.libraries}
