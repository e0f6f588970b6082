"""NVIDIA's real compiler library, found in each pip layout with a clean environment."""

import pytest

from tests.support import fakes
from tests.support.compilers import NATIVE, extension, import_library
from tests.support.published import published_site
from tests.support.repairing import repair
from tests.support.targets import LINUX, WINDOWS

pytestmark = pytest.mark.only_on(LINUX, WINDOWS)

_DISTRIBUTIONS = {12: "nvidia-cuda-nvrtc-cu12", 13: "nvidia-cuda-nvrtc"}
_FUNCTIONS = "Version CreateProgram CompileProgram GetPTXSize GetPTX GetErrorString"
COMPILE = """
    import ctypes, pkg, probe
    print(probe.mapped("nvrtc"))
    pkg.c.compile.restype = ctypes.c_char_p
    ptx = pkg.c.compile(b'extern "C" __global__ void wave(float *x) { *x = sinf(*x); }').decode()
    print(pkg.c.major_version(), ".entry wave" in ptx)
"""


@pytest.mark.parametrize("major", [pytest.param(12, marks=pytest.mark.large), 13])
def test_kernel_compiles_through_the_proxy(python, target, tmp_path, major):
    sites = {each: published_site(name, target) for each, name in _DISTRIBUTIONS.items()}
    if target.is_windows:
        exports = [f"nvrtc{name}" for name in _FUNCTIONS.split()]
        nvrtc = import_library(target, f"nvrtc64_{major}0_0.dll", exports)
    else:
        (nvrtc,) = sites[major].rglob(f"libnvrtc.so.{major}")
    ext = extension(target, NATIVE / "nvrtc_caller.c", links=[nvrtc])
    repaired = repair(fakes.package(tmp_path, target, ext), tmp_path)

    assert "ImportError" in python.run(COMPILE, repaired.stock_site, *sites.values()).stderr
    present = python.run(COMPILE, repaired.site, *sites.values())
    assert (present.lines, present.stderr) == (["[]", f"{major} True"], "")

    missing = python.run(COMPILE, repaired.site)
    assert missing.lines == ["[]", "0 False"]
    assert f"pip install {_DISTRIBUTIONS[major]}" in missing.stderr.replace('"', "")
