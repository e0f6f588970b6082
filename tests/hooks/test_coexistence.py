"""A repaired wheel shares its process with other packages and with profilers."""

import re

import pytest

from tests.support import fakes
from tests.support.compilers import extension, library
from tests.support.repairing import repair
from tests.support.targets import LINUX, LINUX_ARM
from tests.support.wheels import read_members, write_files

on_linux = pytest.mark.only_on(LINUX, LINUX_ARM)
BOTH = "import pkg, second; print(pkg.c.run(), second.c.run())"


@pytest.fixture(scope="module")
def second(target, folder):
    """The same module as in `cublas_package`, in another distribution."""
    return repair(fakes.package(folder, target, fakes.cublas_caller(target), name="second"), folder)


def test_two_wheels_share_one_copy_of_the_library(python, target, cublas_package, second):
    env = fakes.found_in(fakes.cublas(target, announce=True))
    lines = python.run(BOTH, cublas_package.site, second.site, env=env).lines
    assert lines == ["cublas loaded", "100 100"]


def test_each_wheel_searches_beside_itself(python, target, cublas_package, second, tmp_path):
    site = write_files(tmp_path, read_members(second.wheel))
    fakes.place(fakes.pip_folder(site, target, "cublas"), fakes.cublas(target))
    module = python.path(site / "second" / f"ext{target.module_suffix}")
    code = f"import ctypes, pkg; print(pkg.c.run(), ctypes.CDLL({module!r}).run(), pkg.c.run())"
    assert python.run(code, cublas_package.site).lines == [f"{fakes.NO_CUBLAS} 100 100"]


def test_wheels_with_different_hooks_work_together(
    python, target, cublas_package, second, tmp_path
):
    # Stands for another wheelkit version, whose hook has another hash in its file name.
    members = read_members(second.wheel)
    (digest,) = {match[1] for name in members if (match := re.search(r"wheelkit-hook-(\w+)", name))}
    old, new = f"hook-{digest}", f"hook-{digest[::-1]}"
    renamed = {
        name.replace(old, new): data.replace(old.encode(), new.encode())
        for name, data in members.items()
    }
    code = f"{BOTH}; import probe; print(len(probe.mapped('wheelkit-hook')))"
    env = fakes.found_in(fakes.cublas(target, announce=True))
    lines = python.run(code, cublas_package.site, write_files(tmp_path, renamed), env=env).lines
    assert lines == ["cublas loaded", "100 100", "2"]


@on_linux
def test_global_proxy_captures_no_other_packages_calls(python, target, cublas_package, tmp_path):
    private = library(
        target, "libprivate.so", "EXPORT int cublasCreate_v2(size_t *h) { *h = 7; return 0; }"
    )
    bystander = extension(
        target, fakes.CUBLAS_CALLER, links=[private], ldflags=["-Wl,-rpath,$ORIGIN"]
    )
    installed = fakes.place(tmp_path, private, bystander) / bystander.name
    code = f"""
        import ctypes, os
        sys.setdlopenflags(os.RTLD_GLOBAL | os.RTLD_NOW)
        import pkg
        print(ctypes.CDLL({str(installed)!r}).run())
        print(pkg.c.run())
    """
    env = fakes.found_in(fakes.cublas(target))
    assert python.run(code, cublas_package.site, env=env).lines == ["7", "100"]


@on_linux
def test_preloaded_interposer_sees_calls_as_in_the_eager_build(python, target, tmp_path):
    cublas = fakes.fake(
        target,
        "cublas",
        "EXPORT int cublasCreate_v2(size_t *handle) { *handle = 100; return 0; }",
        versions="libcublas.so.12 { global: cublas*; };",
    )
    # Like a profiler's, its symbol has no version, and it finds the real one with RTLD_NEXT.
    profiler = library(
        target,
        "libprofiler.so",
        """
        #include <dlfcn.h>
        EXPORT int cublasCreate_v2(size_t *handle) {
            int (*real)(size_t *) = dlsym((void *)-1, "cublasCreate_v2");
            if (!real) real = dlsym(dlopen("libcublas.so.12", RTLD_NOW), "cublasCreate_v2");
            say("intercepted\\n");
            return real(handle);
        }
        """,
    )
    ext = extension(target, fakes.CUBLAS_CALLER, links=[cublas])
    repaired = repair(fakes.package(tmp_path, target, ext), tmp_path)

    env = {"LD_PRELOAD": profiler, **fakes.found_in(cublas)}
    eager = python.run(fakes.RUN, repaired.stock_site, env=env, preload=[cublas])
    assert eager.lines == ["intercepted", "100"]
    assert python.run(fakes.RUN, repaired.site, env=env).lines == eager.lines
