"""Inputs on which a lazy library would bind otherwise than an eager one, and near misses."""

from functools import partial

import pytest

from tests.support import fakes
from tests.support.compilers import extension, library
from tests.support.interpreters import python_for
from tests.support.processes import run, tool
from tests.support.small_wheels import BESIDE
from tests.support.targets import LINUX
from tests.support.wheels import write_files

pytestmark = pytest.mark.on_host(LINUX)
GPU = "libgpu.so.1"
CALLS_GPU = "IMPORT int gpu(void); EXPORT int run(void) { return gpu(); }"
READS = "int setting(void); EXPORT int {}(void) {{ return setting(); }}"
PLAIN = "EXPORT int gpu(void) { return 1; }"
WEAK = "__attribute__((weak)) "


def setting(value):
    return f"EXPORT int setting(void) {{ return {value}; }}"


def lib(name, *sources, **options):
    return library(
        LINUX,
        name,
        *sources,
        compiler="gcc",
        ldflags=[*BESIDE, *options.pop("ldflags", ())],
        **options,
    )


def wheel(build_machine, sources, links, shipped, ldflags=BESIDE):
    module = extension(LINUX, *sources, links=links, ldflags=ldflags, compiler="gcc")
    return fakes.package(build_machine.folder, LINUX, module, *shipped)


def cause(build_machine, stock, **options):
    return build_machine.refusal(stock, lazy=GPU, **options).findings("cannot-be-lazy")[0].message


@pytest.mark.parametrize(
    ("in_ext", "in_gpu", "in_dep", "in_user"),
    [
        ([setting(1)], [PLAIN], [setting(2), READS.format("dep")], []),
        ([setting(1)], [READS.format("gpu")], [setting(2)], []),
        ([WEAK + setting(1)], [setting(2), READS.format("gpu")], [], []),
        ([], [PLAIN, setting(1)], [], [setting(2), READS.format("user")]),
        ([], [PLAIN], [setting(1)], [READS.format("user")]),
        ([], [PLAIN, setting(1)], [], [WEAK + READS.format("user")]),
    ],
)
def test_overrides_and_borrowed_symbols(build_machine, in_ext, in_gpu, in_dep, in_user):
    dep, user = lib("libdep.so.1", *in_dep), lib("libuser.so.1", *in_user)
    gpu = lib(GPU, *in_gpu, links=[dep])
    assert "takes setting from" in cause(
        build_machine, wheel(build_machine, [CALLS_GPU, *in_ext], [gpu, user], [gpu, dep, user])
    )


def test_a_symbol_borrowed_from_a_library_that_is_not_seen(build_machine):
    gpu, user = lib(GPU, PLAIN, setting(5)), lib("libuser.so.1", READS.format("user"))
    stock = wheel(build_machine, [CALLS_GPU], [gpu, user], [user])
    assert "libuser.so.1 uses setting" in cause(build_machine, stock)
    assert build_machine.repair(
        stock, lazy=GPU, add_path=build_machine.host(gpu), passes_check=False
    ).actions("lazy")


@pytest.mark.parametrize("static", ["ext", "gpu"])
@pytest.mark.parametrize("is_seen", [True, False])
def test_one_cpp_runtime_does_not_become_two(build_machine, static, is_seen):
    def build(name, body, *options):
        write_files(build_machine.folder, {"file.cpp": f'#include <stdexcept>\nextern "C" {body}'})
        flags = ["-static-libstdc++", "-static-libgcc"] * (static in name)
        run(
            [tool("g++"), "-shared", "-fPIC", "file.cpp", "-o", name, *flags, *options],
            cwd=build_machine.folder,
        ).succeeded()
        return build_machine.folder / name

    gpu = build(GPU, 'int gpu() { throw std::runtime_error("no"); }', f"-Wl,-soname,{GPU}")
    catches = (
        "int gpu(); int PyInit_ext() { try { return gpu(); } catch (std::runtime_error &) {"
        " return 0; } }"
    )
    module = build("ext.abi3.so", f"{{ {catches} }}", gpu, *BESIDE)
    message = cause(
        build_machine, fakes.package(build_machine.folder, LINUX, module, *[gpu] * is_seen)
    )
    assert "C++ runtime" in message or "__cxa_throw" in message


@pytest.mark.parametrize(
    ("runtime", "is_lazy"), [("libc++abi.so.1", False), ("libother.so.1", True)]
)
def test_libcxx_tells_types_apart_by_address(build_machine, runtime, is_lazy):
    types = f"{WEAK} EXPORT char _ZTI3Own[16] = {{1}};"
    cxx = lib(runtime)
    gpu = lib(GPU, types, "extern char _ZTI3Own[]; EXPORT int gpu(void) { return *_ZTI3Own; }")
    stock = wheel(build_machine, [CALLS_GPU, types], [gpu, cxx], [gpu, cxx])
    assert (
        build_machine.repair(stock, lazy=GPU, passes_check=False)
        if is_lazy
        else "_ZTI3Own" in cause(build_machine, stock)
    )


def test_a_vendors_library_is_not_held_to_hazards_that_it_lacks(build_machine):
    source = "IMPORT int cublasCreate_v2(size_t *); EXPORT void *table[] = {cublasCreate_v2};"
    source += "EXPORT int __gxx_personality_v0(void) { return 0; }"
    result = build_machine.repair(
        wheel(build_machine, [source], [fakes.cublas(LINUX)], []), passes_check=False
    )
    assert list(result.actions("lazy")) == ["libcublas.so.12"]


def test_a_lazy_library_keeps_the_run_path_that_it_inherited(build_machine):
    gpu = library(LINUX, GPU, 'EXPORT int gpu(void) { return open_library("libpart.so") != 0; }')
    module = extension(
        LINUX, CALLS_GPU, links=[gpu], ldflags=["-Wl,--disable-new-dtags,-rpath,$ORIGIN/lib"]
    )
    files = {f"pkg/lib/{GPU}": gpu, "pkg/lib/libpart.so": lib("libpart.so")}
    site = build_machine.repair(
        fakes.package(build_machine.folder, LINUX, module, files=files),
        lazy=GPU,
        passes_check=False,
    ).site
    assert python_for(LINUX).run(fakes.RUN, site).lines == ["1"]


def test_versions_match_as_for_the_loader(build_machine):
    def stock(linked):
        return fakes.package(
            build_machine.folder, LINUX, extension(LINUX, CALLS_GPU, links=[linked])
        )

    both = '__asm__(".symver one, gpu@V1\\n.symver two, gpu@@V2");'
    both += "EXPORT int one(void) { return 1; } EXPORT int two(void) { return 2; }"
    installed = lib(GPU, both, versions="V1 { global: gpu; }; V2 { global: gpu; } V1;")
    run_with = partial(python_for(LINUX).run, fakes.RUN)
    site = build_machine.repair(stock(lib(GPU, PLAIN)), lazy=GPU).site
    assert run_with(site, env=fakes.found_in(installed)).lines == ["1"]

    source = "EXPORT int gpu(void) { return 9; } EXPORT int other(void) { return 0; }"
    interposer = lib("libfirst.so", source, versions="OWN { global: other; };")
    site = build_machine.repair(
        stock(lib(GPU, PLAIN, versions="V1 { global: gpu; };")), lazy=GPU
    ).site
    assert run_with(site, env={"LD_PRELOAD": interposer, **fakes.found_in(installed)}).lines == [
        "9"
    ]
