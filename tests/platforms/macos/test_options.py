"""delocate's flags and variables, and what wheelkit's own options mean on macOS."""

import json
import os
import zipfile

import pytest

import wheelkit
from tests.platforms.macos.mac import EXT, B, bundled_dylibs, link_targets
from tests.support import cli
from tests.support.checking import findings
from tests.support.macos import BOTH, dylib, module, own_links, paths, program
from tests.support.targets import LINUX
from tests.support.wheels import build_system, write_files

pytestmark = pytest.mark.on_host(LINUX)


@pytest.fixture
def stock(mac):
    return mac.wheel(module(links=[dylib(B)]))


@pytest.fixture
def host(mac):
    return mac.host({"libb.dylib": dylib(B)})


def test_delocates_command_line(mac, stock, host, monkeypatch):
    monkeypatch.setenv("DYLD_LIBRARY_PATH", str(host))
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")
    flags = ["--require-archs", "arm64", "-k", "-d", "-v", "--sanitize-rpaths", "-L", "libs"]

    outcome = cli.wheelkit("repair", *flags, "-w", mac.root / "out", stock).succeeded()

    assert "untested on a Mac" in " ".join((outcome.stdout + outcome.stderr).split())
    with zipfile.ZipFile(mac.root / "out" / stock.name) as archive:
        (new,) = (each for each in archive.infolist() if each.filename.startswith("pkg/libs/libb-"))
    assert new.date_time[:3] == (2023, 11, 14)


def test_the_search_order(mac, monkeypatch):
    order = ["added", "variable", "named", "fallback"]
    name = str(mac.root / "named/libb.dylib")
    folders = [mac.host({"libb.dylib": dylib(B, f"b from_{each}")}, each) for each in order]
    monkeypatch.setenv("DYLD_LIBRARY_PATH", f"{mac.root}/none{os.pathsep}{folders[1]}")
    monkeypatch.setenv("DYLD_FALLBACK_LIBRARY_PATH", str(folders[3]))
    stock = mac.wheel(module(links=[dylib(name)]))

    for folder in folders:
        (copy,) = bundled_dylibs(mac.repair(stock, add_path=folders[0]))
        assert f"from_{folder.name}".encode() in copy.read_bytes()
        (folder / "libb.dylib").unlink()
    assert str(folders[3]) in mac.refusal(stock, "missing-library")


def test_a_wheel_without_a_package_gets_a_folder_of_its_name(mac, host):
    stock = mac.wheels.of("cp310-abi3-macosx_11_0_arm64", {"ext.abi3.so": module(links=[dylib(B)])})
    result = mac.repair(stock, add_path=host)
    assert link_targets(result, "ext.abi3.so")[0].parent.name == "pkg.dylibs"


@pytest.mark.parametrize("pattern", ["libb.dylib", "libb*", "opt/x", "host/lib"])
def test_exclude_takes_a_glob_or_a_part_of_a_path(mac, stock, host, pattern):
    result = mac.repair(stock, add_path=host, exclude=pattern)
    assert (bundled_dylibs(result), own_links(result.site / EXT)) == ([], [B])


def test_an_excluded_library_keeps_the_run_path_that_users_have_too(mac):
    ext = module(links=[dylib("@rpath/libb.dylib")], rpaths=["/build", "/opt/homebrew/lib"])

    result = mac.repair(mac.wheel(ext), exclude="libb")

    assert paths(result.site / EXT, "RPATH") == ["/opt/homebrew/lib"]
    assert "/build" in result.findings("absolute-run-path")[0].message
    kept = mac.repair(mac.wheel(ext), exclude="libb", no_sanitize_rpaths=True)
    assert paths(kept.site / EXT, "RPATH") == ["/build", "/opt/homebrew/lib"]


def test_provided_by_leads_to_the_other_wheel(mac, stock):
    result = mac.repair(stock, provided_by={"libb.dylib": "other/lib"})
    assert own_links(result.site / EXT) == ["@loader_path/../other/lib/libb.dylib"]


def test_include_is_within_reach_of_dlopen(mac, host):
    result = mac.repair(mac.wheel(module("dlopen")), include="libb.dylib", add_path=host)

    assert [each.name for each in bundled_dylibs(result)] == ["libb.dylib"]
    assert paths(result.site / EXT, "RPATH") == ["@loader_path/.dylibs"]


def test_executable_path(mac):
    b = dylib("@executable_path/../lib/libb.dylib")
    host, stock = mac.host({"bin/python": "", "lib/libb.dylib": b}), mac.wheel(module(links=[b]))

    assert len(bundled_dylibs(mac.repair(stock, executable_path=host / "bin"))) == 1
    mac.refusal(stock, "missing-library")


def test_ignoring_a_missing_library_does_not_make_check_pass(mac, host):
    ext = module("b c", links=[dylib(B), dylib("/opt/x/libc.dylib", "c")])

    result = mac.repair(
        mac.wheel(ext), add_path=host, ignore_missing_dependencies=True, passes_check=False
    )

    assert len(bundled_dylibs(result)) == 1
    assert not wheelkit.check(result.wheel).ok
    assert [each.severity for each in result.findings("missing-library")] == ["warning"]


def test_dylibs_only_passes_over_programs(mac, host):
    stock = mac.wheel(module(""), {"pkg/tool": program(links=[dylib(B)])})

    assert len(bundled_dylibs(mac.repair(stock, add_path=host))) == 1
    assert bundled_dylibs(mac.repair(stock, add_path=host, dylibs_only=True)) == []


def test_require_archs(mac, host):
    b = dylib(B, arches=BOTH)
    fat, options = mac.wheel(module(links=[b], arches=BOTH)), {"require_archs": "x86_64,arm64"}

    assert "lacks x86_64" in mac.refusal(fat, "missing-library", add_path=host, **options)
    assert "lacks x86_64" in mac.refusal(mac.wheel(module("")), "wrong-architecture", **options)
    result = mac.repair(
        fat, add_path=mac.host({"libb.dylib": b}, "fat"), require_archs="universal2"
    )
    assert link_targets(result) == bundled_dylibs(result)


def test_the_deployment_target(mac, monkeypatch):
    monkeypatch.setenv("MACOSX_DEPLOYMENT_TARGET", "12.0")
    assert mac.repair(mac.wheel(module(""))).tags == "macosx_12_0_arm64"
    newer = mac.wheel(module("", minimum="13.0"))
    assert "MACOSX_DEPLOYMENT_TARGET=13.0" in mac.refusal(newer, "tag-too-old")
    assert mac.repair(newer, require_target_macos_version="14").tags == "macosx_14_0_arm64"

    monkeypatch.setenv("MACOSX_DEPLOYMENT_TARGET", "10.13")
    assert mac.repair(mac.wheel(module(""))).tags == "macosx_11_0_arm64"
    monkeypatch.setenv("MACOSX_DEPLOYMENT_TARGET", "sonoma")
    with pytest.raises(wheelkit.WheelkitError, match="MACOSX_DEPLOYMENT_TARGET cannot be"):
        mac.repair(newer)


@pytest.mark.parametrize("option", ["lazy", "needed", "optional"])
def test_nothing_can_be_lazy(mac, stock, option):
    assert "-weak_library" in mac.refusal(stock, "cannot-be-lazy", **{option: "libb.dylib"})


def test_one_config_serves_every_platform(mac, stock, host):
    shared = 'lazy = ["gpu", "cublas", "libmpi.so.*"]\nstatus-module = "pkg.gpu"\nstrip = true'
    shared += '\ndefer-preloads = true\ngpu-extra = "cuda"\nplat = "manylinux_2_28_x86_64"'
    config = f'[tool.wheelkit]\n{shared}\n[tool.wheelkit.macos]\nadd-path = ["host"]'
    write_files(mac.root, {"pyproject.toml": config})

    result = mac.repair(stock)

    assert link_targets(result) == bundled_dylibs(result)
    assert (result.site / "pkg/gpu.py").exists()


def test_it_is_repaired_despite_copy_unsupported(mac, stock, host):
    assert bundled_dylibs(mac.repair(stock, add_path=host, copy_unsupported=True))


def test_build_repairs_and_checks_it(mac, stock, host):
    backend = (
        "import os, shutil\ndef build_wheel(folder, *_, **__):\n"
        f"    return os.path.basename(shutil.copy({json.dumps(str(stock))}, folder))"
    )
    config = f"{build_system()}[tool.wheelkit.macos]\nadd-path = ['{host}']"
    project = write_files(mac.root / "project", {"backend.py": backend, "pyproject.toml": config})

    (report,) = wheelkit.build(project, mac.root / "out", no_isolation=True).wheels

    assert "bundle" in {each.kind for each in report.actions}
    assert findings(report.output, "missing-library") == []
