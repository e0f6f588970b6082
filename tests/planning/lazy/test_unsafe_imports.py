"""An import that no call passes through is never made lazy."""

import pytest

from tests.support import fakes
from tests.support.compilers import extension, library
from tests.support.processes import run, tool
from tests.support.repairing import refusal, repair
from tests.support.targets import WINDOWS
from tests.support.wheels import read_members

# For each kind: the symbol, its definition, and how the module uses it.
_VARIABLE = (
    "counter",
    "EXPORT int counter = 5;",
    "IMPORT int counter; EXPORT int peek(void) { return counter; }",
)
_UNSAFE = {
    "variable": _VARIABLE,
    # A call goes through the variable's value, which must not pass for a call through its slot.
    "function-pointer": (
        "callback",
        "static int five(void) { return 5; } EXPORT int (*callback)(void) = five;",
        "IMPORT int (*callback)(void); EXPORT int peek(void) { return callback(); }",
    ),
}
_UNSAFE_ELF = {
    "thread-local": (
        "per_thread",
        "EXPORT __thread int per_thread = 5;",
        "IMPORT __thread int per_thread; EXPORT int peek(void) { return per_thread; }",
    ),
    "weak": (
        "cublasOptional",
        "EXPORT int cublasOptional(void) { return 5; }",
        """__attribute__((weak)) IMPORT int cublasOptional(void);
        EXPORT int peek(void) { return cublasOptional ? cublasOptional() : 0; }""",
    ),
    "untyped": (
        "untyped",
        r'__asm__(".data\n.balign 4\n.globl untyped\nuntyped: .long 5\n.text");',
        "IMPORT int untyped; EXPORT int peek(void) { return untyped; }",
    ),
}
_CREATE = "EXPORT int cublasCreate_v2(size_t *handle) { *handle = 100; return 0; }"


def _kinds(target):
    return _UNSAFE | target.pick(elf=_UNSAFE_ELF, pe={})


@pytest.fixture(scope="module")
def cublas(target):
    return fakes.fake(target, "cublas", _CREATE, *(kind[1] for kind in _kinds(target).values()))


@pytest.fixture(scope="module")
def stock(target, folder, cublas):
    """One safe module, and one for each unsafe kind, named after its symbol."""
    unsafe = [
        extension(target, fakes.CUBLAS_CALLER, use, name=f"uses_{symbol}", links=[cublas])
        for symbol, _, use in _kinds(target).values()
    ]
    return fakes.package(folder, target, fakes.cublas_caller(target), *unsafe)


def _assert_names_each_symbol(findings, target, severity):
    by_file = {finding.file: finding for finding in findings}
    assert len(by_file) == len(_kinds(target))
    for symbol, _, _ in _kinds(target).values():
        finding = by_file[fakes.module_path(target, f"uses_{symbol}")]
        assert finding.severity == severity
        assert symbol in finding.message.replace(f"uses_{symbol}", "")


def test_default_leaves_those_importers_eager_and_warns(python, target, stock, cublas, tmp_path):
    repaired = repair(stock, tmp_path)
    _assert_names_each_symbol(repaired.findings("stays-eager"), target, "warning")

    modules = [f"uses_{symbol}" for symbol, _, _ in _kinds(target).values()]
    before, after = read_members(stock), read_members(repaired.wheel)
    for module in modules:
        assert after[fakes.module_path(target, module)] == before[fakes.module_path(target, module)]

    assert python.run(fakes.RUN, repaired.site).lines == [fakes.NO_CUBLAS]
    code = f"""
        import ctypes, importlib
        for name in {modules}:
            print(ctypes.PyDLL(importlib.import_module("pkg." + name).__file__).peek())
    """
    assert python.run(code, repaired.site, preload=[cublas]).lines == ["5"] * len(modules)


def test_request_by_name_is_refused(target, stock, tmp_path):
    refused = refusal(stock, tmp_path, lazy="cublas")
    _assert_names_each_symbol(refused.findings("cannot-be-lazy"), target, "error")


@pytest.mark.only_on(WINDOWS)
def test_a_dead_jump_thunk_does_not_prove_a_variable_to_be_a_function(target, tmp_path):
    (tmp_path / "acme.def").write_text("LIBRARY acme.dll\nEXPORTS\nacme_level\nacme_run\n")
    run(
        [tool("x86_64-w64-mingw32-dlltool", "dlltool"), "-d", "acme.def", "-l", "libacme.a"],
        cwd=tmp_path,
    ).succeeded()
    source = "IMPORT int acme_level; int acme_run(void);"
    source += "EXPORT int run(void) { return acme_run() + acme_level; }"
    module = library(
        target, "ext.dll", source, links=[tmp_path / "libacme.a"], compiler="x86_64-w64-mingw32-gcc"
    )
    refused = refusal(fakes.package(tmp_path, target, module), tmp_path, lazy="acme.dll")
    (finding,) = refused.findings("cannot-be-lazy")
    assert "the symbol acme_level," in finding.message
