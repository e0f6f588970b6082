"""Where a library is installed, a wheel that is repaired with no option acts as it was built."""

import pytest

from tests.support import fakes
from tests.support.compilers import extension, library
from tests.support.targets import LINUX, LINUX_ARM
from tests.support.wheels import unpack

on_linux = pytest.mark.only_on(LINUX, LINUX_ARM)
# A cheap library and a heavy one. The module calls the first function of each.
LIBRARIES = {
    "cudart": ("cudaDeviceSynchronize", "cudaDeviceReset"),
    "cublas": ("cublasCreate_v2", "cublasGetVersion_v2"),
}
either = pytest.mark.parametrize("name", LIBRARIES)


def gpu_library(target, name, answer=5):
    functions = (f"EXPORT int {each}(void) {{ return {answer}; }}" for each in LIBRARIES[name])
    return fakes.fake(target, name, *functions)


def caller(target, name, more="", **options):
    called = LIBRARIES[name][0]
    source = f"IMPORT int {called}(void); EXPORT int run(void) {{ return {called}(); }}\n{more}"
    return extension(target, source, links=[gpu_library(target, name)], **options)


def both(build_machine, python, stock, code, folder=None, **options):
    """What the code prints with the wheel as built, which the repaired wheel must print too."""
    if folder and python.target.is_windows:
        code = f"import os; os.add_dll_directory({python.path(folder)!r})\n{code}"
    elif folder:
        options["env"] = {"LD_LIBRARY_PATH": folder, **options.get("env", {})}
    as_built = python.run(code, unpack(stock, build_machine.folder / "stock"), **options).lines
    result = build_machine.repair(stock)
    assert result.actions("lazy") or result.actions("optional")
    assert python.run(code, result.site, **options).lines == as_built
    return as_built


@either
def test_no_proxy_can_be_taken_for_the_library(build_machine, target, name):
    result = build_machine.repair(fakes.package(build_machine.folder, target, caller(target, name)))
    assert [member for member in result.members if name in member.lower()] == []


def test_a_cheap_library_is_loaded_by_the_import_and_has_its_own_addresses(
    build_machine, python, target
):
    cudart = gpu_library(target, "cudart")
    more = "EXPORT void *address(void) { return cudaDeviceSynchronize; }"
    stock = fakes.package(build_machine.folder, target, caller(target, "cudart", more))
    code = f"""import ctypes, pkg, probe
print(len(probe.mapped("cudart")))
pkg.c.address.restype = ctypes.c_void_p
real = ctypes.CDLL({cudart.name!r}).cudaDeviceSynchronize
print(pkg.c.address() == ctypes.cast(real, ctypes.c_void_p).value)"""
    assert both(build_machine, python, stock, code, cudart.parent) == ["1", "True"]


@on_linux
@either
@pytest.mark.parametrize("way", ["ctypes", "dlopen", "dlsym", "global"])
def test_the_library_is_in_the_scopes_that_it_was_in(build_machine, python, target, name, way):
    gpu, other = gpu_library(target, name), LIBRARIES[name][1]
    source = f"IMPORT int {other}(void); EXPORT int ask(void) {{ return {other}(); }}"
    plugin = library(target, "plugin.so", source)
    handle = {"dlopen": f'open_library("{gpu.name}")', "dlsym": "0"}.get(way)
    more = f"""#include <dlfcn.h>
        EXPORT int ask(void) {{ return ((int (*)(void))dlsym({handle}, "{other}"))(); }}"""
    ask = {
        "ctypes": f"ctypes.CDLL({gpu.name!r}).{other}()",
        "global": f"ctypes.CDLL({str(plugin)!r}).ask()",
    }.get(way, "ctypes.CDLL(ext.__file__).ask()")
    flags = "sys.setdlopenflags(os.RTLD_GLOBAL | os.RTLD_NOW)" if way == "global" else ""
    init = f"import ctypes, os, sys\n{flags}\nfrom . import ext\ndef ask(): return {ask}"
    run_path = [f"-Wl,-rpath,$ORIGIN/../../{name}"]
    module = caller(target, name, more if handle else "", ldflags=run_path)
    stock = fakes.package(build_machine.folder, target, module, files={"pkg/__init__.py": init})
    # For the wheel as built, and for the repaired one.
    for folder in (build_machine.folder, build_machine.folder / "repair-0"):
        fakes.place(folder / name, gpu)
    assert both(build_machine, python, stock, "import pkg; print(pkg.ask())") == ["5"]


@either
def test_it_is_the_copy_that_the_loader_would_have_chosen(build_machine, python, target, name):
    chosen, other = gpu_library(target, name, 1), gpu_library(target, name, 2)
    conda = build_machine.folder / "conda"
    fakes.place(conda / target.pick(elf="lib", pe="Library/bin"), other)
    stock = fakes.package(build_machine.folder, target, caller(target, name))
    # Nor does a copy count that is loaded between the import and the first call.
    code = f"import ctypes, pkg; ctypes.CDLL({python.path(other)!r}); print(pkg.c.run())"
    env = {"CONDA_PREFIX": conda, "WHEELKIT_LIBRARY_PATH": other.parent}
    assert both(build_machine, python, stock, code, chosen.parent, env=env) == ["1"]


@on_linux
@either
def test_a_constructor_may_wait_for_a_thread_that_calls_it(build_machine, python, target, name):
    more = 'static void work(void) { say_number(run()); say("\\n"); }'
    more += "void on_load(void) { join_thread(start_thread(work)); }"
    module = caller(target, name, more, ldflags=["-Wl,-z,now"])
    stock = fakes.package(build_machine.folder, target, module)
    code = "import faulthandler; faulthandler.dump_traceback_later(60, exit=True); import pkg"
    assert both(build_machine, python, stock, code, gpu_library(target, name).parent) == ["5"]


@on_linux
@either
@pytest.mark.parametrize("is_shipped", [True, False], ids=["shipped", "outside"])
def test_the_library_opens_what_its_importers_run_path_leads_to(
    build_machine, python, target, name, is_shipped
):
    """As pyopencl's loader opens the driver that another wheel installs beside it."""
    source = f"""EXPORT int {LIBRARIES[name][0]}(void) {{
        void *driver = open_library("libpocl.so");
        return driver ? ((int (*)(void))find_symbol(driver, "answer"))() : -1;
    }}"""
    gpu = fakes.fake(target, name, source)
    driver = library(target, "libpocl.so", "EXPORT int answer(void) { return 9; }")
    ldflags = ["-Wl,--disable-new-dtags,-rpath,$ORIGIN/.libs"]
    module = caller(target, name, ldflags=ldflags, compiler="gcc")
    files = {f"pkg/.libs/{gpu.name}": gpu} if is_shipped else {}
    stock = fakes.package(build_machine.folder, target, module, files=files)
    for site in (unpack(stock, build_machine.folder / "stock"), build_machine.repair(stock).site):
        fakes.place(site / "pkg/.libs", driver)
        assert python.run(fakes.RUN, site, env={"LD_LIBRARY_PATH": gpu.parent}).lines == ["9"]


def test_lazy_makes_a_cheap_library_wait(build_machine, python, target):
    stock = fakes.package(build_machine.folder, target, caller(target, "cudart"))
    site, cudart = build_machine.repair(stock, lazy="cudart").site, gpu_library(target, "cudart")
    code = "import pkg, probe; print(probe.mapped('cudart'), pkg.c.run())"
    assert python.run(code, site, env=fakes.found_in(cudart)).lines == ["[] 5"]
