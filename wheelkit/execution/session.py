"""Starts the child in a scratch environment, and collects all that it leaves."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from wheelkit.execution.environment.venv import Environment
from wheelkit.execution.hiding import GpuLibraries, hiding_variables
from wheelkit.execution.observing.observations import CHILD_PACKAGE, CODE_FILE, Observations
from wheelkit.execution.observing.transcript import Transcript
from wheelkit.execution.process import Ending, run_process

_CHILD = Path(__file__).with_name("child")
# Without signals the child keeps the time, and this is for one that no longer can.
_GRACE_SECONDS = 15


class Session(NamedTuple):
    ending: Ending
    observations: Observations
    transcript: Transcript
    # What faulthandler wrote.
    dump: str

    @property
    def timed_out(self) -> bool:
        return self.ending.timed_out or "Timeout (" in self.dump


def run_session(
    environment: Environment,
    gpu: GpuLibraries,
    packages: Sequence[str],
    code: str | None,
    timeout: float,
) -> Session:
    interpreter, prefix = environment.interpreter, environment.prefix
    launcher = interpreter.launcher
    journal, stacks, plan, work = (
        prefix.parent / name for name in ("journal", "stacks", "plan.json", "work")
    )
    work.mkdir()
    journal.touch()
    stacks.touch()
    (environment.site / CHILD_PACKAGE).mkdir(exist_ok=True)
    for source in _CHILD.glob("*.py"):
        shutil.copyfile(source, environment.site / CHILD_PACKAGE / source.name)
    if code is not None:
        (prefix / CODE_FILE).write_text(code.removeprefix("\ufeff"), "utf-8", "backslashreplace")
    details = {
        "code": None if code is None else launcher.spell(prefix / CODE_FILE),
        "imports": packages if code is None else [],
        "own_packages": packages,
        "journal": launcher.spell(journal),
        "stacks": launcher.spell(stacks),
        "timeout": timeout,
        "under_wine": interpreter.under_wine,
        "library_globs": gpu.globs,
        "distributions": gpu.distributions,
        "top_folders": gpu.top_folders,
    }
    plan.write_text(json.dumps(details))

    variables = hiding_variables(gpu, environment) | {"WHEELKIT_TRACE": "1"}
    if variables.get("WHEELKIT_ON_MISSING") == "quiet":
        del variables["WHEELKIT_ON_MISSING"]
    transcript = Transcript()
    ending = run_process(
        launcher.command(environment.python, "-u", "-B", "-m", CHILD_PACKAGE, plan),
        transcript.add,
        variables=variables,
        folder=work,
        timeout=timeout + _GRACE_SECONDS * (not interpreter.has_signals),
        ask_for_stacks=interpreter.has_signals,
    )
    with journal.open("rb") as lines:
        observations = Observations.read(lines)
    return Session(ending, observations, transcript, stacks.read_text("ascii", "replace"))
