"""The Action's logic, without the cost of installing it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.action.runner import SUMMARY_LIMIT, bash, parse_commands, parse_outputs
from tests.shipping.checkout import ROOT
from tests.support.processes import run
from tests.support.targets import LINUX
from tests.support.wheels import build_wheel, write_files
from wheelkit.action import install, runner
from wheelkit.action.dispatch import carry_out
from wheelkit.action.git_bash import with_unix_tools_last
from wheelkit.action.inputs import read_request
from wheelkit.config import load_settings
from wheelkit.core.errors import UsageError


def _request(**inputs):
    given = {"command": "repair", **inputs}
    return read_request({f"WHEELKIT_INPUT_{name.upper()}": text for name, text in given.items()})


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"command": "publish"}, "`command` cannot be 'publish'"),
        ({"source": "."}, "`command: repair` has no use for `source`"),
        ({"command": "build", "wheels": "dist"}, "no use for `wheels`"),
        ({"command": "check", "split": "1MB", "output_dir": "x"}, "`output-dir` and `split`"),
        ({"release": "true"}, "`command: repair` has no use for `release`"),
        ({"run": "yes"}, "`run` cannot be 'yes'"),
        ({"strict": "1"}, "`strict` cannot be '1'"),
        ({"args": "--run-code 'print(1)"}, "quote that is not closed"),
        ({"args": "--format json"}, "unrecognized arguments: --format json"),
        ({"args": "--help"}, "unrecognized arguments: --help"),
        ({"command": "check", "args": "--vendor x"}, "unrecognized arguments: --vendor x"),
        ({"args": "--lazy"}, "expected one argument"),
    ],
)
def test_a_bad_input_is_named_with_a_fix(inputs, cause):
    with pytest.raises(UsageError) as raised:
        _request(**inputs)
    assert cause in raised.value.message
    assert raised.value.fix


def test_args_keep_backslashes_and_expand_nothing():
    args = '--add-path C:\\libs\\x64\n--add-path "C:\\Program Files\\" --lazy $HOME#*'
    options = _request(args=args, lazy="a\n b ").options
    assert options["add_path"] == ["C:\\libs\\x64", "C:\\Program Files\\"]
    assert options["lazy"] == ["a", "b", "$HOME#*"]


def test_an_empty_input_leaves_the_matter_to_the_config():
    assert "strict" not in _request().options
    assert _request(strict="false").options["strict"] is False


def test_run_false_wins_over_code_in_args():
    assert load_settings(_request(args="--run-code pass").options).check.run
    assert not load_settings(_request(args="--run-code pass", run="false").options).check.run


def test_args_take_opposites_the_options_of_check_and_ignored_flags():
    request = _request(args="--no-copy-unsupported --private-index --with-mangle --extract-dir x")
    assert request.options == {"copy_unsupported": False, "private_index": True}


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"output_dir": "./dist/"}, "`output-dir`"),
        ({"against": "nowhere"}, "No file matches nowhere"),
        ({"args": "--ignore nothing"}, "no rule 'nothing'"),
    ],
)
def test_a_mistake_is_reported_before_a_wheel_is_written(monkeypatch, tmp_path, inputs, cause):
    wheel = build_wheel(tmp_path / "dist", "py3-none-any", {"pkg.py": ""})
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match=cause):
        carry_out(_request(**inputs))
    assert list(tmp_path.rglob("*.whl")) == [wheel]


@pytest.mark.on_host(LINUX)
@pytest.mark.parametrize(
    ("fetched", "before", "after"),
    [
        ("/a tool/x64/bin/python", "", "/a tool/x64/lib"),
        ("/a tool/x64/bin/python", "/job", "/a tool/x64/lib:/job"),
        ("C:\\tool\\x64\\python.exe", "/job", "/job"),
        ("", "/job", "/job"),
    ],
)
def test_a_fetched_python_is_shown_its_libpython(fetched, before, after):
    script = ROOT / "wheelkit/action/fetched_python.sh"
    command = [bash(), "-e", "-c", '. "$0"; echo "$LD_LIBRARY_PATH"', script]
    outcome = run(command, env={"WHEELKIT_FETCHED": fetched, "LD_LIBRARY_PATH": before})
    assert outcome.succeeded().lines == [after]


def test_an_output_cannot_define_another(monkeypatch, tmp_path):
    monkeypatch.setenv("GITHUB_OUTPUT", str(tmp_path / "outputs"))
    outputs = {"wheels": "a\nEOF\nreport=b\nsarif<<EOF", "report": ""}
    runner.set_outputs(outputs)
    assert parse_outputs((tmp_path / "outputs").read_text(encoding="utf-8")) == outputs


def test_a_long_summary_is_cut_at_a_line(monkeypatch, tmp_path):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    runner.write_summary("- éé\n" * SUMMARY_LIMIT)
    content = (tmp_path / "summary").read_bytes()
    assert SUMMARY_LIMIT - 10 < len(content) <= SUMMARY_LIMIT
    assert "- éé\n\nThe summary ends here" in content.decode()


def test_a_child_process_cannot_command_the_runner_on_either_stream():
    child = "import sys; print('::error::out'); sys.stderr.write('::error::unfinished line')"
    code = f"""if True:
        import subprocess, sys
        from wheelkit.action.runner import commands_stopped
        with commands_stopped():
            subprocess.run([sys.executable, "-c", {child!r}], stderr=sys.stderr)
        print("::notice::after")
    """
    outcome = run([sys.executable, "-c", code]).succeeded()
    assert "::error::unfinished line" in outcome.stdout
    assert [each.data for each in parse_commands(outcome.stdout + outcome.stderr)] == ["after"]


def test_a_traceback_cannot_command_the_runner():
    code = """if True:
        from wheelkit.action.runner import commands_stopped
        with commands_stopped():
            raise ValueError("a name\\n::error::from a wheel")
    """
    outcome = run([sys.executable, "-c", code])
    assert (outcome.status, "\n::error::from a wheel" in outcome.stdout) == (1, True)
    assert parse_commands(outcome.stdout + outcome.stderr) == []


def test_gits_linker_goes_behind_microsofts(tmp_path):
    write_files(tmp_path, {"git/msys-2.0.dll": "", "git/link.exe": "", "msvc/link.exe": ""})
    git, msvc, absent = (str(tmp_path / name) for name in ("git", "msvc", "absent"))
    reordered = with_unix_tools_last(os.pathsep.join([git, msvc, absent]))
    assert reordered.split(os.pathsep) == [msvc, absent, git]


def test_gits_dlls_go_behind_the_jobs(tmp_path):
    write_files(tmp_path, {"Git/cmd/git.exe": ""})
    git, job = (str(tmp_path / name / "mingw64/bin") for name in ("Git", "msys64"))
    assert with_unix_tools_last(os.pathsep.join([git, job])).split(os.pathsep) == [job, git]


def test_a_failed_installation_is_an_annotation_and_is_not_kept(monkeypatch, tmp_path, capsys):
    def failing(command, **_):
        if "venv" not in command:
            raise subprocess.CalledProcessError(1, command)
        Path(command[-1]).mkdir(exist_ok=True)

    monkeypatch.setattr(subprocess, "run", failing)
    monkeypatch.setenv("RUNNER_TEMP", str(tmp_path))
    assert [install.main(), install.main()] == [1, 1]
    assert "could not be installed" in parse_commands(capsys.readouterr().out)[0].data
