"""Libraries that must not be bundled, and the routes to them."""

import pytest

import wheelkit
from tests.support import summing_libraries
from tests.support.checking import severities, trips
from tests.support.compilers import library, zig
from tests.support.interpreters import python_for
from tests.support.processes import run
from tests.support.small_wheels import plain
from tests.support.summing_libraries import RUN, dynamic, ext, lib, package
from tests.support.targets import LINUX, MUSL
from tests.support.wheels import build_wheel, write_files

on_linux = pytest.mark.on_host(LINUX)


def test_a_library_of_a_requirement_is_not_bundled(build_machine, target, python):
    name = target.pick(elf="libarrow.so", pe="arrow.dll")
    arrow = library(target, name, "EXPORT int arrow(void) { return 7; }")
    stock = package(
        build_machine.folder, target, ext(target, arrow), metadata=["Requires-Dist: pyarrow"]
    )
    folder = build_machine.host(arrow, folder="pyarrow")
    bundled = wheelkit.repair(
        stock, build_machine.folder / "out", add_path=folder, vendor=name
    ).wheels[0]
    result = build_machine.repair(stock, add_path=folder)
    assert result.bundled == []
    write_files(result.site, {f"pyarrow/{name}": arrow})
    assert python.run(RUN, result.site).lines == ["7"]
    trips("duplicate-library", bundled.output, result.wheel, "warning")


def test_an_installed_distribution_is_known_by_its_record(build_machine):
    core = lib(LINUX, "core", 1)
    site = build_machine.host(
        folder="site-packages",
        **{f"acme/{core.name}": core, "acme_rt-1.dist-info/RECORD": f"acme/{core.name},,\n"},
    )
    stock = package(
        build_machine.folder, LINUX, ext(LINUX, core), metadata=["Requires-Dist: acme-rt"]
    )
    assert (
        "ships it in acme"
        in build_machine.repair(stock, add_path=site / "acme").findings("left-external")[0].message
    )


def test_a_prefix_that_is_named_like_a_requirement_is_bundled_from(build_machine):
    core = lib(LINUX, "lz4", 1)
    stock = package(build_machine.folder, LINUX, ext(LINUX, core), metadata=["Requires-Dist: lz4"])
    assert build_machine.repair(stock, add_path=build_machine.host(core, folder="lz4/lib")).bundled


def test_a_mistyped_provider(build_machine):
    stock = package(
        build_machine.folder,
        LINUX,
        ext(LINUX, lib(LINUX, "core", 1)),
        metadata=["Requires-Dist: torch"],
    )
    slip, right = (
        build_machine.repair(stock, provided_by=f"libcore.so.1={f}/lib") for f in ("troch", "torch")
    )
    assert trips("doubtful-provider", slip.wheel, right.wheel, "warning") in slip.report.findings


def test_exclude_matches_the_real_path(build_machine):
    a = lib(LINUX, "a", 1)
    stock, folder = (
        package(build_machine.folder, LINUX, ext(LINUX, a)),
        build_machine.host(a, folder="vendor/lib"),
    )
    (report,) = wheelkit.repair(
        stock, add_path=folder, exclude=f"{folder.parent.as_posix()}/*"
    ).wheels
    assert (report.actions, report.findings) == ((), ())


@pytest.mark.parametrize(
    ("folder", "is_kept"),
    [("/opt/vendor/lib", True), ("/home/builder/lib", False), ("vendor", False)],
)
def test_the_route_to_an_excluded_library(build_machine, folder, is_kept):
    module = ext(LINUX, lib(LINUX, "a", 1), ldflags=[f"-Wl,-rpath,{folder}"])
    result = build_machine.repair(package(build_machine.folder, LINUX, module), exclude="liba.so.1")
    assert (result.members["pkg/ext.abi3.so"] == module.read_bytes()) == is_kept
    assert is_kept or "liba.so.1" in result.findings("absolute-run-path")[0].message


def test_patcher_none_skips_tidying_and_names_what_it_forbids(build_machine):
    module = plain(LINUX, ldflags=["-Wl,-rpath,/opt/python/lib"])
    (report,) = wheelkit.repair(
        summing_libraries.untagged(build_machine.folder, module), patcher="none"
    ).wheels
    assert [each.kind for each in report.actions] == ["tag"]
    a = lib(LINUX, "a", 1)
    refused = build_machine.refusal(
        package(build_machine.folder, LINUX, ext(LINUX, a)),
        patcher="none",
        add_path=build_machine.host(a),
    )
    assert (
        "the libraries' names and the run path of pkg/ext"
        in refused.findings("edit-forbidden")[0].message
    )


def test_opengl_stays_whole_and_rdma_is_warned_of(build_machine):
    gl, egl, verbs = (lib(LINUX, name, 1) for name in ("GL", "EGL", "ibverbs"))
    result = build_machine.repair(
        package(build_machine.folder, LINUX, ext(LINUX, gl, egl, verbs)),
        add_path=build_machine.host(egl, verbs),
    )
    assert result.bundled == ["pkg.libs/libibverbs.so.1"]
    assert "libEGL" in result.findings("left-external")[0].message
    assert "libibverbs" in result.findings("second-instance")[0].message


@on_linux
@pytest.mark.parametrize("folder", ["core", "lib"])
def test_the_copy_that_the_loader_reaches_first_is_bundled(build_machine, folder):
    first, second = (build_machine.host(lib(LINUX, "b", n), folder=str(n)) for n in (1, 2))
    a = lib(LINUX, "a", 0, lib(LINUX, "b", 2), ldflags=[f"-Wl,-rpath,{second}"])
    module = ext(LINUX, a, lib(LINUX, "b", 1), ldflags=[f"-Wl,-rpath,$ORIGIN/{folder}:{first}"])
    result = build_machine.repair(
        package(build_machine.folder, LINUX, module, files={f"pkg/{folder}/{a.name}": a})
    )
    assert python_for(LINUX).run(RUN, result.site).lines == ["2"]


@on_linux
@pytest.mark.parametrize("is_own", [True, False])
def test_ld_library_path_does_not_displace_the_wheels_library(build_machine, is_own):
    ours, theirs = lib(LINUX, "a", 1), lib(LINUX, "a", 2)
    module = ext(LINUX, ours, ldflags=["-Wl,--enable-new-dtags,-rpath,$ORIGIN"])
    stock = package(build_machine.folder, LINUX, module, *[ours] * is_own)
    site = build_machine.repair(stock, add_path=build_machine.host(ours), no_mangle_all=True).site
    assert python_for(LINUX).run(RUN, site, env={"LD_LIBRARY_PATH": theirs.parent}).lines == ["1"]
    assert dynamic(site / "pkg/ext.abi3.so", "RUNPATH") == []


def test_a_modules_suffix_shows_its_c_library(build_machine):
    module = build_machine.folder / "ext.so"
    write_files(build_machine.folder, {"ext.c": "int PyInit_ext(void) { return 0; }"})
    run(
        [zig(), "cc", "-target", MUSL.triple, "-c", "ext.c", "-o", "ext.o"],
        cwd=build_machine.folder,
    ).succeeded()
    run(
        [zig(), "ld.lld", "-shared", "-znoexecstack", "ext.o", "-o", module],
        cwd=build_machine.folder,
    ).succeeded()

    def wheel(platform, libc):
        files = {f"pkg/ext.cpython-312-x86_64-linux-{libc}.so": module}
        return build_wheel(build_machine.folder / libc, f"cp312-cp312-{platform}", files)

    assert build_machine.repair(wheel("linux_x86_64", "musl")).tags == "musllinux_1_2_x86_64"
    for each in (wheel("manylinux_2_17_x86_64", "musl"), wheel("musllinux_1_2_x86_64", "gnu")):
        assert build_machine.refusal(each).findings("wrong-libc")
        assert wheelkit.check(each).exit_code == 1


@pytest.mark.parametrize(
    ("name", "requirement", "folder"),
    [("librmm.so", "librmm-cu12", "librmm/lib64"), ("libpkg_core.so", "pkg-core", None)],
)
def test_what_a_requirement_evidently_ships_is_left_to_it(build_machine, name, requirement, folder):
    core = library(LINUX, name, f"EXPORT int {name[3:-3]}(void) {{ return 7; }}")
    module, metadata = ext(LINUX, core), [f"Requires-Dist: {requirement}"]
    assert build_machine.refusal(package(build_machine.folder / "alone", LINUX, module)).findings(
        "missing-library"
    )
    result = build_machine.repair(package(build_machine.folder, LINUX, module, metadata=metadata))
    assert [each.severity for each in result.findings("left-external")] == ["warning"]
    if folder:
        write_files(result.site, {f"{folder}/{name}": core})
        assert python_for(LINUX).run(RUN, result.site).lines == ["7"]


def test_a_library_that_only_a_plugin_links_is_left_out(build_machine, target, python):
    plugin = lib(target, "plugin", 1, lib(target, "absent", 2))
    result = build_machine.repair(package(build_machine.folder, target, ext(target), plugin))
    assert "only the plugin" in result.findings("left-external")[0].message
    assert python.run(RUN, result.site).lines == ["0"]


def test_check_goes_on_warning_of_what_a_requirement_only_seems_to_supply(build_machine):
    module = ext(LINUX, lib(LINUX, "solver", 1))
    result = build_machine.repair(
        package(build_machine.folder, LINUX, module, metadata=["Requires-Dist: solver"])
    )
    assert "must be repaired too" in result.findings("left-external")[0].fix
    assert severities(result.wheel, "missing-library") == {"warning"}
