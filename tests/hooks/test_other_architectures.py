"""aarch64 Linux under QEMU, musl natively, and x86 and ARM64 Windows under a CPU emulator."""

import signal
import struct

import pytest

from tests.hooks import arguments
from tests.support import delay_loading, fakes
from tests.support.compilers import NATIVE, extension, import_library
from tests.support.hosts import host_command, run_module
from tests.support.processes import run, tool
from tests.support.repairing import refusal, repair
from tests.support.targets import HOST, LINUX, LINUX_ARM, MUSL, WINDOWS_ARM, WINDOWS_X86
from tests.support.wheels import build_wheel, read_members

BTI = ["-mbranch-protection=standard"]


@pytest.fixture(
    scope="module",
    params=[WINDOWS_X86, WINDOWS_ARM, *([LINUX_ARM, MUSL] if HOST == LINUX else [])],
    ids=str,
)
def target(request):
    return request.param


def _module(target, site):
    return site / fakes.module_path(target)


def _assert_arguments_survive(target, acme, repaired, **options):
    stock, lazy = _module(target, repaired.stock_site), _module(target, repaired.site)
    assert acme.name in run_module(target, stock, **options).stdout
    for case in arguments.cases(target):
        outcome = run_module(target, lazy, case, case, env=fakes.found_in(acme), **options)
        assert outcome.lines == arguments.LAZY, case


@pytest.fixture(scope="module")
def acme_package(target, folder):
    acme, ext = arguments.build(target)
    return acme, repair(fakes.package(folder, target, ext), folder, **fakes.lazy_acme(folder))


def test_eager_build_passes_every_argument_case(target, tmp_path):
    acme, ext = arguments.build(target)
    fakes.place(tmp_path, acme, ext)
    for case in arguments.cases(target):
        outcome = run_module(
            target, tmp_path / ext.name, case, case, env={"LD_LIBRARY_PATH": tmp_path}
        )
        assert outcome.lines == arguments.EAGER, case


def test_first_and_second_calls_get_the_same_arguments(target, acme_package):
    _assert_arguments_survive(target, *acme_package)


@pytest.mark.only_on(LINUX_ARM)
def test_64_kib_pages(target, acme_package):
    assert run(host_command(target, 65536)).lines == ["65536"]
    _assert_arguments_survive(target, *acme_package, page_size=65536)


@pytest.mark.only_on(LINUX_ARM)
def test_branch_target_identification(target, tmp_path):
    past_the_landing_pad = """
        __attribute__((noinline)) int one(void) { return 1; }
        EXPORT int stray(void) { int (*volatile f)(void) = (void *)((char *)one + 4); return f(); }
    """
    control = extension(target, past_the_landing_pad, cflags=BTI)
    assert run_module(target, control, "stray").status == -signal.SIGILL

    acme, ext = arguments.build(target, cflags=BTI)
    repaired = repair(fakes.package(tmp_path, target, ext), tmp_path, **fakes.lazy_acme(tmp_path))
    binaries = list(repaired.site.rglob("*.so*"))
    assert len(binaries) >= 2
    for binary in binaries:
        assert "BTI" in run([tool("readelf"), "--notes", binary]).stdout, binary
    _assert_arguments_survive(target, acme, repaired)


def test_registration_and_failure_values(target, tmp_path):
    cudart = fakes.fake(target, "cudart", NATIVE / "logging_cudart.c")
    ext = extension(target, NATIVE / "registering_module.c", links=[cudart])
    lazy = _module(target, repair(fakes.package(tmp_path, target, ext), tmp_path).site)

    missing = run_module(target, lazy, "run", "run")
    assert missing.lines == ["imported", *[str(fakes.CUDA_ERROR_INSUFFICIENT_DRIVER)] * 2]
    assert cudart.name in missing.stderr

    beside = fakes.place(tmp_path / "eager", cudart, ext)
    eager = run_module(target, beside / ext.name, "run", env={"LD_LIBRARY_PATH": beside}).lines
    present = run_module(target, lazy, "run", env=fakes.found_in(cudart)).lines
    assert present[: present.index("0")] == eager[: eager.index("0")]


@pytest.mark.only_on(WINDOWS_X86)
def test_failed_stdcall_function_pops_its_arguments(target, tmp_path):
    # The import is undecorated, as in the real DLL, so only the catalog knows the size.
    opencl = import_library(target, "OpenCL.dll", ["clGetPlatformIDs@12"])
    source = """
        IMPORT int __stdcall clGetPlatformIDs(unsigned, void *, unsigned *);
        EXPORT int run(void) { unsigned count = 9; return clGetPlatformIDs(0, 0, &count) - count; }
    """
    ext = extension(target, source, links=[opencl])
    lazy = _module(target, repair(fakes.package(tmp_path, target, ext), tmp_path).site)
    platform_not_found = "-1001"
    assert run_module(target, lazy, "run", "run").lines == ["imported", *[platform_not_found] * 2]


@pytest.mark.only_on(WINDOWS_X86, WINDOWS_ARM)
def test_linker_made_delay_imports(target, tmp_path):
    shipped = delay_loading.dawn(target, 1), delay_loading.directml(target, 2)
    repaired = repair(
        fakes.package(tmp_path, target, delay_loading.module(target), *shipped), tmp_path
    )
    calls = "by_name", "by_ordinal", "by_name"

    stock = run_module(target, _module(target, repaired.stock_site), *calls)
    assert stock.stdout == "imported\ndelay load failed\n"
    lazy = run_module(target, _module(target, repaired.site), *calls)
    assert lazy.lines == ["imported", "1", "2", "1"]


@pytest.mark.only_on(MUSL)
def test_musl_uses_a_copy_that_was_loaded_by_path(target, tmp_path):
    loaded, other = fakes.cublas(target, 101), fakes.cublas(target, 102)
    preload = f'EXPORT int preload(void) {{ return open_library("{loaded}") != 0; }}'
    ext = extension(target, fakes.CUBLAS_CALLER, preload, links=[loaded])
    stock = fakes.package(tmp_path, target, ext)
    lazy = _module(target, repair(stock, tmp_path, lazy="cublas").site)
    outcome = run_module(target, lazy, "preload", "run", env=fakes.found_in(other))
    assert outcome.lines == ["imported", "1", "101"]


def test_architecture_without_a_hook_stays_eager(tmp_path):
    # Nothing runs the module, so relabelling it is enough.
    machine_offset, riscv = 18, 243
    module = bytearray(fakes.cublas_caller(LINUX).read_bytes())
    struct.pack_into("<H", module, machine_offset, riscv)
    tag = "cp310-abi3-manylinux_2_31_riscv64"
    stock = build_wheel(tmp_path, tag, {"pkg/ext.abi3.so": bytes(module)})

    (error,) = refusal(stock, tmp_path, lazy="cublas").findings("cannot-be-lazy")
    assert "riscv64" in error.message

    repaired = repair(stock, tmp_path)
    (warning,) = repaired.findings("stays-eager")
    assert "riscv64" in warning.message
    assert read_members(repaired.wheel)["pkg/ext.abi3.so"] == module
