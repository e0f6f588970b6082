"""What a person sees first, and how little has to be read."""

import shlex

import pytest

from tests.support import small_wheels
from tests.support.cli import wheelkit
from tests.support.processes import run
from tests.support.targets import LINUX
from tests.support.wheels import build_wheel
from wheelkit.core.results import Finding
from wheelkit.core.wording import nearest
from wheelkit.formats import library_stem
from wheelkit.report.causes import tally
from wheelkit.report.next_step import for_findings


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    files = {f"pkg/p{n}/ext.abi3.so": small_wheels.dep_user(LINUX) for n in range(228)}
    return build_wheel(tmp_path_factory.mktemp("it's here"), LINUX, files)


@pytest.mark.parametrize("command", ["check", "repair"])
def test_a_library_that_228_modules_lack_is_one_error(crowded, command):
    outcome = wheelkit(command, crowded)
    lines = (outcome.stdout + outcome.stderr).splitlines()

    assert lines[0] == f"Failed: 1 error in {crowded}"
    assert len(lines) < 10
    assert sum(line.startswith("error[missing-library]") for line in lines) == 1
    assert "  also: 227 more files: pkg/p1/ext.abi3.so, " in "\n".join(lines)
    assert len(wheelkit(command, crowded, "--format=json").json["wheels"][0]["findings"]) == 228


@pytest.mark.on_host(LINUX)
def test_the_next_command_can_be_pasted(crowded):
    label, _, line = wheelkit("check", crowded).stdout.splitlines()[1].partition(" ")
    assert label == "Next:"
    assert shlex.split(line) == ["wheelkit", "repair", "--add-path", "DIR", str(crowded)]


def test_no_command_is_taken_from_a_wheels_own_text():
    fix = "Name `wheelkit repair $(reboot)`."
    finding = Finding("refused", "error", None, "", fix)
    assert for_findings([finding], ["a"]).endswith("--explain refused")


def test_two_libraries_are_two_causes():
    lacks = [Finding("r", "error", f, f"{f} needs {n}", "", (f, n)) for f in "ab" for n in "xy"]
    assert tally(lacks) == "2 errors"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *[
            ("cublsa", "cublas"),
            ("CUDNN", "cudnn"),
            ("cuad", "cuda"),
            ("libcublas.so.11", "cublas"),
        ],
        *[
            ("cufile", None),
            ("curand", None),
            ("libbar.so.1", None),
            ("mpi", None),
            ("blas32", None),
        ],
    ],
)
def test_only_a_near_name_is_offered(typed, meant):
    known = ["cublas", "cuda", "cudnn", "cufft", "gpu", "libfoo.so.1"]
    assert nearest(typed, known, library_stem) == ([meant] if meant else [])


def test_a_mistyped_option_is_named():
    assert "Did you mean --release?" in wheelkit("check", "a.whl", "--relaese").stderr
    assert "Did you mean" not in wheelkit("check", "a.whl", "--quiet").stderr


@pytest.mark.on_host(LINUX)
@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("re", ["repair"]),
        ("check --rel", ["--release"]),
        ("check --explain mixed-v", ["mixed-versions"]),
        ("repair --lazy cudn", ["cudnn"]),
        ("check di", ["dist"]),
    ],
)
def test_bash_completes(tmp_path, words, offered):
    (tmp_path / "dist").mkdir()
    script = wheelkit("completion", "bash").succeeded().stdout
    script += f"\nCOMP_WORDS=(wheelkit {words}); COMP_CWORD={len(words.split())}"
    script += '\n_shtab_wheelkit; printf "%s\\n" "${COMPREPLY[@]}"'
    (tmp_path / "script").write_text(script)
    assert run(["bash", "script"], cwd=tmp_path).lines == offered


@pytest.mark.parametrize("shell", ["zsh", "fish", "tcsh", "powershell"])
def test_other_shells_get_a_script(shell):
    assert "require-arch" in wheelkit("completion", shell).succeeded().stdout
