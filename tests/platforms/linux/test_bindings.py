"""ELF binds a symbol to whatever is loaded, linked or not. Laziness must bind it the same way."""

import pytest

from tests.support import fakes
from tests.support.compilers import extension, library
from tests.support.repairing import refusal, repair
from tests.support.targets import HOST
from tests.support.wheels import build_wheel, write_files

pytestmark = pytest.mark.only_on(*([] if HOST.is_windows else [HOST]))
BESIDE = ["-Wl,-rpath,$ORIGIN"]
RUN = "import ctypes, pkg.ext; print(ctypes.CDLL(pkg.ext.__file__).run())"


@pytest.fixture(scope="module")
def cublas(target):
    source = "EXPORT int cublasA(void) { return 10; } EXPORT int cublasB(void) { return 20; }"
    return library(target, "libcublas.so.12", source, "EXPORT int cublasCount = 20;")


def wheel_using(target, cublas, folder, declaration, use):
    helper_source = "IMPORT int cublasA(void); EXPORT int help(void) { return cublasA(); }"
    helper = library(target, "libhelper.so", helper_source, links=[cublas])
    source = (
        f"IMPORT int help(void); {declaration}; EXPORT int run(void) {{ return help() + {use}; }}"
    )
    module = extension(target, source, links=[helper], ldflags=BESIDE)
    files = {"pkg/__init__.py": "", "pkg/ext.abi3.so": module, "pkg/libhelper.so": helper}
    return build_wheel(folder, target, files)


def test_a_caller_gets_a_lazy_import_of_its_own(python, target, cublas, tmp_path):
    stock = wheel_using(target, cublas, tmp_path, "IMPORT int cublasB(void)", "cublasB()")
    site = repair(stock, tmp_path).site
    assert python.run(RUN, site, env={"LD_LIBRARY_PATH": str(cublas.parent)}).lines == ["30"]
    assert python.run(RUN, site).lines == ["2"]


def test_a_reader_of_a_variable_keeps_the_library_eager(python, target, cublas, tmp_path):
    stock = wheel_using(target, cublas, tmp_path, "IMPORT int cublasCount", "cublasCount")
    repaired = repair(stock, tmp_path)
    (finding,) = repaired.findings("stays-eager")
    assert "without linking it" in finding.message
    environment = {"LD_LIBRARY_PATH": str(cublas.parent)}
    assert python.run(RUN, repaired.site, env=environment).lines == ["30"]


def test_a_library_that_calls_back_into_its_importer_is_refused(target, tmp_path):
    helper_source = "IMPORT int back(void); EXPORT int help(void) { return back(); }"
    helper = library(target, "libhelper.so", helper_source)
    source = """IMPORT int help(void); EXPORT int back(void) { return 1; }
        EXPORT int run(void) { return help(); }"""
    module = extension(target, source, links=[helper], ldflags=BESIDE)
    stock = build_wheel(tmp_path, target, {"pkg/ext.abi3.so": module, "pkg/libhelper.so": helper})
    (finding,) = refusal(stock, tmp_path, lazy="libhelper.so").findings("cannot-be-lazy")
    assert "takes back from" in finding.message


@pytest.mark.parametrize("shipped", [True, False], ids=["shipped", "external"])
@pytest.mark.parametrize(
    ("default", "use", "override"),
    [
        ("EXPORT int shared = 0;", "shared", "EXPORT int shared = 5;"),
        (
            "__attribute__((weak)) EXPORT int shared(void) { return 0; }",
            "shared()",
            "EXPORT int shared(void) { return 5; }",
        ),
    ],
    ids=["variable", "handler"],
)
def test_a_library_whose_definition_the_importer_replaces_is_refused(
    target, tmp_path, shipped, default, use, override
):
    helper_source = f"{default} EXPORT int help(void) {{ return {use}; }}"
    helper = library(target, "libhelper.so", helper_source, compiler="gcc")
    source = f"IMPORT int help(void); {override} EXPORT int run(void) {{ return help(); }}"
    module = extension(target, source, links=[helper], ldflags=BESIDE)
    stock = fakes.package(tmp_path, target, module, *([helper] if shipped else []))
    refused = refusal(stock, tmp_path, lazy="libhelper.so", add_path=helper.parent)
    assert "takes shared from" in refused.findings("cannot-be-lazy")[0].message


def test_a_library_made_global_after_the_import_captures_nothing(
    python, target, cublas_package, tmp_path
):
    rival_source = "EXPORT int cublasCreate_v2(size_t *handle) { *handle = 666; return 0; }"
    rival = str(library(target, "librival.so", rival_source))
    load = f"import ctypes; ctypes.CDLL({rival!r}, ctypes.RTLD_GLOBAL)"
    environment = fakes.found_in(fakes.cublas(target))
    for code, expected in [(f"import pkg; {load}", "100"), (f"{load}; import pkg", "666")]:
        outcome = python.run(f"{code}; print(pkg.c.run())", cublas_package.site, env=environment)
        assert outcome.lines == [expected]


@pytest.mark.parametrize(
    ("function", "helper_versions", "gpu_versions"),
    [("cublasScore", "", "V1 { global: *; };"), ("old", "V2 { global: new; };", "")],
    ids=["named-like-cublas", "left-out-of-its-version-script"],
)
def test_another_librarys_function_is_not_given_to_a_gpu_proxy(
    python, target, tmp_path, function, helper_versions, gpu_versions
):
    gpu_source = "EXPORT int cublasA(void) { return 0; }"
    gpu = library(target, "libcublas.so.12", gpu_source, versions=gpu_versions)
    helper_source = (
        f"EXPORT int {function}(void) {{ return 7; }} EXPORT int new(void) {{ return 0; }}"
    )
    helper = library(target, "libhelper.so", helper_source, versions=helper_versions)
    source = f"""IMPORT int cublasA(void), {function}(void), new(void);
        EXPORT int gpu(void) {{ return cublasA(); }}
        EXPORT int run(void) {{ return {function}() + new(); }}"""
    stock = fakes.package(tmp_path, target, extension(target, source, links=[gpu, helper]))
    site = repair(stock, tmp_path, exclude="libhelper.so").site
    assert python.run(RUN, site, env={"LD_LIBRARY_PATH": helper.parent}).lines == ["7"]


def test_a_plugin_still_finds_the_library_that_the_module_used_to_load(python, target, tmp_path):
    gpu = fakes.cublas(target)
    module = fakes.cublas_caller(target, ldflags=["-Wl,-rpath,$ORIGIN/../nvidia/cublas/lib"])
    plugin = library(target, "libplugin.so", fakes.CUBLAS_CALLER, links=[gpu])
    repaired = repair(fakes.package(tmp_path, target, module, plugin), tmp_path)
    code = "import ctypes, pkg; print(ctypes.CDLL(pkg.__path__[0] + '/libplugin.so').run())"
    for site in (repaired.stock_site, repaired.site):
        write_files(site, {f"nvidia/cublas/lib/{gpu.name}": gpu})
        assert python.run(code, site).lines == ["100"]


def test_naming_a_library_that_only_a_plugin_links_is_refused(target, tmp_path):
    plugin = library(target, "libplugin.so", fakes.CUBLAS_CALLER, links=[fakes.cublas(target)])
    stock = fakes.package(tmp_path, target, extension(target, ""), plugin)
    (finding,) = refusal(stock, tmp_path, lazy="cublas").findings("cannot-be-lazy")
    assert "--lazy-plugins" in finding.fix


def test_a_symbol_of_a_gpu_librarys_dependency_is_found_through_it(python, target, tmp_path):
    lt = fakes.fake(target, "cublaslt", "EXPORT int cublasLtGetVersion(void) { return 12; }")
    source = "IMPORT int cublasLtGetVersion(void);"
    source += "EXPORT int {}(void) {{ return cublasLtGetVersion(); }}"
    cublas = fakes.fake(target, "cublas", source.format("cublasA"), links=[lt])
    use = "IMPORT int cublasA(void); EXPORT int other(void) { return cublasA(); }"
    module = extension(target, source.format("run"), use, links=[cublas])
    repaired = repair(fakes.package(tmp_path, target, module), tmp_path)
    assert python.run("import pkg; print(1)", repaired.site).lines == ["1"]
    environment = {"LD_LIBRARY_PATH": [cublas.parent, lt.parent]}
    assert python.run(RUN, repaired.site, env=environment).lines == ["12"]


def test_functions_whose_names_hash_alike_are_told_apart(python, target, tmp_path):
    # In the GNU hash, 33 * ord("a") + ord("z") == 33 * ord("b") + ord("Y").
    functions = "EXPORT int acme_az(void) { return 1; } EXPORT int acme_bY(void) { return 20; }"
    acme = fakes.fake(target, "acme", functions)
    source = "IMPORT int acme_az(void), acme_bY(void);"
    source += "EXPORT int run(void) { return acme_az() + acme_bY(); }"
    stock = fakes.package(tmp_path, target, extension(target, source, links=[acme]))
    site = repair(stock, tmp_path, **fakes.lazy_acme(tmp_path)).site
    assert python.run(RUN, site, env=fakes.found_in(acme)).lines == ["21"]
