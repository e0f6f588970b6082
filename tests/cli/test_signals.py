"""Signals that come at an awkward moment."""

import sys
import textwrap

import pytest

from tests.support.processes import run

PRELUDE = """
import signal, time
from wheelkit.cli.signals import Interrupted, raise_on_signals
raise_on_signals()
"""


def lines_of(code):
    outcome = run([sys.executable, "-c", PRELUDE + textwrap.dedent(code)]).succeeded()
    assert outcome.stderr == ""
    return outcome.lines


def test_a_second_signal_does_not_cut_the_clean_up_short():
    code = """
        try:
            signal.raise_signal(signal.SIGTERM)
        except Interrupted:
            signal.raise_signal(signal.SIGTERM)
            signal.raise_signal(signal.SIGINT)
            print("cleaned up")
    """
    assert lines_of(code) == ["cleaned up"]


def test_a_signal_inside_a_finaliser_is_not_lost():
    code = """
        class Doomed:
            def __del__(self):
                signal.raise_signal(signal.SIGTERM)

        try:
            Doomed()
            for _ in range(3000):
                time.sleep(0.01)
        except Interrupted as interruption:
            print(interruption.number.name)
    """
    assert lines_of(code) == ["SIGTERM"]


@pytest.mark.parametrize("module", ["signal", "argparse", "dataclasses", "wheelkit.config.options"])
def test_ctrl_c_while_modules_load_prints_no_traceback(module):
    code = f"""
        import runpy, sys
        def interrupt(event, arguments):
            if event == "import" and arguments[0] == {module!r}:
                raise KeyboardInterrupt
        sys.addaudithook(interrupt)
        runpy.run_module("wheelkit", run_name="__main__")
    """
    outcome = run([sys.executable, "-c", textwrap.dedent(code), "--version"])
    assert (outcome.status, outcome.stderr.strip()) == (130, "Interrupted.")
