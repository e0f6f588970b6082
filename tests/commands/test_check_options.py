"""Waivers, configuration and the command line."""

import json

import pytest

import wheelkit
from tests.support.checking import findings, severities, trips
from tests.support.cli import wheelkit as command
from wheelkit.cli.main import run_command
from wheelkit.cli.output import FORMATS
from wheelkit.commands.waivers import Waivers
from wheelkit.config.check_options import CheckOptions
from wheelkit.core.results import Report, WheelReport
from wheelkit.core.run_results import Execution
from wheelkit.rules import NOT_EXECUTED

LONG = "pkg/data/" + "x" * 200


def test_waivers_by_rule_and_path(wheels):
    wheel = wheels.pure(files={"pkg/a/aux.py": "", "pkg/b/aux.py": ""})

    (report,) = wheelkit.check(wheel, ignore=["windows-name:pkg/a/*"]).wheels

    assert [finding.file for finding in report.findings] == ["pkg/b/aux.py"]
    assert [finding.file for finding in report.waived] == ["pkg/a/aux.py"]
    assert wheelkit.check(wheel, ignore="windows-name").ok


def test_an_unused_waiver(wheels):
    clean, long, ignore = wheels.pure(), wheels.pure(files={LONG: ""}), ["path-too-long:pkg/data/*"]

    trips("unused-waiver", clean, long, "warning", ignore=ignore)
    assert [each.findings for each in wheelkit.check([long, clean], ignore=ignore).wheels] == [
        (),
        (),
    ]
    assert findings(clean, ignore=["run-crashed", "size-growth"]) == []


def test_strict_counts_warnings_but_not_notes(wheels):
    assert not wheelkit.check(wheels.pure(files={LONG: ""}), strict=True).ok
    linux = wheels.of("py3-none-manylinux2014_x86_64", {LONG: ""})
    assert severities(linux, "path-too-long", strict=True) == {"note"}


def test_the_config_file(wheels, tmp_path):
    config = '[tool.wheelkit.check]\nignore = ["windows-name"]\nrun-code = "raise SystemExit(3)"'
    (tmp_path / "pyproject.toml").write_text(config)

    report = wheelkit.check(wheels.pure(files={"aux.py": "", LONG: ""}), ignore=["path-too-long"])

    assert (report.wheels[0].findings, report.wheels[0].execution) == ((), None)


@pytest.mark.parametrize(
    ("config", "arguments", "expected"),
    [
        ("", ["--ignore", "debug-symbol"], "Did you mean 'debug-symbols'?"),
        ("", ["--run-timeout", "nan"], "--run-timeout cannot be 'nan'"),
        ("", ["--run-file", "absent.py"], "Cannot read absent.py"),
        ("", ["--run-file", "a.py", "--run-code", "1"], "both given"),
        ("", ["absent.whl"], "No file matches absent.whl"),
        ("", ["pyproject.toml"], "is not named like a wheel"),
        ("stricter = true", [], "Did you mean 'strict'?"),
        ("ignore = 1", [], "'ignore' in [tool.wheelkit.check]"),
    ],
)
def test_bad_arguments(wheels, tmp_path, capsys, config, arguments, expected):
    (tmp_path / "pyproject.toml").write_text(f"[tool.wheelkit.check]\n{config}")

    assert run_command(["check", str(wheels.pure()), *arguments]) == 2
    assert expected in capsys.readouterr().err


@pytest.mark.parametrize("format", FORMATS)
def test_the_exit_status_does_not_depend_on_the_format(wheels, capsys, format):
    damaged = wheels.pure()
    damaged.write_bytes(b"junk")
    statuses = {wheels.pure(files={LONG: ""}): 0, wheels.pure(files={"aux": ""}): 1, damaged: 1}

    for wheel, status in statuses.items():
        assert run_command(["check", str(wheel), "--format", format]) == status
        printed = capsys.readouterr()
        assert (findings(wheel)[0].rule in printed.out, printed.err) == (True, "")


def test_a_script_is_executed_only_on_request(wheels, tmp_path):
    marker = tmp_path / "imported"
    wheel = wheels.package("py3-none-any", init=f"open({str(marker)!r}, 'w')")
    (tmp_path / "script.py").write_text("import pkg; print('answer', 6 * 7)")

    assert "Not executed" in command("check", wheel).succeeded().stdout
    assert not marker.exists()
    outcome = command("check", wheel, "--run-file", "script.py", "--format", "json", cwd=tmp_path)
    execution = json.loads(outcome.succeeded().stdout)["wheels"][0]["execution"]
    assert (execution["executed"], execution["output"].strip()) == (True, "answer 42")
    assert marker.exists()


def test_explain(capsys):
    with pytest.raises(SystemExit, match="0"):
        run_command(["check", "--explain", "executable-stack"])

    printed = capsys.readouterr().out
    assert "-Wl,-z,noexecstack" in printed
    assert "error[executable-stack]: " in printed


@pytest.mark.parametrize(
    ("executed", "ignore", "ok"),
    [([False, False], [], False), ([True, False], [], True), ([False], ["not-executed"], True)],
)
def test_run_fails_if_it_runs_no_wheel(executed, ignore, ok):
    waivers = Waivers(CheckOptions(run=True, ignore=tuple(ignore)))
    skipped = NOT_EXECUTED.finding(None, "Not executed.", severity="warning")
    reports = [
        WheelReport("w", findings=() if ran else (skipped,), execution=Execution(ran, None))
        for ran in executed
    ]

    assert waivers.apply(Report(tuple(reports))).ok == ok


@pytest.mark.parametrize("rule", ["no-licence-text", "python-needs-gpu"])
def test_a_waiver_for_repair_or_of_a_retired_rule_is_not_called_unused(wheels, rule):
    assert findings(wheels.pure(), "unused-waiver", ignore=rule) == []


def test_if_no_wheel_runs_every_wheel_fails():
    skipped = NOT_EXECUTED.finding(None, "Not executed.", severity="warning")
    wheel = WheelReport("w", findings=(skipped,), execution=Execution(False, None))
    verdict = Waivers(CheckOptions(run=True)).apply(Report((wheel, wheel)))
    assert [wheel.exit_code for wheel in verdict.wheels] == [1, 1]


def test_your_own_limit_holds_for_a_private_index_too(wheels):
    assert severities(wheels.pure(), "over-max-size", max_size="10B", private_index=True) == {
        "error"
    }
