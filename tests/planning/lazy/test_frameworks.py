"""Extensions of torch, with fakes that have its libraries' file and symbol names."""

import pytest

from tests.support import fakes
from tests.support.checking import findings, severities, trips
from tests.support.compilers import extension, library
from tests.support.interpreters import python_for
from tests.support.small_wheels import BESIDE
from tests.support.summing_libraries import RUN, package
from tests.support.targets import LINUX
from tests.support.wheels import write_files

pytestmark = pytest.mark.on_host(LINUX)

CXX = {"compiler": "gcc", "ldflags": ["-Wl,--no-as-needed", "-lstdc++"]}
GPU_HALF = """
#include "fixture.h"
#include <stdexcept>
#pragma GCC visibility push(default)
namespace c10::cuda {
int current_device();
namespace CUDACachingAllocator {
struct Allocator { virtual int size(); };
extern Allocator *allocator;
}}
#pragma GCC visibility pop
using namespace c10::cuda;
"""
DEFINED = """
int c10::cuda::current_device() { return 5; }
int CUDACachingAllocator::Allocator::size() { return 6; }
CUDACachingAllocator::Allocator *CUDACachingAllocator::allocator = new Allocator;
"""
USED = """
#define TRIED(call) try { return call; } catch (const std::exception &) { return -1; }
IMPORT int c10_cpu(void);
EXPORT int run() { return c10_cpu(); }
EXPORT int device() { TRIED(current_device()) }
EXPORT int size() { TRIED(CUDACachingAllocator::allocator->size()) }
"""


def core(target, symbol="c10_cpu"):
    name = target.pick(elf="libc10.so", pe="c10.dll")
    return library(target, name, f"EXPORT int {symbol}(void) {{ return 4; }}")


def user_of(target, symbol, *links):
    source = f"IMPORT int {symbol}(void); EXPORT int run(void) {{ return {symbol}(); }}"
    return extension(target, source, links=[core(target, symbol), *links])


def test_torchs_libraries_are_never_bundled_and_are_reachable(build_machine, target, python):
    c10 = core(target)
    stock = package(build_machine.folder, target, user_of(target, "c10_cpu"))
    result = build_machine.repair(stock, add_path=build_machine.host(c10), vendor="*")
    assert result.bundled == []
    write_files(result.site, {f"torch/lib/{c10.name}": c10})
    assert python.run(RUN, result.site).lines == ["4"]


def test_one_wheel_runs_beside_both_builds_and_the_missing_half_throws(build_machine, tmp_path):
    write_files(tmp_path, {"gpu.cpp": GPU_HALF + DEFINED, "ext.cpp": GPU_HALF + USED})
    gpu = library(LINUX, "libc10_cuda.so", tmp_path / "gpu.cpp", **CXX)
    module = extension(LINUX, tmp_path / "ext.cpp", links=[core(LINUX), gpu], **CXX)
    site = build_machine.repair(package(build_machine.folder, LINUX, module)).site
    code = "from pkg import c; print(c.run(), c.device(), c.size())"
    for each, expected in [(core(LINUX), "4 -1 -1"), (gpu, "4 5 6")]:
        write_files(site, {f"torch/lib/{each.name}": each})
        assert python_for(LINUX).run(code, site).lines == [expected]


def requiring(wheels, module, *requirements):
    metadata = [f"Requires-Dist: {each}" for each in requirements]
    return wheels.package(LINUX, module, init="import torch\nfrom . import ext", metadata=metadata)


@pytest.mark.parametrize(
    ("symbol", "loose", "tight"),
    [
        ("_ZN3c106deviceEv", ["torch>=2.9"], "torch==2.9.*"),
        ("_ZN3c106deviceEv", [], "torch~=2.9.0"),
        ("torch_call_dispatcher", ["torch>=2.8"], "torch>=2.10"),
    ],
)
def test_the_requirement_must_fit_the_interface(wheels, symbol, loose, tight):
    module = user_of(LINUX, symbol)
    near_miss = requiring(wheels, module, tight)
    trips("loose-requirement", requiring(wheels, module, *loose), near_miss, "warning")


def test_the_stable_interface_needs_no_pin(wheels):
    wheel = requiring(wheels, user_of(LINUX, "aoti_torch_get_dim"), "torch")
    assert findings(wheel, "loose-requirement") == []


@pytest.mark.parametrize(
    ("requirement", "severity"),
    [("torch==2.9.*", "warning"), ("torch==2.13.0", "error"), ("torch==2.13.0+cu126", "warning")],
)
def test_only_a_release_of_that_cuda_major_brings_the_library(wheels, requirement, severity):
    wheel = requiring(wheels, fakes.cublas_caller(LINUX), requirement)

    assert severities(wheel, "eager-gpu-import") == {severity}


def test_a_symbol_that_is_taken_for_the_cpu_halfs_is_still_found(build_machine):
    gpu = library(LINUX, "libtorch_cuda.so", "EXPORT int unlisted(void) { return 3; }")
    umbrella = library(LINUX, "libtorch.so", "", links=[gpu], ldflags=BESIDE, compiler="gcc")
    source = "IMPORT int unlisted(void), c10_cpu(void);"
    source += "EXPORT int run(void) { return unlisted() + c10_cpu(); }"
    module = extension(LINUX, source, links=[core(LINUX), gpu])
    site = build_machine.repair(package(build_machine.folder, LINUX, module)).site
    fakes.place(site / "torch/lib", core(LINUX), gpu, umbrella)
    assert python_for(LINUX).run(RUN, site).lines == ["7"]
