"""Starts the child in a scratch environment, and collects all that it leaves."""

import json
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from wheelkit.execution.environment.venv import Environment
from wheelkit.execution.hiding import GpuLibraries, hiding_variables, showing_variables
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


class Process(NamedTuple):
    """A session that passed, and a way to repeat it."""

    first: Session
    again: Callable[[], Session]


class Task(NamedTuple):
    """What a process is to do: run the code, or else import the modules."""

    code: str | None
    imports: Sequence[str]
    # The host's folders to search, with nothing hidden; None hides the GPU libraries.
    shown: Sequence[Path] | None


def add_child(environment: Environment, code: str | None) -> None:
    (environment.site / CHILD_PACKAGE).mkdir(exist_ok=True)
    for source in _CHILD.glob("*.py"):
        shutil.copyfile(source, environment.site / CHILD_PACKAGE / source.name)
    if code is not None:
        text = code.removeprefix("\ufeff")
        (environment.prefix / CODE_FILE).write_text(text, "utf-8", "backslashreplace")


def run_session(
    environment: Environment, gpu: GpuLibraries, packages: Sequence[str], task: Task, timeout: float
) -> Session:
    interpreter, prefix = environment.interpreter, environment.prefix
    launcher, folder = interpreter.launcher, Path(tempfile.mkdtemp(dir=prefix.parent))
    journal, stacks, plan, work = (folder / n for n in ("journal", "stacks", "plan.json", "work"))
    work.mkdir()
    journal.touch()
    stacks.touch()
    details = {
        "code": None if task.code is None else launcher.spell(prefix / CODE_FILE),
        "imports": task.imports if task.code is None else [],
        "shown": None if task.shown is None else list(map(launcher.spell, task.shown)),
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

    shown = task.shown
    variables = (
        hiding_variables(gpu, environment)
        if shown is None
        else showing_variables(environment, shown)
    )
    variables["WHEELKIT_TRACE"] = "1"
    if variables.get("WHEELKIT_ON_MISSING") == "quiet":
        del variables["WHEELKIT_ON_MISSING"]
    transcript = Transcript(prefix.parent.name)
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
