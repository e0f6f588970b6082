"""Wheels that have all their libraries, and still do not import or start."""

import zipfile

import pytest

import wheelkit
from tests.support import fakes
from tests.support.checking import findings, severities, trips
from tests.support.compilers import NATIVE, extension, library, program, zig
from tests.support.interpreters import python_for
from tests.support.processes import run, tool
from tests.support.small_wheels import BOTH, dep, dep_user, plain
from tests.support.targets import LINUX, MUSL, Target
from tests.support.wheels import unpack

TLS = """__thread char block[SIZE] __attribute__((tls_model("initial-exec")));
EXPORT int f(void) { return ++block[1]; }"""


def fails(wheels, target, wheel):
    return python_for(target).run("import pkg.ext", unpack(wheel, wheels.folder())).status != 0


def test_a_module_with_another_modules_init_function(wheels, target):
    other = extension(target, "", name="other")
    wheel = wheels.package(target, files={fakes.module_path(target): other})
    assert (
        "PyInit_other"
        in trips("no-init-function", wheel, wheels.package(target, plain(target))).message
    )
    assert fails(wheels, target, wheel)


def test_a_library_for_ctypes_may_have_a_modules_suffix(wheels):
    files = {"pkg/core.abi3.so": dep(LINUX)}
    assert severities(
        wheels.package(LINUX, files=files, init="ctypes.CDLL(path)"), "no-init-function"
    ) == {"note"}
    assert severities(wheels.package(LINUX, files=files), "no-init-function") == {"error"}


@pytest.mark.on_host(LINUX)
@pytest.mark.parametrize(
    "flag", ["-znodlopen", "--pack-dyn-relocs=android", "--pack-dyn-relocs=relr"]
)
def test_linker_options_that_the_loader_rejects(wheels, flag):
    folder = wheels.folder()
    folder.mkdir()
    objects = [NATIVE / "module.c", NATIVE / "runtime.c"]
    run([tool("gcc"), "-c", "-fPIC", "-DMODULE=ext", *objects], cwd=folder).succeeded()
    libc = run([tool("gcc"), "-print-file-name=libc.so.6"]).lines[0]
    run(
        [zig(), "ld.lld", "-shared", flag, "module.o", "runtime.o", libc, "-o", "ext.abi3.so"],
        cwd=folder,
    ).succeeded()
    wheel = wheels.package(LINUX, folder / "ext.abi3.so")
    trips("unloadable", wheel, wheels.package(LINUX, plain(LINUX)))
    assert fails(wheels, LINUX, wheel)


@pytest.mark.on_host(LINUX)
def test_too_many_initial_exec_thread_locals(wheels):
    large, small = (
        wheels.package(LINUX, extension(LINUX, TLS, defines={"SIZE": n})) for n in (1 << 16, 64)
    )
    trips("unloadable", large, small)
    assert (fails(wheels, LINUX, large), fails(wheels, LINUX, small)) == (True, False)
    assert findings(wheels.package(MUSL, extension(MUSL, TLS, defines={"SIZE": 64})), "unloadable")


def test_a_newer_glibcs_symbol_without_its_version(wheels):
    source = (
        "long __isoc23_strtoll(void); EXPORT long f(void) { return __isoc23_strtoll() + run(); }"
    )
    module = extension(LINUX, fakes.CUBLAS_CALLER + source, links=[fakes.cublas(LINUX)])
    stock = wheels.package(LINUX, module)
    assert "__isoc23_strtoll at version GLIBC_2.38" in findings(stock, "tag-too-old")[0].message
    assert "manylinux_2_38" in wheels.repaired(stock).name


@pytest.mark.parametrize("platform", BOTH, ids=str)
def test_binaries_in_a_pure_wheel_are_read(wheels, platform):
    core = library(
        platform,
        platform.pick(elf="libcore.so", pe="core.dll"),
        "IMPORT int dep(void); EXPORT int f(void) { return dep(); }",
        links=[dep(platform)],
        ldflags=platform.pick(elf=["-Wl,-rpath,$ORIGIN"], pe=[]),
    )
    init = f"import ctypes; ctypes.CDLL(__path__[0] + '/{core.name}')"
    wheel = wheels.package("py3-none-any", core, init=init)
    trips("missing-library", wheel, wheels.package("py3-none-any", core, dep(platform), init=init))
    assert [each.path for each in wheelkit.show(wheel).wheels[0].binaries] == [f"pkg/{core.name}"]
    assert [each.rule for each in wheelkit.repair(wheel).wheels[0].findings] == [
        "libraries-in-pure-wheel"
    ]


def test_armv7_code_under_the_tag_of_armv6(wheels):
    def wheel(cpu):
        target = Target(cpu, "arm", "arm-linux-gnueabihf", "linux_armv6l")
        return wheels.package(target, plain(target, cflags=[f"-mcpu={cpu}"]))

    trips("wrong-architecture", wheel("cortex_a7"), wheel("arm1176jzf_s"))


def test_links_that_became_copies(wheels):
    big = dep(LINUX, "EXPORT char table[1 << 20] = {1}; EXPORT int dep(void) { return 1; }")
    once = wheels.package(LINUX, dep_user(LINUX, big), big)
    wheel = wheels.edited(once, {"pkg/libdep.so": big, "pkg/libdep.so.1.2": big})
    assert "pkg/libdep.so.1.2" in trips("identical-binaries", wheel, once, "warning").message


def test_a_program_that_is_not_executable(wheels):
    wheel = wheels.package(
        LINUX, files={"pkg/bin/tool": program(LINUX, "tool", "int main(void) { return 0; }")}
    )
    (fixed := wheels.folder() / wheel.name).parent.mkdir()
    with zipfile.ZipFile(wheel) as old, zipfile.ZipFile(fixed, "w") as new:
        for entry in old.infolist():
            content, entry.external_attr = old.read(entry), 0o100755 << 16
            new.writestr(entry, content)
    trips("cannot-start", wheel, fixed, "warning")


@pytest.mark.parametrize("line", ["#!/home/builder/venv/bin/python", "#!/bin/sh\r"])
@pytest.mark.parametrize("tag", [LINUX, "py3-none-any"], ids=str)
def test_a_script_that_names_the_builders_python(wheels, line, tag):
    bad, good = (
        wheels.package(tag, files={"pkg-1.0.data/scripts/tool": f"{each}\n"})
        for each in (line, "#!python")
    )
    trips("cannot-start", bad, good, "warning")


def test_an_extra_does_not_hide_the_wrong_cuda_major(wheels):
    def wheel(*majors):
        metadata = [f"Requires-Dist: nvidia-cublas-cu{n}; extra == 'cu{n}'" for n in majors]
        return wheels.repaired(wheels.package(LINUX, fakes.cublas_caller(LINUX), metadata=metadata))

    assert "cu11" in trips("mixed-cuda-majors", wheel(11), wheel(11, 12), "warning").message


def test_narrow_unicode_under_a_wide_tag(wheels):
    source = (
        "int PyUnicodeUCS2_FromString(void); EXPORT int initext(void) { return"
        " PyUnicodeUCS2_FromString(); }"
    )
    files = {"pkg/ext.so": library(LINUX, "ext.so", source)}
    wide, narrow = (
        wheels.of(f"cp27-{abi}-manylinux_2_17_x86_64", files) for abi in ("cp27mu", "cp27m")
    )
    trips("wrong-python-dll", wide, narrow)
    assert wheelkit.repair(wide).exit_code == 1
