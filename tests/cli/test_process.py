"""How the program treats its output streams, and how it ends."""

import json
import sys

import pytest

from tests.execution.running import pure_wheel
from tests.support.processes import run
from tests.support.targets import LINUX
from wheelkit.cli import main, running

pytestmark = pytest.mark.on_host(LINUX)

# This is what the installed `wheelkit` script does.
PROGRAM = [sys.executable, "-c", "from wheelkit.cli.main import main; main()"]


@pytest.mark.parametrize("closing", [">&-", "2>&-", ">&- 2>&-"])
def test_a_repair_needs_neither_stream(tmp_path, closing):
    wheel = pure_wheel(tmp_path / "dist")

    run(["sh", "-c", f'"$@" {closing}', "sh", *PROGRAM, "repair", wheel], cwd=tmp_path).succeeded()

    assert (tmp_path / "wheelhouse" / wheel.name).is_file()


def test_the_quick_exit_keeps_the_output_and_the_status(tmp_path):
    wheel = pure_wheel(tmp_path / "dist")
    wheel.write_text("no archive")

    outcome = run([*PROGRAM, "show", "--format=json", wheel], cwd=tmp_path)

    assert (outcome.status, json.loads(outcome.stdout)["ok"]) == (2, False)


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_report_that_is_cut_short_is_an_error(tmp_path, unbuffered):
    wheel = pure_wheel(tmp_path / "dist")
    limit = 1 << 20
    (tmp_path / "report").write_bytes(bytes(limit - 10))
    # The limit is in blocks of 512 bytes.
    script = f'ulimit -f {limit // 512}; "$@" >> report'
    command = ["sh", "-c", script, "sh", *PROGRAM, "show", "--format=json", wheel]

    outcome = run(command, cwd=tmp_path, env={"PYTHONUNBUFFERED": unbuffered})

    assert outcome.status == 2
    assert "Cannot write the results" in outcome.stderr


def test_a_profiler_gets_to_write_its_report(tmp_path):
    wheel = pure_wheel(tmp_path / "dist")
    profiled = [sys.executable, "-m", "cProfile", "-o", "profile", "-m", "wheelkit"]

    run([*profiled, "show", wheel], cwd=tmp_path).succeeded()

    assert (tmp_path / "profile").stat().st_size > 0


def test_an_interruption_while_a_class_is_defined_is_still_one(monkeypatch, capsys):
    class Interrupting:
        def __set_name__(self, owner, name):
            raise KeyboardInterrupt

    monkeypatch.setattr(running, "run", lambda _: type("Defined", (), {"field": Interrupting()}))

    assert main.run_command([]) == 130
    assert capsys.readouterr().err == "Interrupted.\n"
