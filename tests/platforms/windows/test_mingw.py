"""MinGW's runtime libraries, which lie where only the compiler looks."""

from pathlib import Path

import pytest

import wheelkit
from tests.support.processes import run, tool
from tests.support.targets import LINUX, WINDOWS
from tests.support.wheels import build_wheel, unpack

pytestmark = [pytest.mark.on_host(LINUX), pytest.mark.only_on(WINDOWS)]

# libgcc divides 128-bit numbers.
SOURCE = """
__declspec(dllexport) int divide(int a, int b) { return ((__int128)a << 70) / ((__int128)b << 70); }
__declspec(dllexport) void *PyInit_a(void) { return 0; }
"""


def test_the_runtime_is_found_from_the_compiler_on_path(python, tmp_path, monkeypatch):
    (tmp_path / "a.c").write_text(SOURCE)
    gcc = tool("x86_64-w64-mingw32-gcc")
    run([gcc, "-shared", "-shared-libgcc", "a.c", "-o", "a.dll"], cwd=tmp_path).succeeded()
    files = {"pkg/__init__.py": "", "pkg/a.pyd": tmp_path / "a.dll"}
    stock = build_wheel(tmp_path, WINDOWS, files)

    (report,) = wheelkit.repair(stock, tmp_path / "out").wheels

    code = "import ctypes, pkg; print(ctypes.CDLL(pkg.__path__[0] + '/a.pyd').divide(42, 6))"
    assert python.run(code, unpack(stock, tmp_path / "stock")).status == 1
    assert python.run(code, unpack(Path(report.output), tmp_path / "site")).lines == ["7"]
    monkeypatch.setenv("PATH", "")
    assert (
        "libgcc_s_seh-1.dll"
        in wheelkit.repair(stock, tmp_path / "out").wheels[0].findings[0].message
    )
