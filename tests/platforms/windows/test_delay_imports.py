"""Delay imports that the linker made load from the package, not from the process's search path."""

import pytest

from tests.support import delay_loading, fakes
from tests.support.compilers import NATIVE, extension, library
from tests.support.repairing import repair
from tests.support.targets import LINUX, WINDOWS

pytestmark = pytest.mark.only_on(WINDOWS)

CALLS = "import pkg; print(pkg.c.by_name(), pkg.c.by_ordinal(), pkg.c.by_name())"


@pytest.fixture(scope="module")
def repaired(target, folder):
    files = {"pkg/gpu/DirectML.dll": delay_loading.directml(target, 2)}
    binaries = delay_loading.module(target), delay_loading.dawn(target, 1)
    return repair(fakes.package(folder, target, *binaries, files=files), folder / "größe 数据")


def test_shipped_dlls_are_found(python, repaired):
    assert python.run(CALLS, repaired.stock_site).stdout == "delay load failed\n"
    assert python.run(CALLS, repaired.site).lines == ["1 2 1"]


@pytest.mark.parametrize(
    "decoys_are",
    [
        # Windows has a DirectML.dll in System32, which is searched before these. Wine has none.
        pytest.param("on-path", marks=pytest.mark.on_host(LINUX)),
        pytest.param("in-current-folder", marks=pytest.mark.on_host(LINUX)),
        "loaded",
    ],
)
def test_shipped_dlls_win_over_decoys(python, target, repaired, tmp_path, decoys_are):
    decoys = [delay_loading.dawn(target, 8), delay_loading.directml(target, 9)]
    where = {
        "on-path": {"env": {"PATH": fakes.place(tmp_path, *decoys)}},
        "in-current-folder": {"cwd": tmp_path},
        "loaded": {"preload": decoys},
    }[decoys_are]
    assert python.run(CALLS, repaired.stock_site, **where).lines == ["8 9 8"]
    assert python.run(CALLS, repaired.site, **where).lines == ["1 2 1"]


def test_import_loads_none_and_other_delay_imports_still_work(python, repaired):
    code = """
        import pkg, probe
        print(probe.mapped("dawn") + probe.mapped("directml") + probe.mapped("lz32"))
        print(pkg.c.from_windows())
    """
    assert python.run(code, repaired.site).lines == ["[]", "1"]


def test_repairing_the_output_changes_nothing(repaired, tmp_path):
    assert repair(repaired.wheel, tmp_path).wheel.read_bytes() == repaired.wheel.read_bytes()


def _kern(target, answer):
    return library(target, "kern.dll", f"EXPORT int f(void) {{ return {answer}; }}")


def _delaying_kern(target):
    source = "IMPORT int f(void); EXPORT int run(void) { return f(); }"
    options = {"links": [_kern(target, 1)], "ldflags": ["-delayload:kern.dll"]}
    return extension(target, source, NATIVE / "delay_helper.c", **options)


def test_a_dll_that_cannot_load_raises_the_linkers_exception(python, target, tmp_path):
    stock = fakes.package(tmp_path, target, _delaying_kern(target), _kern(target, 1))
    site = repair(stock, tmp_path).site
    (site / "pkg" / "kern.dll").write_bytes(b"damaged")
    # ctypes catches the exception, as `__try` would.
    code = """
        import pkg
        try:
            pkg.c.run()
        except OSError as error:
            print(hex(error.winerror & 0xFFFFFFFF))
    """
    assert python.run(code, site).lines == ["0xc06d007e"]


def test_python_code_keeps_its_choice_between_two_shipped_copies(python, target, tmp_path):
    files = {f"pkg/{answer}/kern.dll": _kern(target, answer) for answer in (1, 2)}
    site = repair(
        fakes.package(tmp_path, target, _delaying_kern(target), files=files), tmp_path
    ).site
    for answer, member in enumerate(files, 1):
        assert python.run(fakes.RUN, site, preload=[site / member]).lines == [str(answer)]
