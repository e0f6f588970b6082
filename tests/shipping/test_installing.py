"""wheelkit's own distributions, installed with pip outside the checkout."""

import os
import tarfile
import zipfile
from pathlib import Path

import pytest

import wheelkit
from tests.shipping.checkout import ROOT, SCRIPTS, built_by_hatchling, copy_checkout
from tests.shipping.installation import environment_of, job_with_wheelkit
from tests.shipping.subjects import real_wheel
from tests.support.interpreters import python_for
from tests.support.processes import run, tool
from tests.support.targets import HOST
from tests.support.wheels import pip


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    source = copy_checkout(tmp_path_factory.mktemp("source"), compiled=True)
    return built_by_hatchling(source, "wheel", tmp_path_factory.mktemp("wheel"))


@pytest.fixture(scope="module")
def sdist(tmp_path_factory):
    return built_by_hatchling(ROOT, "sdist", tmp_path_factory.mktemp("sdist"))


@pytest.fixture(scope="module")
def git_url(tmp_path_factory):
    source = copy_checkout(tmp_path_factory.mktemp("repository"), compiled=False)
    git = [tool("git"), "-c", "user.name=tests", "-c", "user.email=tests@example.invalid"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Everything"]):
        run([*git, *arguments], cwd=source).succeeded()
    return f"git+{source.as_uri()}"


def _compiled(folder: Path) -> dict[str, bytes]:
    (package,) = (p.parent for p in folder.rglob("py.typed") if p.parent.name == "wheelkit")
    files = (path for path in package.rglob("compiled/**/*") if path.is_file())
    return {path.relative_to(package).as_posix(): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def built_from_source(tmp_path_factory):
    return environment_of(job_with_wheelkit(tmp_path_factory))


def test_wheelkit_built_from_source_repairs_a_real_wheel(built_from_source, tmp_path):
    _assert_repairs_a_real_wheel(built_from_source, tmp_path)


@pytest.mark.parametrize(
    ("source", "version"),
    [
        ("wheel", "3.13"),
        # Each build from source compiles the hook again.
        pytest.param("sdist", "3.13", marks=pytest.mark.large),
        pytest.param("git_url", "3.13", marks=pytest.mark.large),
        pytest.param("git_url", "3.10", marks=pytest.mark.large),
    ],
)
def test_installed_wheelkit_repairs_a_real_wheel(request, tmp_path, source, version):
    environment = tmp_path / "environment"
    python = python_for(HOST, version).executable
    run([python, "-m", "venv", "--without-pip", environment]).succeeded()
    install = pip("--python", environment, "install", "--no-compile")
    run([*install, request.getfixturevalue(source)], cwd=environment).succeeded()
    _assert_repairs_a_real_wheel(environment, tmp_path)


def _assert_repairs_a_real_wheel(environment: Path, tmp_path: Path) -> None:
    program = environment / SCRIPTS / "wheelkit"
    subject = real_wheel(tmp_path)
    # With no PATH, there is no compiler, patchelf or other Python to lean on.
    bare = {**os.environ, "PATH": ""}

    assert run([program, "--version"]).lines == [f"wheelkit {wheelkit.__version__}"]
    run([program, "repair", subject.wheel], cwd=tmp_path, env=bare).succeeded()
    (repaired,) = (tmp_path / "wheelhouse").iterdir()
    subject.assert_repaired_by(repaired, tmp_path)
    run([program, "check", repaired], cwd=tmp_path, env=bare).succeeded()


def test_two_builds_give_the_same_hook_bytes(built_from_source):
    first, second = _compiled(built_from_source), _compiled(ROOT / "wheelkit")
    assert sum("wheelkit-hook-" in name for name in first) == 7
    assert first.keys() == second.keys()
    assert [name for name in first if first[name] != second[name]] == []


def test_the_wheel_is_pure_typed_and_licensed(wheel):
    info = f"wheelkit-{wheelkit.__version__}.dist-info"
    with zipfile.ZipFile(wheel) as archive:
        names, metadata = set(archive.namelist()), archive.read(f"{info}/METADATA").decode()
    assert wheel.name.endswith("-py3-none-any.whl")
    assert {name.partition("/")[0] for name in names} == {"wheelkit", info}
    assert {"wheelkit/py.typed", f"{info}/licenses/LICENSE", f"{info}/licenses/NOTICE"} <= names
    assert "License-Expression: MIT AND MIT-0" in metadata


def test_the_sdist_holds_sources_and_no_binary(sdist):
    with tarfile.open(sdist) as archive:
        starts = {
            member.name.partition("/")[2]: archive.extractfile(member).read(4) for member in archive
        }
    assert {"hooks/build/build_hook.py", "LICENSE", "NOTICE", "docs/tutorial.md"} <= starts.keys()
    assert [name for name, start in starts.items() if start.startswith((b"\x7fELF", b"MZ"))] == []
