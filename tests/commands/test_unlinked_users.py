"""ELF lets a file use a library that only another file links. Laziness must not break that."""

import pytest

from tests.support.cli import refusal, repair
from tests.support.compilers import extension, library
from tests.support.targets import HOST
from tests.support.wheels import build_wheel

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
    (finding,) = repaired.report.findings("stays-eager")
    assert "without linking it" in finding["message"]
    environment = {"LD_LIBRARY_PATH": str(cublas.parent)}
    assert python.run(RUN, repaired.site, env=environment).lines == ["30"]


def test_a_library_that_calls_back_into_its_importer_is_refused(target, tmp_path):
    helper_source = "IMPORT int back(void); EXPORT int help(void) { return back(); }"
    helper = library(target, "libhelper.so", helper_source)
    source = """IMPORT int help(void); EXPORT int back(void) { return 1; }
        EXPORT int run(void) { return help(); }"""
    module = extension(target, source, links=[helper], ldflags=BESIDE)
    stock = build_wheel(tmp_path, target, {"pkg/ext.abi3.so": module, "pkg/libhelper.so": helper})
    (finding,) = refusal(stock, tmp_path, "--lazy", "libhelper.so").findings("cannot-be-lazy")
    assert "takes back from" in finding["message"]
