"""Inputs on which a command with its own idea of the loader would contradict another."""

import pytest

import wheelkit
from tests.support import fakes, summing_libraries
from tests.support.checking import findings, severities
from tests.support.compilers import extension, library
from tests.support.hosts import run_module
from tests.support.repairing import assert_repair_is_not_advised
from tests.support.small_wheels import dep, dep_user, plain
from tests.support.summing_libraries import chain, ext, lib, package
from tests.support.targets import LINUX, MUSL, WINDOWS
from tests.support.wheels import read_members, unpack
from wheelkit.platforms.linux.repairer import LinuxRepairer
from wheelkit.platforms.windows.repairer import WindowsRepairer


@pytest.mark.parametrize(
    ("name", "file", "function", "distribution"),
    [
        ("custatevec", "libcustatevec.so.1", "custatevecCreate", "custatevec-cu12"),
        ("cusolver", "libcusolver.so.11", "cusolverDnCreate", "nvidia-cusolver-cu12"),
    ],
)
def test_an_extra_takes_nothing_that_an_eager_library_needs(
    wheels, name, file, function, distribution
):
    calls = {file: function, "libcurand.so.10": "curandCreateGenerator"}
    links = [library(LINUX, n, f"EXPORT int {f}(void) {{ return 0; }}") for n, f in calls.items()]
    source = "".join(
        f"int {f}(void); EXPORT int use_{f}(void) {{ return {f}(); }}" for f in calls.values()
    )
    needs = [distribution, "nvidia-cublas-cu12>=12.4", "nvidia-curand-cu12"]
    metadata = [f"Requires-Dist: {each}" for each in needs]
    stock = wheels.package(LINUX, extension(LINUX, source, links=links), metadata=metadata)
    repaired = wheels.repaired(stock, gpu_extra="cuda", eager=name)
    lines = read_members(repaired)["pkg-1.0.dist-info/METADATA"].decode().splitlines()
    assert lines[3:6] == [*metadata[:2], f'{metadata[2]}; extra == "cuda"']


@pytest.mark.parametrize(
    ("folder", "severity"),
    [
        ("os.environ['CUDA_PATH']", {"error"}),
        ("os.getenv('CUDA_PATH', r'C:\\CUDA')", {"error"}),
        ("os.path.join(__path__[0], 'other')", {"error"}),
        ("find_toolkit()", {"warning"}),
        ("os.path.dirname(__file__)", set()),
    ],
)
def test_only_the_wheels_own_bin_folder_counts(wheels, folder, severity):
    init = f"import os\nos.add_dll_directory(os.path.join({folder}, 'bin'))"
    stock = wheels.package(
        WINDOWS, dep_user(WINDOWS), init=init, files={"pkg/bin/dep.dll": dep(WINDOWS)}
    )
    assert severities(stock, "missing-library") == severity
    (repair,) = wheelkit.repair(stock, wheels.folder()).wheels
    assert (bool(repair.actions), findings(repair.output)) == (bool(severity), [])


def test_musl_passes_every_run_path_on(wheels):
    def wheel(target):
        second = lib(target, "second", 1)
        first = lib(target, "first", 10, second)
        flags = ["-Wl,-rpath,$ORIGIN", "-Wl,--enable-new-dtags"]
        return wheels.package(target, ext(target, first, ldflags=flags), first, second)

    assert severities(wheel(LINUX), "missing-library") == {"error"}
    assert findings(wheel(MUSL)) == []
    assert wheelkit.repair(wheel(MUSL), wheels.folder()).wheels[0].actions == ()


def test_a_run_path_that_repair_keeps_is_not_left_to_repair(wheels):
    module = fakes.cublas_caller(LINUX, ldflags=["-Wl,-rpath,/usr/local/cuda/lib64:/build"])
    stock = wheels.package(LINUX, module)
    assert "`wheelkit repair`" in findings(stock, "absolute-run-path")[0].fix
    (report,) = wheelkit.check(wheels.repaired(stock)).wheels
    assert [each.rule for each in report.findings] == ["absolute-run-path"]
    assert_repair_is_not_advised(report)


def test_a_library_that_must_stay_eager_is_not_left_to_repair(wheels):
    cufft = fakes.fake(LINUX, "cufft", "EXPORT int plan_count;")
    source = "IMPORT int plan_count; EXPORT int f(void) { return plan_count; }"
    metadata = ["Requires-Dist: nvidia-cufft-cu12"]
    stock = wheels.package(LINUX, extension(LINUX, source, links=[cufft]), metadata=metadata)
    (report,) = wheelkit.check(wheels.repaired(stock)).wheels
    assert [each.rule for each in report.findings] == ["eager-gpu-import"]
    assert_repair_is_not_advised(report)


@pytest.mark.parametrize(("tagged", "built"), [(LINUX, MUSL), (MUSL, LINUX)], ids=str)
def test_both_commands_call_the_other_c_library_by_its_name(wheels, tagged, built):
    stock = wheels.package(tagged, plain(built))
    (repair,) = wheelkit.repair(stock, wheels.folder()).wheels
    assert [each.rule for each in repair.findings] == ["wrong-libc"]
    assert [each.rule for each in findings(stock) if each.rule != "tag-too-old"] == ["wrong-libc"]


def test_a_glibc_symbol_that_musl_lacks_is_an_error(wheels):
    source = (
        "char *gnu_get_libc_version(void); EXPORT char *f(void) { return gnu_get_libc_version(); }"
    )
    (found,) = findings(wheels.package(MUSL, extension(LINUX, source)), "wrong-libc")
    assert (found.severity, "musl lacks gnu_get_libc_version" in found.message) == ("error", True)


@pytest.mark.on_host(LINUX)
def test_musl_takes_a_library_with_an_executable_stack(build_machine):
    needed = lib(MUSL, "dep", 7)
    content = bytearray(needed.read_bytes())
    content[content.index(b"\x51\xe5\x74\x64\x06") + 4] = 7  # PT_GNU_STACK: RW becomes RWX
    host = build_machine.host(**{needed.name: bytes(content)})
    result = build_machine.repair(
        package(build_machine.folder, MUSL, ext(MUSL, needed)), add_path=host
    )
    assert result.findings("executable-stack") == []
    site = unpack(result.wheel, build_machine.folder / "site")
    assert run_module(MUSL, site / "pkg/ext.abi3.so", "run").lines == ["imported", "7"]


@pytest.mark.parametrize(
    ("target", "repairer"), [(LINUX, LinuxRepairer), (WINDOWS, WindowsRepairer)], ids=str
)
def test_repair_refuses_its_own_output_if_the_loader_would(
    build_machine, monkeypatch, target, repairer
):
    module, *libraries = chain(target)
    monkeypatch.setattr(repairer, "reach", ())
    result = build_machine.refusal(
        package(build_machine.folder, target, module), add_path=build_machine.host(*libraries)
    )
    assert "the loader will not look at pkg.libs/" in result.findings("missing-library")[0].message


def test_a_bundled_dll_must_have_what_is_imported(build_machine):
    stock = package(build_machine.folder, WINDOWS, dep_user(WINDOWS))
    other_version = dep(WINDOWS, "EXPORT int renamed(void) { return 1; }")
    assert build_machine.refusal(stock, add_path=build_machine.host(other_version)).findings(
        "missing-symbol"
    )


def test_a_warning_about_a_library_does_not_hide_its_refusal(build_machine):
    source = "EXPORT int count; EXPORT int cublasInit(void) { return 0; }"
    versions = "V1 { global: *; };"
    linked = fakes.fake(LINUX, "cublas", source, versions=versions)
    stale = fakes.fake(LINUX, "cublas", "EXPORT int count;", versions=versions)
    user = "IMPORT int count, cublasInit(void); EXPORT int f(void) { return count + cublasInit(); }"
    stock = fakes.package(build_machine.folder, LINUX, extension(LINUX, user, links=[linked]))
    result = build_machine.refusal(
        stock, vendor="cublas", add_path=(host := build_machine.host(stale))
    )
    assert result.findings("stays-eager")
    assert str(host / stale.name) in result.findings("missing-symbol")[0].message


def test_a_stale_library_without_versions_is_refused_too(build_machine):
    stock = fakes.package(
        build_machine.folder,
        LINUX,
        summing_libraries.ext(LINUX, summing_libraries.lib(LINUX, "dep", 1)),
    )
    stale = library(LINUX, "libdep.so.1", "EXPORT int other(void) { return 0; }")
    assert build_machine.refusal(stock, add_path=build_machine.host(stale)).findings(
        "missing-symbol"
    )


def test_show_says_when_the_loader_will_not_find_the_wheels_library(wheels):
    dep = summing_libraries.lib(LINUX, "dep", 1)
    wheel = wheels.package(
        LINUX, summing_libraries.ext(LINUX, dep), files={f"pkg/lib/{dep.name}": dep}
    )
    (shown,), (checked,) = wheelkit.show(wheel).wheels, wheelkit.check(wheel).wheels
    assert shown.exit_code == 0
    assert [each.message for each in shown.findings] == [checked.findings[0].message]
