"""`wheelkit build`, with a backend that needs no download and copies a prepared wheel."""

import shutil
import tarfile

import pytest

import wheelkit
from tests.support.cache import FIXTURES
from tests.support.cli import wheelkit as command
from tests.support.parts import RUN, chain, ext, lib, untagged
from tests.support.targets import LINUX
from tests.support.wheels import build_system, build_wheel, read_members, unpack, write_files

pytestmark = pytest.mark.on_host(LINUX)

BACKEND = """
import glob, json, os, shutil, sys

def build_wheel(folder, config_settings=None, metadata_directory=None):
    print("settings", json.dumps(config_settings), flush=True)
    if "fail" in config_settings:
        sys.exit("ext.c:1: error: the compiler's complaint")
    (wheel,) = glob.glob("*.whl")
    return os.path.basename(shutil.copy(wheel, folder))
"""
# Stands in for a linker: fills the module's blank run path with a build requirement's folder.
LINKING_BACKEND = """
import pathlib, sys
import supplier
sys.path.append({root!r})
from tests.support import wheels

def build_wheel(folder, config_settings=None, metadata_directory=None):
    module = wheels.read_members(next(pathlib.Path().glob("*.whl")))["pkg/ext.abi3.so"]
    module = module.replace(b"/" * 300, supplier.__path__[0].encode().ljust(300, b"/"))
    files = {{"pkg/ext.abi3.so": module}}
    return wheels.build_wheel(pathlib.Path(folder), "cp310-abi3-linux_x86_64", files).name
"""
OUTPUT = "pkg-1.0-cp310-abi3-manylinux1_x86_64.manylinux_2_5_x86_64.whl"


def project(folder, module=None, *, requires=(), config='add-path = ["lib"]'):
    default, *libraries = chain(LINUX)
    untagged(folder, module or default)
    pyproject = build_system(*requires) + f"[tool.wheelkit]\n{config}\n"
    files = {"pyproject.toml": pyproject, "backend.py": BACKEND}
    return write_files(folder, files | {f"lib/{each.name}": each for each in libraries})


@pytest.mark.only_on(LINUX)
@pytest.mark.parametrize("kind", ["tree", "gztar", "zip"])
def test_source_is_built_with_its_own_config(python, tmp_path, kind):
    tree = project(tmp_path / "pkg-1.0")
    source = tree if kind == "tree" else shutil.make_archive(tree, kind, tmp_path, tree.name)
    outcome = command("build", source, "-n", "-w", tmp_path / "out").succeeded()
    shutil.rmtree(tree)
    assert f"Wrote {tmp_path / 'out' / OUTPUT}" in outcome.stdout
    assert "settings" not in outcome.stdout + outcome.stderr
    assert [each.name for each in (tmp_path / "out").iterdir()] == [OUTPUT]
    assert python.run(RUN, unpack(tmp_path / "out" / OUTPUT, tmp_path / "site")).lines == ["11"]


def test_current_folder_with_its_own_build_py(tmp_path):
    write_files(project(tmp_path), {"build.py": "raise SystemExit('imported')"})
    settings = ["-C", "a=1", "-Ca=2", "--config-setting=b=x=y", "-C", "c"]
    outcome = command("build", "-n", "-v", "--format=json", *settings, cwd=tmp_path).succeeded()
    assert 'settings {"a": ["1", "2"], "b": "x=y", "c": ""}' in outcome.stderr
    assert (tmp_path / outcome.json["wheels"][0]["output"]).name == OUTPUT


def test_failed_build_shows_the_backends_output(tmp_path):
    outcome = command("build", "-n", "-C", "fail", cwd=project(tmp_path))
    assert (outcome.status, outcome.stdout) == (1, "")
    assert "the compiler's complaint" in outcome.stderr
    assert "error[build-failed]" in outcome.stderr
    assert "Traceback" not in outcome.stderr
    assert not (tmp_path / "wheelhouse").exists()

    (report,) = wheelkit.build(tmp_path, no_isolation=True, config_setting={"fail": ""}).wheels
    assert "the compiler's complaint" in report.error.output


def test_wheel_that_fails_repair_or_check_is_not_delivered(tmp_path):
    out, options = tmp_path / "out", {"no_isolation": True}
    refused = wheelkit.build(project(tmp_path / "a", config=""), out, **options)
    assert [each.rule for each in refused.wheels[0].findings] == ["missing-library"]

    options["run_code"] = "import pkg; assert pkg.c.run() == 12"
    failed = wheelkit.build(project(tmp_path / "b"), out, **options)
    assert (failed.exit_code, failed.wheels[0].execution.outcome) == (1, "raised")
    assert not out.exists()

    assert wheelkit.build(tmp_path / "b", out, no_check=True, **options).ok
    assert [each.name for each in out.iterdir()] == [OUTPUT]


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_library_from_a_build_requirement_is_bundled(tmp_path, installer):
    dep = lib(LINUX, "dep", 1)
    supplier = build_wheel(tmp_path, "py3-none-any", {f"supplier/{dep.name}": dep}, name="supplier")
    module = ext(LINUX, dep, ldflags=["-Wl,-rpath," + "/" * 300])
    tree = project(tmp_path / "tree", module, requires=[f"supplier @ {supplier.as_uri()}"])
    write_files(tree, {"backend.py": LINKING_BACKEND.format(root=str(FIXTURES.parent))})
    (report,) = wheelkit.build(tree, tmp_path / "out", installer=installer).wheels
    assert report.exit_code == 0, report
    sbom = read_members(tmp_path / "out" / OUTPUT)["pkg-1.0.dist-info/sboms/wheelkit.cdx.json"]
    assert b"pkg:pypi/supplier@1.0" in sbom


def test_requirement_that_cannot_be_installed(tmp_path):
    tree = project(
        tmp_path, requires=[f"absent @ {(tmp_path / 'absent-1-py3-none-any.whl').as_uri()}"]
    )
    outcome = command("build", "--installer", "uv", cwd=tree)
    assert outcome.status == 1
    assert "Cannot install the build requirements" in outcome.stderr
    assert "absent-1-py3-none-any.whl" in outcome.stderr


@pytest.mark.parametrize(
    ("files", "source", "cause"),
    [
        ({}, ".", "neither pyproject.toml nor setup.py"),
        ({}, "absent.tar.gz", "Cannot unpack"),
        ({"a.tar.gz": "text"}, "a.tar.gz", "is not an sdist"),
        ({"a.whl": ""}, "a.whl", "wheelkit repair"),
        ({"pyproject.toml": "[build-system]\n"}, ".", "requires"),
        ({"pyproject.toml": build_system("no-such-backend")}, ".", "needs no-such-backend"),
        ({"pyproject.toml": build_system("not a requirement")}, ".", "not a requirement"),
    ],
)
def test_bad_source(tmp_path, files, source, cause):
    with pytest.raises(wheelkit.WheelkitError, match=cause) as caught:
        wheelkit.build(write_files(tmp_path, files) / source, tmp_path / "out", no_isolation=True)
    assert caught.value.exit_code == 2


def test_sdist_cannot_write_outside_its_folder(tmp_path):
    with tarfile.open(tmp_path / "a.tar.gz", "w:gz") as sdist:
        sdist.addfile(tarfile.TarInfo("../outside"))
    with pytest.raises(wheelkit.WheelkitError, match="outside the destination"):
        wheelkit.build(tmp_path / "a.tar.gz", tmp_path / "out")


@pytest.mark.parametrize("checking", [[], ["--no-check"]], ids=["checked", "unchecked"])
def test_waivers_and_strict_apply_to_the_repairs_findings_too(tmp_path, checking):
    def built(*options):
        arguments = ["-n", "--format=json", "--exclude=libnothing.so", *checking, *options]
        outcome = command("build", *arguments, cwd=project(tmp_path))
        (report,) = outcome.json["wheels"]
        rules = [
            [f["rule"] for f in report[key] if f["severity"] != "note"]
            for key in ("findings", "waived")
        ]
        return outcome.status, *rules, len(list(tmp_path.glob("wheelhouse/*")))

    assert built("--strict") == (1, ["unused-pattern"], [], 0)
    assert built("--strict", "--ignore=unused-pattern") == (0, [], ["unused-pattern"], 1)


def test_a_refusal_cannot_be_waived(tmp_path):
    outcome = command("build", "-n", "--ignore=missing-library", cwd=project(tmp_path, config=""))
    assert (outcome.status, "missing-library" in outcome.stderr) == (1, True)
