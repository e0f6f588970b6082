"""A library's dependencies, companions and CUDA major come from one installation."""

import pytest

from tests.support import fakes
from tests.support.compilers import extension, library
from tests.support.repairing import repair
from tests.support.targets import HOST

_CREATE = "EXPORT int cusparseCreate(size_t *handle) {{ *handle = {}; return 0; }}"
_CALLER = """
IMPORT int cusparseCreate(size_t *handle);
EXPORT int run(void) {
    size_t handle = 0;
    int status = cusparseCreate(&handle);
    return status ? -status : (int)handle;
}
"""
NO_CUSPARSE = "-1"


def _cusparse(target, answer):
    return fakes.fake(target, "cusparse", _CREATE.format(answer))


def _cusparse_caller(target):
    return extension(target, _CALLER, links=[_cusparse(target, 0)])


def test_missing_dependency_is_named_with_who_needs_it(python, target, cublas_package, tmp_path):
    lt = fakes.fake(target, "cublaslt", "EXPORT int cublasLtAnswer(void) { return 100; }")
    source = """
        IMPORT int cublasLtAnswer(void);
        EXPORT int cublasCreate_v2(size_t *handle) { *handle = cublasLtAnswer(); return 0; }
    """
    cublas = fakes.fake(target, "cublas", source, links=[lt])
    installed = fakes.place(fakes.pip_folder(tmp_path, target, "cublas"), cublas)

    outcome = python.run(fakes.RUN, cublas_package.site, tmp_path)
    assert outcome.lines == [fakes.NO_CUBLAS]
    blame = [line for line in outcome.stderr.splitlines() if lt.name in line]
    assert any(python.path(installed / cublas.name) in line for line in blame), outcome

    fakes.place(installed, lt)
    assert python.run(fakes.RUN, cublas_package.site, tmp_path).lines == ["100"]


def test_library_finds_the_parts_that_it_opens_by_bare_name(python, target, tmp_path):
    part = fakes.fake(target, "cudnn-ops", "EXPORT int answer(void) { return 100; }")
    source = f"""
        EXPORT int cudnnCreate(void *handle) {{
            void *part = open_library("{part.name}");
            return part ? ((int (*)(void))find_symbol(part, "answer"))() : -100;
        }}
    """
    front = fakes.fake(target, "cudnn", source)
    caller = "IMPORT int cudnnCreate(void *); EXPORT int run(void) { return cudnnCreate(0); }"
    stock = fakes.package(tmp_path, target, extension(target, caller, links=[front]))
    repaired = repair(stock, tmp_path)
    installed = fakes.place(fakes.pip_folder(tmp_path / "other", target, "cudnn"), front, part)

    eager = python.run(fakes.RUN, repaired.stock_site, preload=[installed / front.name])
    assert eager.lines == ["-100"]
    assert python.run(fakes.RUN, repaired.site, tmp_path / "other").lines == ["100"]


@pytest.mark.parametrize(
    ("evidence", "major"),
    [("option", 12), ("option", 13), ("import", 12), ("import", 13), ("requirement", 12)],
)
def test_cuda_major_of_the_wheel_wins(python, target, tmp_path, evidence, major):
    # cuSPARSE has the same file name in both.
    sites = {12: tmp_path / "twelve", 13: tmp_path / "thirteen"}
    fakes.place(fakes.pip_folder(sites[12], target, "cusparse"), _cusparse(target, 12))
    fakes.place(fakes.pip_folder(sites[13], target, "cu13"), _cusparse(target, 13))

    binaries, metadata, options = [_cusparse_caller(target)], [], {}
    if evidence == "option":
        options = {"cuda_major": major}
    elif evidence == "requirement":
        metadata = [f"Requires-Dist: nvidia-cusparse-cu{major}"]
    else:
        name = {12: "cudart", 13: "cudart-13"}[major]
        cudart = fakes.fake(target, name, "EXPORT int cudaDeviceReset(void) { return 0; }")
        source = (
            "IMPORT int cudaDeviceReset(void); EXPORT int f(void) { return cudaDeviceReset(); }"
        )
        binaries += [extension(target, source, name="other", links=[cudart])]
    stock = fakes.package(tmp_path, target, *binaries, metadata=metadata)
    site = repair(stock, tmp_path, **options).site

    right, wrong = sites.pop(major), sites.popitem()[1]
    assert python.run(fakes.RUN, site, wrong, right).lines == [str(major)]
    assert python.run(fakes.RUN, site, wrong).lines == [NO_CUSPARSE]


@pytest.fixture(scope="module")
def two_nvjitlinks(target, folder):
    """A repaired caller of cuSPARSE, which needs a function that the old nvJitLink lacks."""
    old = fakes.fake(target, "nvjitlink", "EXPORT int create_12_0(void) { return 0; }")
    new = fakes.fake(target, "nvjitlink", "EXPORT int create_12_8(void) { return 128; }")
    run_path = ["-Wl,--enable-new-dtags,-rpath,$ORIGIN/../../nvjitlink/lib", "-Wl,-z,now"]
    cusparse = fakes.fake(
        target,
        "cusparse",
        "IMPORT int create_12_8(void);" + _CREATE.format("create_12_8()"),
        links=[new],
        ldflags=target.pick(elf=run_path, pe=[]),
    )
    stock = fakes.package(folder, target, _cusparse_caller(target))
    site = repair(stock, folder, cuda_major=12).site
    fakes.place(fakes.pip_folder(site, target, "nvjitlink"), new)
    installed = fakes.place(fakes.pip_folder(site, target, "cusparse"), cusparse) / cusparse.name
    return site, installed, old


def test_dependency_comes_from_the_same_installation(python, target, two_nvjitlinks):
    site, cusparse, old = two_nvjitlinks
    env = {target.pick(elf="LD_LIBRARY_PATH", pe="PATH"): old.parent}
    assert python.run("", preload=[cusparse], env=env).status != 0
    assert python.run(fakes.RUN, site, env=env).lines == ["128"]


# Wine binds a missing import to a stub instead of failing the load, as Windows does.
@pytest.mark.only_on(HOST)
def test_older_dependency_that_is_already_loaded_is_named(python, two_nvjitlinks):
    site, _, old = two_nvjitlinks
    outcome = python.run(fakes.RUN, site, preload=[old])
    assert outcome.lines == [NO_CUSPARSE]
    assert python.path(old) in outcome.stderr


def test_second_library_follows_the_first_ones_installation(python, target, tmp_path):
    cufft = fakes.fake(target, "cufft", "EXPORT int cufftDestroy(int plan) { return 0; }")
    source = "IMPORT int cufftDestroy(int); EXPORT int fft(void) { return cufftDestroy(0); }"
    ext = extension(target, fakes.CUBLAS_CALLER, source, links=[fakes.cublas(target), cufft])
    site = repair(fakes.package(tmp_path, target, ext), tmp_path).site
    partial, whole = tmp_path / "partial", tmp_path / "whole"
    fakes.place(fakes.pip_folder(partial, target, "cublas"), fakes.cublas(target, 101))
    fakes.place(fakes.pip_folder(whole, target, "cublas"), fakes.cublas(target, 102))
    fakes.place(fakes.pip_folder(whole, target, "cufft"), cufft)

    assert python.run(fakes.RUN, site, partial, whole).lines == ["101"]
    code = "import pkg; print(pkg.c.fft(), pkg.c.run())"
    assert python.run(code, site, partial, whole).lines == ["0 102"]


def _cublas_with_parts(target, answer, *more):
    """cuBLAS, whose answer comes from cuBLASLt, and that cuBLASLt."""
    lt = fakes.fake(target, "cublaslt", f"EXPORT int cublasLtAnswer(void) {{ return {answer}; }}")
    source = "IMPORT int cublasLtAnswer(void);"
    source += "EXPORT int cublasCreate_v2(size_t *h) { *h = cublasLtAnswer(); return 0; }"
    source += "IMPORT int acme(void); EXPORT int other(void) { return acme(); }" if more else ""
    return fakes.fake(target, "cublas", source, links=[lt, *more]), lt


# Wine, unlike Windows, keeps its references to the dependencies of a DLL that fails to load.
@pytest.mark.only_on(HOST)
def test_a_failed_installation_leaves_no_part_behind(python, target, cublas_package, tmp_path):
    absent = fakes.fake(target, "acme", "EXPORT int acme(void) { return 0; }")
    broken = fakes.place(tmp_path / "a", *_cublas_with_parts(target, 1, absent))
    fakes.place(tmp_path / target.pick(elf="lib64", pe="bin"), *_cublas_with_parts(target, 2))
    environment = {"WHEELKIT_LIBRARY_PATH": broken, "CUDA_HOME": tmp_path}
    assert python.run(fakes.RUN, cublas_package.site, env=environment).lines == ["2"]


def test_a_dependency_is_found_in_the_toolkit(python, target, cublas_package, tmp_path):
    cublas, lt = _cublas_with_parts(target, 3)
    fakes.place(tmp_path / target.pick(elf="lib64", pe="bin"), lt)
    environment = {**fakes.found_in(cublas), "CUDA_HOME": tmp_path}
    outcome = python.run(fakes.RUN, cublas_package.site, env=environment)
    assert (outcome.lines, outcome.stderr) == (["3"], "")


def test_builder_resources_wait_for_the_builder(build_machine, python, target):
    source = "EXPORT int getInferLibVersion(void) { return 10; }"
    source += "EXPORT int createInferBuilder_INTERNAL(void) { return 1; }"
    nvinfer = library(target, target.pick(elf="libnvinfer.so.10", pe="nvinfer_10.dll"), source)
    name = target.pick(
        elf="libnvinfer_builder_resource_sm90.so.10.14.1", pe="nvinfer_builder_resource_sm90_10.dll"
    )
    user = "IMPORT int getInferLibVersion(void), createInferBuilder_INTERNAL(void);"
    user += "EXPORT int run(void) { return getInferLibVersion(); }"
    user += "EXPORT int build(void) { return createInferBuilder_INTERNAL(); }"
    site = build_machine.repair(
        fakes.package(build_machine.folder, target, extension(target, user, links=[nvinfer]))
    ).site
    fakes.place(site / "tensorrt_libs", nvinfer, library(target, name, ""))
    code = (
        "import pkg, probe\nfor f in pkg.c.run, pkg.c.build: print(f(),"
        " len(probe.mapped('resource')))"
    )
    assert python.run(code, site).lines == ["10 0", "1 1"]


@pytest.mark.parametrize("family", ["", "_gfx110X_all", "_gfx1151"])
def test_rocm_libraries_of_any_gpu_family(build_machine, python, target, family):
    hip = library(
        target,
        target.pick(elf="libamdhip64.so.7", pe="amdhip64_7.dll"),
        "EXPORT int hipInit(void) { return 5; }",
    )
    source = "IMPORT int {0}(void); EXPORT int {1}(void) {{ return {0}(); }}"
    name = target.pick(elf="librocblas.so.5", pe="rocblas.dll")
    rocblas = library(target, name, source.format("hipInit", "rocblas_create_handle"), links=[hip])
    module = extension(target, source.format("rocblas_create_handle", "run"), links=[rocblas])
    site, folder = (
        build_machine.repair(fakes.package(build_machine.folder, target, module)).site,
        target.pick(elf="lib", pe="bin"),
    )
    fakes.place(site / f"_rocm_sdk_libraries{family}" / folder, rocblas)
    fakes.place(site / "_rocm_sdk_core" / folder, hip)
    assert python.run(fakes.RUN, site).lines == ["5"]
