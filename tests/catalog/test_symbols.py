"""What the built-in entries say of single exports."""

import pytest

from wheelkit.catalog import load_catalog
from wheelkit.proxy.failure import Failure, Registration, Write, Zeros

CATALOG = load_catalog()
DXGI_ERROR_UNSUPPORTED = 0x887A0004 - 2**32


@pytest.mark.parametrize(
    ("symbol", "owners"),
    [
        ("cuInit", {"cuda-driver"}),
        ("cuFileRead", {"cufile"}),
        ("cudaMemcpy_ptds", {"cudart"}),
        ("__cudaPushCallConfiguration", {"cudart"}),
        ("cublasSgemm_v2_64", {"cublas"}),
        ("cublasLtMatmul", {"cublaslt"}),
        ("cusparseLtInit", {"cusparselt"}),
        ("cutensorMgCreate", {"cutensormg"}),
        ("cutensornetCreate", {"cutensornet"}),
        ("__nvJitLinkCreate_12_8", {"nvjitlink"}),
        ("hipMalloc", {"hip"}),
        ("hipblasLtMatmul", {"hipblaslt"}),
        ("ncclAllReduce", {"nccl", "rccl"}),
        ("initLibNvInferPlugins", {"tensorrt-plugin"}),
        ("createNvOnnxParser_INTERNAL", {"tensorrt-onnx", "tensorrt-rtx-onnx"}),
        ("getInferLibVersion", {"tensorrt", "tensorrt-lean", "tensorrt-dispatch", "tensorrt-rtx"}),
        ("hipsparseLtInit", {"hipsparselt"}),
        ("roctxRangePushA", {"roctx"}),
        ("roctracer_start", {"roctracer"}),
        ("zeInit", {"level-zero"}),
        ("zesvd_", set()),
        ("clFinish", {"opencl"}),
        ("__cudaRegisterLinkedBinary_1a2b_k_cu", set()),
        ("close", set()),
        ("clock_gettime", set()),
        ("curl_easy_init", set()),
        ("cuserid", set()),
        ("getenv", set()),
    ],
)
def test_a_symbol_belongs_only_to_libraries_that_export_it(symbol, owners):
    assert {library.name for library in CATALOG.libraries if library.owns(symbol)} == owners


@pytest.mark.parametrize(
    ("name", "symbol", "failure"),
    [
        ("cudart", "cudaMallocAsync_ptsz", Failure(35)),
        ("cudart", "cudaFunctionOfALaterRelease", Failure(35)),
        ("cudart", "cudaGetLastError", Failure(35)),
        # Anything but 0 makes `<<<...>>>` skip the launch.
        ("cudart", "__cudaPushCallConfiguration", Failure(35)),
        ("cudart", "cudaGetDeviceCount", Failure(35, (Write(0, 0),))),
        ("cudart", "cudaGetErrorString", Failure("the CUDA runtime could not be loaded")),
        ("cudart", "cudaCreateChannelDesc", Failure(Zeros(20, by_value=True))),
        ("cuda-driver", "cuInit", Failure(100)),
        (
            "cuda-driver",
            "cuGetErrorString",
            Failure(0, (Write(1, "the CUDA driver could not be loaded", None),)),
        ),
        ("nvml", "nvmlInit_v2", Failure(12)),
        ("cublas", "cublasGetVersion_v2", Failure(1, (Write(1, 0),))),
        ("cublas", "cublasZdotc", None),
        ("cufft", "cufftPlan1d", Failure(7)),
        ("cudnn", "cudnnGetVersion", Failure(0)),
        ("nvrtc", "nvrtcGetErrorString", Failure("NVRTC could not be loaded")),
        ("nvrtc", "nvrtcGetProgramLogSize", Failure(11, (Write(1, 1, None),))),
        ("npp", "nppGetLibVersion", Failure(Zeros(12))),
        ("npp", "nppiMalloc_8u_C1", Failure(0)),
        ("cufile", "cuFileRead", Failure(-5001)),
        ("nvshmem", "nvshmem_malloc", Failure(0)),
        ("nvshmem", "nvshmem_barrier_all", None),
        ("nvshmem", "nvshmem_int_g", None),
        ("tensorrt", "createInferBuilder_INTERNAL", Failure(0)),
        ("hip", "hipGetDeviceCount", Failure(100, (Write(0, 0),))),
        ("hip", "hiprtcGetErrorString", Failure("the HIP runtime could not be loaded")),
        ("opencl", "clGetPlatformIDs", Failure(-1001, (Write(2, 0),))),
        ("opencl", "clCreateBuffer", Failure(0, (Write(4, -1001),))),
        ("opencl", "clCreateObjectOfALaterRelease", None),
        ("vulkan", "vkCreateInstance", Failure(-9)),
        ("vulkan", "vkGetInstanceProcAddr", Failure(0)),
        ("vulkan", "vkGetPhysicalDeviceWin32PresentationSupportKHR", Failure(0)),
        ("directml", "DMLCreateDevice1", Failure(DXGI_ERROR_UNSUPPORTED, (Write(4, 0, None),))),
        ("dxgi", "CreateDXGIFactory2", Failure(DXGI_ERROR_UNSUPPORTED, (Write(2, 0, None),))),
        ("dawn", "wgpuCreateInstance", Failure(0)),
    ],
)
def test_failure_values(name, symbol, failure):
    assert CATALOG.named(name).failure(symbol) == failure


def test_a_64_bit_argument_moves_the_out_parameter_on_32_bit_x86():
    opencl = CATALOG.named("opencl")
    assert opencl.failure("clCreateBuffer", "i686").writes == (Write(5, -1001),)
    assert opencl.failure("clGetPlatformIDs", "i686").writes == (Write(2, 0),)


def test_registrations_are_recorded_and_never_fail():
    cudart, hip = CATALOG.named("cudart"), CATALOG.named("hip")
    assert cudart.registration("__cudaRegisterFatBinary") == Registration("open", 1)
    assert cudart.registration("__cudaRegisterFunction") == Registration("use", 10)
    assert hip.registration("__hipUnregisterFatBinary") == Registration("close", 1)
    assert cudart.registration("cudaMalloc") is None
    answered = {
        symbol
        for library in (cudart, hip)
        for symbol in library.functions.registrations
        if library.failure(symbol)
    }
    assert answered == {"__cudaInitModule"}
    assert cudart.failure("__cudaRegisterThingOfALaterRelease") is None


def test_variables_are_not_functions():
    cutensor = CATALOG.named("cutensor")
    assert cutensor.owns("CUTENSOR_COMPUTE_DESC_32F")
    assert cutensor.is_variable("CUTENSOR_COMPUTE_DESC_32F")
    assert cutensor.is_known_function("cutensorCreate")
    assert cutensor.owns("cutensorCount")
    assert not cutensor.is_known_function("cutensorCount")


def test_ordinals():
    assert CATALOG.named("directml").name_of_ordinal(2) == "DMLCreateDevice1"
    assert CATALOG.named("d3d12").name_of_ordinal(101) == "D3D12CreateDevice"
    assert CATALOG.named("d3d12").name_of_ordinal(7) is None


@pytest.mark.parametrize(
    ("name", "symbol", "popped"),
    [
        ("nvml", "nvmlInit_v2", 0),
        ("cuda-driver", "cuLaunchKernel", 44),
        ("opencl", "clCreateBuffer", 24),
        ("vulkan", "vkDestroyBuffer", 16),
        ("d3d12", "D3D12CreateDevice", 16),
        ("vulkan", "vkOfALaterRelease", None),
        ("vulkan", "_vkDecorated@12", 12),
    ],
)
def test_popped_bytes(name, symbol, popped):
    assert CATALOG.named(name).popped_bytes(symbol) == popped
