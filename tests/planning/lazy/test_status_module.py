"""The module that --status-module adds."""

import ast
import json
import sys

import pytest

from tests.support import fakes
from tests.support.compilers import extension
from tests.support.repairing import repair
from tests.support.wheels import read_members

PRELUDE = """
    import json, pkg
    from pkg import gpu
    def show():
        print(json.dumps({file: each._asdict() for file, each in gpu.status().items()}))
"""


@pytest.fixture(scope="module")
def repaired(target, folder):
    cufft = fakes.fake(target, "cufft", "EXPORT int cufftDestroy(int plan) { return 0; }")
    source = "IMPORT int cufftDestroy(int); EXPORT int fft(void) { return cufftDestroy(0); }"
    other = extension(target, source, name="other", links=[cufft])
    stock = fakes.package(folder, target, fakes.cublas_caller(target), other)
    return repair(stock, folder, status_module="pkg.gpu")


def _states(status):
    return {each["name"]: each["state"] for each in status.values()}


def test_status_follows_each_library(python, target, repaired):
    cublas, cufft = fakes.cublas(target), fakes.file_name(target, "cufft")
    code = f"""{PRELUDE}
    show()
    import ctypes, pkg.other
    pkg.c.run()
    ctypes.PyDLL(pkg.other.__file__).fft()
    show()
    """
    before, after = map(
        json.loads, python.run(code, repaired.site, env=fakes.found_in(cublas)).lines
    )
    assert set(before) == {cublas.name, cufft}
    assert _states(before) == {"cublas": "not-needed", "cufft": "not-needed"}
    assert _states(after) == {"cublas": "loaded", "cufft": "missing"}
    assert after[cublas.name]["path"] == python.path(cublas)
    assert not after[cufft]["path"]
    assert "pip install nvidia-cufft-cu12" in after[cufft]["reason"]


def test_require_loads_now_and_returns_the_path(python, target, repaired):
    cublas = fakes.cublas(target, announce=True)
    code = f"""{PRELUDE}
    print("imported")
    print(gpu.require("cublas"))
    print(gpu.require({cublas.name!r}))
    print(gpu.status()[{cublas.name!r}].state, pkg.c.run())
    """
    lines = python.run(code, repaired.site, env=fakes.found_in(cublas)).lines
    assert lines == ["imported", "cublas loaded", *[python.path(cublas)] * 2, "loaded 100"]


@pytest.mark.parametrize("mode", ["warn", "abort"])
def test_require_raises_with_the_whole_reason(python, target, repaired, tmp_path, mode):
    # Nothing has imported the module that uses cuFFT.
    code = f"""{PRELUDE}
    try:
        gpu.require("cufft")
    except ImportError as error:
        print(error)
    """
    env = {"WHEELKIT_LIBRARY_PATH": tmp_path, "WHEELKIT_ON_MISSING": mode}
    outcome = python.run(code, repaired.site, env=env).succeeded()
    for fact in (fakes.file_name(target, "cufft"), python.path(tmp_path), "nvidia-cufft-cu12"):
        assert fact in outcome.stdout
    assert outcome.stderr == ""


def test_require_cures_calls_that_had_failed(python, target, repaired, tmp_path):
    cublas = fakes.cublas(target)
    code = f"""{PRELUDE}
    import shutil
    print(pkg.c.run())
    shutil.copy({python.path(cublas)!r}, {python.path(tmp_path)!r})
    gpu.require("cublas")
    print(pkg.without_gil.run())
    """
    outcome = python.run(code, repaired.site, env={"WHEELKIT_LIBRARY_PATH": tmp_path})
    assert outcome.lines == [fakes.NO_CUBLAS, "100"]


def test_module_uses_only_the_standard_library(repaired):
    nodes = list(ast.walk(ast.parse(read_members(repaired.wheel)["pkg/gpu.py"])))
    imported = {name.name for node in nodes if isinstance(node, ast.Import) for name in node.names}
    imported |= {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert imported
    assert {name.split(".")[0] for name in imported} <= sys.stdlib_module_names


def test_repairing_the_output_changes_nothing(repaired, tmp_path):
    again = repair(repaired.wheel, tmp_path, status_module="pkg.gpu")
    assert again.wheel.read_bytes() == repaired.wheel.read_bytes()
