"""The host's GPU libraries are out of a run's reach, and the wheel's own are not."""

import os
import re
from fnmatch import fnmatchcase

import pytest

from tests.execution.running import check_run, pure_wheel, repaired
from tests.support import fakes
from tests.support.compilers import library, program
from tests.support.processes import run, tool
from tests.support.targets import LINUX, LINUX_ARM, WINDOWS
from wheelkit.execution import hiding

linux = pytest.mark.only_on(LINUX, LINUX_ARM)


@linux
@pytest.mark.parametrize("route", ["LD_LIBRARY_PATH", "run path"])
def test_eager_import_does_not_find_the_hosts_copy(python, target, tmp_path, route):
    # A fixed folder keeps the compiled module in the cache.
    host = fakes.cublas(target).parent
    flags = [f"-Wl,-rpath,{host}"] if route == "run path" else []
    env = {} if flags else {route: host}
    ext = fakes.cublas_caller(target, ldflags=flags)
    assert python.run("import ext", ext.parent, env=env).status == 0

    checked = check_run(fakes.package(tmp_path, target, ext), python, env=env)

    assert checked.only("import-failed")["chain"] == ["pkg/ext.abi3.so", "libcublas.so.12"]
    assert checked.execution["gpu_libraries_mapped"] == []


def test_lazy_import_does_not_find_the_hosts_copy(python, target, tmp_path):
    wheel = repaired(fakes.package(tmp_path, target, fakes.cublas_caller(target)))
    host = fakes.place(tmp_path / "cuda" / target.pick(elf="lib", pe="bin"), fakes.cublas(target))
    folder, home = python.path(host), python.path(host.parent)
    env = {"CUDA_HOME": home, "CUDA_PATH": home, "CONDA_PREFIX": home}
    env |= {"WHEELKIT_LIBRARY_PATH": folder, "LD_LIBRARY_PATH": folder, "WINEPATH": folder}
    env |= {"PATH": f"{host}{os.pathsep}{os.environ['PATH']}"}

    checked = check_run(wheel, python, fakes.RUN, env=env)

    assert checked.lines[-1] == fakes.NO_CUBLAS
    assert checked.findings == []
    (call,) = checked.execution["lazy_calls"]
    assert call == {
        "library": fakes.file_name(target, "cublas"),
        "symbol": "cublasCreate_v2",
        "during_import": False,
        "registration": False,
        "loaded": False,
    }


def test_the_wheels_own_copy_loads_and_is_reported(python, target, tmp_path):
    cublas = fakes.cublas(target)
    stock = fakes.package(tmp_path, target, fakes.cublas_caller(target), cublas)

    checked = check_run(repaired(stock), python, fakes.RUN)

    assert checked.lines == ["100"]
    assert checked.execution["gpu_libraries_mapped"] == [f"pkg/{cublas.name}"]
    assert checked.execution["not_hidden"] == []
    assert [call["loaded"] for call in checked.execution["lazy_calls"]] == [True]


def test_a_full_path_is_hidden_or_else_reported(python, target, tmp_path):
    path = python.path(fakes.cublas(target))

    checked = check_run(pure_wheel(tmp_path), python, f"import ctypes; ctypes.CDLL({path!r})")

    if target.is_windows:
        assert checked.execution["not_hidden"] == [path]
        assert path in checked.only("library-not-hidden")["message"]
    else:
        assert "No such file or directory" in checked.only("run-failed")["message"]
        assert checked.execution["not_hidden"] == []


@pytest.mark.only_on(WINDOWS)
def test_system32s_opencl_is_never_used_silently(python, target, tmp_path):
    checked = check_run(pure_wheel(tmp_path), python, "import ctypes; ctypes.CDLL('OpenCL.dll')")

    (finding,) = checked.findings
    # Wine's own copy can be switched off; a driver's on Windows cannot.
    assert finding["rule"] in ("run-failed", *(() if python.under_wine else ["library-not-hidden"]))


def _auditing(arch, *globs):
    return {
        "LD_AUDIT": str(hiding._audit_library(arch)),
        "WHEELKIT_HIDE": "".join(f"{glob}/" for glob in globs),
        "WHEELKIT_HIDE_EXCEPT": "/nowhere/",
    }


@linux
def test_the_loaders_cache_and_default_folders_are_covered(python, target):
    """With glibc's own libanl, since the host may have no GPU library in ld.so.cache."""
    code = "import ctypes; ctypes.CDLL('libanl.so.1')"
    hidden = _auditing(target.arch, "libanl.so*")

    assert python.run(code, hide_gpu_libraries=False).status == 0
    assert (
        "libanl.so.1: cannot open" in python.run(code, env=hidden, hide_gpu_libraries=False).stderr
    )


@linux
def test_globs_match_as_in_python(python, target, tmp_path):
    globs = ["liba.so*", "libb?.so", "libc[x-z1].so", "libd[!0-9].so", "lib*q*.so.?"]
    names = "liba.so liba.so.1.2 xliba.so libb.so libb1.so libb12.so libcy.so libc1.so libcw.so"
    names = [*names.split(), "libd1.so", "libdx.so", "libq.so.1", "libxqx.so.1", "libq.so.12"]
    code = f"""
        import ctypes
        for name in {names}:
            try:
                ctypes.CDLL("/absent/" + name)
            except OSError as error:
                print(error)
    """
    lines = python.run(code, env=_auditing(target.arch, *globs)).lines

    hidden = [re.split("[/:]", line)[3] for line in lines if line.startswith("/hidden")]
    assert hidden == [name for name in names if any(fnmatchcase(name, glob) for glob in globs)]
    assert 0 < len(hidden) < len(lines) == len(names)


@pytest.mark.only_on(LINUX)
def test_hiding_on_aarch64(target):
    gpu = library(LINUX_ARM, "libcublas.so.12", "EXPORT int answer(void) { return 7; }")
    source = "IMPORT int answer(void); int main(void) { return answer(); }"
    main = program(LINUX_ARM, "main", source, links=[gpu])

    def under_qemu(glob):
        variables = _auditing("aarch64", glob) | {"LD_LIBRARY_PATH": gpu.parent}
        settings = [part for item in variables.items() for part in ("-E", "{}={}".format(*item))]
        return run([tool("qemu-aarch64"), "-L", "/usr/aarch64-linux-gnu", *settings, main])

    assert (under_qemu("libother.so*").status, under_qemu("libother.so*").stderr) == (7, "")
    assert "libcublas.so.12: cannot open shared object file" in under_qemu("libcublas.so*").stderr
