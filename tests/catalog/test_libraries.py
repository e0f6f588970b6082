"""The built-in entries: which files they match, and where they are installed."""

import subprocess
import sys

import pytest
from packaging.requirements import Requirement

from wheelkit.catalog import load_catalog
from wheelkit.catalog.library import DATA

CATALOG = load_catalog()


def format_of(file_name):
    return "pe" if file_name.lower().endswith(".dll") else "elf"


def match(file_name):
    return CATALOG.match(file_name, format_of(file_name))


def names(libraries):
    return {library.name for library in libraries}


@pytest.mark.parametrize(
    ("file_name", "name", "cuda_major"),
    [
        ("libcudart.so.12", "cudart", 12),
        ("libcudart.so.11.0", "cudart", 11),
        ("cudart64_110.dll", "cudart", 11),
        ("CUDART64_13.DLL", "cudart", 13),
        ("libcudart.so", "cudart", None),
        ("libcuda.so.1", "cuda-driver", None),
        ("nvcuda.dll", "cuda-driver", None),
        ("libnvidia-ml.so.1", "nvml", None),
        ("libcublas.so.12", "cublas", 12),
        ("libcublasLt.so.13", "cublaslt", 13),
        ("cublasLt64_12.dll", "cublaslt", 12),
        ("libcufft.so.11", "cufft", 12),
        ("cufft64_12.dll", "cufft", 13),
        ("libcurand.so.10", "curand", None),
        ("libcusolver.so.11", "cusolver", None),
        ("libcusolver.so.12", "cusolver", 13),
        ("libcusparse.so.12", "cusparse", None),
        ("libcusparseLt.so.0", "cusparselt", None),
        ("nvrtc64_120_0.dll", "nvrtc", 12),
        ("nvrtc64_112_0.dll", "nvrtc", 11),
        ("libnvrtc-builtins.so.12.9", "nvrtc", 12),
        ("nvJitLink_130_0.dll", "nvjitlink", 13),
        ("libnppicc.so.12", "npp", 12),
        ("nppial64_133_0.dll", "npp", 13),
        ("cupti64_2025.1.1.dll", "cupti", None),
        ("libcudnn.so.9", "cudnn", None),
        ("libcudnn_ops_infer.so.8", "cudnn", None),
        ("cudnn_graph64_9.dll", "cudnn", None),
        ("libnvinfer.so.10", "tensorrt", None),
        ("nvinfer_plugin_10.dll", "tensorrt-plugin", None),
        ("libamdhip64.so.6", "hip", None),
        ("amdhip64_7.dll", "hip", None),
        ("libhipblaslt.so.1", "hipblaslt", None),
        ("DirectML.dll", "directml", None),
        ("webgpu_dawn.dll", "dawn", None),
        ("opencl.dll", "opencl", None),
        ("libvulkan.so.1", "vulkan", None),
        ("ze_loader.dll", "level-zero", None),
        ("libtensorrt_rtx.so.1", "tensorrt-rtx", None),
        ("tensorrt_onnxparser_rtx_1_7.dll", "tensorrt-rtx-onnx", None),
        ("libnvinfer_vc_plugin.so.10", "tensorrt-vc-plugin", None),
    ],
)
def test_a_file_names_its_library_and_cuda_major(file_name, name, cuda_major):
    claimants = [lib for lib in CATALOG.libraries if lib.has_file(file_name, format_of(file_name))]
    assert names(claimants) == {name}
    assert match(file_name).cuda_major(file_name) == cuda_major


@pytest.mark.parametrize(
    "file_name",
    [
        "libcublas-1a2b3c4d.so.12",
        "libcublas-lazy-1a2b3c4d.so.12",
        "cublas64_12-1a2b3c4d.dll",
        "libcudnn_ops-1a2b3c4d.so.9",
        "cudnn_ops64_9-1a2b3c4d.dll",
        "LIBCUBLAS.so.12",
        "libcurl.so.4",
        "libc10d_cuda.so",
        "libnvidia-container.so.1",
        "nvvm64_40_0.dll",
    ],
)
def test_renamed_copies_and_lookalikes_match_nothing(file_name):
    assert match(file_name) is None


def test_groups():
    assert CATALOG.groups == {"gpu", "cuda", "rocm", "directx", "oneapi", "opencl", "vulkan"}
    assert names(lib for lib in CATALOG.libraries if not lib.in_group("gpu")) == {
        "d3d12",
        "dxgi",
        "torch",
    }
    assert CATALOG.named("cuBLAS").in_group("cuda")
    assert not CATALOG.named("cublas").in_group("rocm")


def test_drivers_and_families():
    drivers = names(lib for lib in CATALOG.libraries if lib.driver)
    parts = {"nvidia-driver", "amd-driver", "intel-driver", "wsl-driver"}
    assert drivers == {"cuda-driver", "nvml", "nvcuvid", "nvenc", *parts}
    families = {name: CATALOG.named(name).family for name in ("cublaslt", "hipfft", "cudnn")}
    assert families == {"cublaslt": "cuda-toolkit", "hipfft": "rocm", "cudnn": None}
    assert CATALOG.named("cufft").homes == ("CUDA_PATH", "CUDA_HOME")


@pytest.mark.parametrize(
    ("format", "arch", "cuda_major", "folders"),
    [
        ("elf", "x86_64", 12, ("nvidia/cublas/lib",)),
        ("elf", "aarch64", 13, ("nvidia/cu13/lib",)),
        ("elf", "x86_64", None, ("nvidia/cu13/lib", "nvidia/cublas/lib")),
        ("pe", "x86_64", 11, ("nvidia/cublas/bin",)),
        ("pe", "x86_64", 13, ("nvidia/cu13/bin/x86_64",)),
        ("pe", "aarch64", 13, ("nvidia/cu13/bin/arm64",)),
    ],
)
def test_pip_folders_follow_the_cuda_major(format, arch, cuda_major, folders):
    assert CATALOG.named("cublaslt").pip_folders(format, arch, cuda_major) == folders


def test_all_pip_folders_have_no_repeats_and_no_other_major():
    folders = CATALOG.pip_folders("elf", "x86_64", 12)
    assert len(folders) == len(set(folders))
    assert {"nvidia/cudnn/lib", "cuquantum/lib", "tensorrt_libs"} <= set(folders)
    assert "nvidia/cu13/lib" not in folders
    assert CATALOG.pip_folders("elf", "x86_64", None)[0] == "nvidia/cu13/lib"


@pytest.mark.parametrize(
    ("name", "cuda_major", "advice"),
    [
        ("cublas", 12, "pip install nvidia-cublas-cu12"),
        ("cublas", 13, "pip install nvidia-cublas"),
        ("cublas", 10, "install cuBLAS"),
        ("cufile", None, "pip install nvidia-cufile (CUDA 13) or nvidia-cufile-cu12 (CUDA 12)"),
        ("tensorrt-onnx", 12, "pip install tensorrt-cu12-libs"),
        ("cuda-driver", 12, "install the NVIDIA driver"),
    ],
)
def test_advice(name, cuda_major, advice):
    assert CATALOG.named(name).advice(cuda_major) == advice


@pytest.mark.parametrize(
    ("file_name", "cuda_major", "companions"),
    [
        ("libnvrtc.so.12", None, ("libnvrtc-builtins.so.12.*",)),
        ("nvrtc64_130_0.dll", 12, ("nvrtc-builtins64_13*.dll",)),
        ("libcufft.so.11", None, ("libnvJitLink.so.12",)),
        ("cutensor.dll", 12, ("cublasLt64_12.dll",)),
        ("libcudnn.so.9", None, ("libcudnn_*.so.9",)),
        ("libnvinfer.so.10", 12, ("libnvinfer_builder_resource*.so.10.*",)),
        ("libcudart.so.12", 12, ()),
    ],
)
def test_companions(file_name, cuda_major, companions):
    assert match(file_name).companions(file_name, format_of(file_name), cuda_major) == companions


def test_only_building_needs_tensorrts_resources():
    tensorrt = CATALOG.named("tensorrt")
    assert tensorrt.needs_companions("createInferBuilder_INTERNAL")
    for symbol in ("getInferLibVersion", "createInferRuntime_INTERNAL", "getPluginRegistry"):
        assert not tensorrt.needs_companions(symbol)
    assert CATALOG.named("cudnn").needs_companions("cudnnGetVersion")


@pytest.mark.parametrize("globs", ["acme_build*", "!acme_version", ["acme_*", "!*_version"]])
def test_companions_for(globs):
    acme = load_catalog({"acme": {"files": "acme.dll", "companions-for": globs}}).named("acme")
    assert acme.needs_companions("acme_build")
    assert not acme.needs_companions("acme_version")


@pytest.mark.parametrize(
    ("text", "supplied", "cuda_major"),
    [
        ("nvidia-cublas-cu12", {"cublas", "cublaslt"}, 12),
        ("NVIDIA_cuBLAS_cu11>=11.1", {"cublas", "cublaslt"}, 11),
        ("nvidia-cufft==12.0.0.61", {"cufft"}, 13),
        ("nvidia-cusparse~=12.6", {"cusparse"}, 13),
        ("nvidia-cuda-runtime==14.*", {"cudart"}, 14),
        ("nvidia-nccl-cu13==2.30.7; sys_platform == 'linux'", {"nccl"}, 13),
        ("cuda-toolkit[cudart,cuFFT]==13.0.*", {"cudart", "cufft", "nvjitlink"}, 13),
        ("cuda-toolkit[cudart]>=12.4,<13", {"cudart"}, 12),
        ("cuda-toolkit[cudart]>=12,<13.1", {"cudart"}, None),
        ("cuda-toolkit>=12", set(), None),
        ("nvidia-cuda-nvcc-cu12", set(), 12),
        ("numpy==13", set(), None),
    ],
)
def test_requirements(text, supplied, cuda_major):
    assert names(CATALOG.supplied_by(Requirement(text))) == supplied
    assert CATALOG.cuda_major_of_requirement(Requirement(text)) == cuda_major


def test_metapackages():
    everything = CATALOG.supplied_by(Requirement("cuda-toolkit[all]"))
    toolkit = [lib for lib in CATALOG.libraries if lib.family == "cuda-toolkit"]
    assert list(everything) == toolkit
    assert {"custatevec", "cutensornet"} <= names(
        CATALOG.supplied_by(Requirement("cuquantum-cu12"))
    )


def test_each_library_has_one_function_table():
    assert {path.stem for path in (DATA / "functions").iterdir()} == names(CATALOG.libraries)
    assert all(
        bool(lib.functions.failures.values) == lib.has_symbol_rules for lib in CATALOG.libraries
    )


def test_loading_and_matching_read_no_function_table():
    code = """
import sys
sys.addaudithook(lambda event, args: event == "open" and print(args[0]))
from wheelkit.catalog import load_catalog
load_catalog().match("libcublas.so.12", "elf").owns("cublasCreate_v2")
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    opened = [line for line in done.stdout.splitlines() if line.endswith(".toml")]
    assert opened == [str(DATA / "libraries.toml")]
