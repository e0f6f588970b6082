"""Says how a run ended, and turns a bad ending into a finding.

A "session" is what one process of the run did and printed. A "demand" is Python code's attempt to
open a GPU library, or to find a package that ships one.
"""

import re
import signal
from collections.abc import Sequence
from typing import NamedTuple

from wheelkit import rules
from wheelkit.analysis import Link, LoadModel
from wheelkit.core.results import Finding
from wheelkit.core.run_results import Outcome
from wheelkit.core.wording import listed
from wheelkit.execution.observing.installation import Installation
from wheelkit.execution.observing.missing import Missing, missing_library
from wheelkit.execution.observing.observations import Frame, Observations, Raised
from wheelkit.execution.session import Session
from wheelkit.host.processes import last_line
from wheelkit.inspection.libraries import unreached
from wheelkit.lazy.gates import gated
from wheelkit.lazy.laziness import option_name, why_eager
from wheelkit.rules.rule import Rule

_FRAMES_SHOWN = 8
_LONGEST_MESSAGE = 600
_FIRST_WINDOWS_ERROR = 0xC0000000
_FATAL = re.compile(r"^(?:Fatal Python error|Windows fatal exception): (.+)$", re.MULTILINE)


class Verdict(NamedTuple):
    """How a session ended, with a finding unless it passed."""

    session: Session
    outcome: Outcome
    finding: Finding | None


def judge(session: Session, installation: Installation, timeout: float) -> Verdict:
    """Decide whether the process passed, raised, exited early, crashed or timed out."""
    seen = session.observations
    # An exception comes first, as a crash or a hang after it is most likely a consequence.
    if seen.errors:
        outcome: Outcome = "exited" if seen.errors[0].type == "SystemExit" else "raised"
        return Verdict(session, outcome, _raised(seen, installation))
    if session.timed_out:
        return Verdict(session, "timed-out", _timed_out(session, installation, timeout))
    if session.ending.status == 0 and not seen.importing:
        return Verdict(session, "passed", None)
    if cause := _crash_cause(session):
        return Verdict(session, "crashed", _crashed(session, installation, cause))
    return Verdict(session, "exited", _exited(session))


def _failure_rule(seen: Observations) -> Rule:
    return rules.IMPORT_FAILED if seen.importing else rules.RUN_FAILED


def _exited(session: Session) -> Finding:
    last_output = last_line(session.transcript.output)[:_LONGEST_MESSAGE]
    return _failure_rule(session.observations).finding(
        None,
        f"The process exits with status {session.ending.status} {_when(session)}, without an"
        f" exception. Its last output: {last_output}.",
        "Make the code raise an exception instead, so that a caller can handle the failure.",
    )


def _raised(seen: Observations, installation: Installation) -> Finding:
    """Report an exception, and blame a missing library or a demand for one where that fits."""
    error = seen.errors[0]
    rule = _failure_rule(seen)
    frame = installation.culprit(error.stack)
    message = _describe_exception(error, seen.importing, frame)
    if missing := missing_library(installation, seen):
        return _library_missing(rule, installation, missing, message)
    if demand := _failed_demand(seen, installation):
        line, subject = demand
        return rule.finding(
            installation.member_at(line),
            f"The wheel will fail on a machine without {subject}, because the Python code at"
            f" {line} asks for it. {message}",
            f"Make that code carry on without {subject}, or move it to where the GPU is first"
            " used. `wheelkit repair` makes this change to the wheel's own code if it is safe.",
            (str(line), subject),
        )
    fix = (
        "Correct the code. If a package is missing or too new for it, change the wheel's"
        " requirements."
    )
    return rule.finding(installation.member_at(frame), message, fix, _chain(error.stack))


def _describe_exception(error: Raised, importing: str | None, frame: Frame | None) -> str:
    subject = f"`import {importing}`" if importing else "The code"
    text = " ".join(str(error).split()).rstrip(".")
    if len(text) > _LONGEST_MESSAGE:
        text = f"{text[:_LONGEST_MESSAGE]} [...]"
    place = f" (at {frame})" if frame else ""
    return f"{subject} raises {text}{place}."


def _library_missing(
    rule: Rule, installation: Installation, missing: Missing, exception: str
) -> Finding:
    libraries = listed(missing.libraries)
    message = f"The wheel will fail on a machine without {libraries}. {exception}"
    importer = missing.chain[0]
    file = importer if importer in installation.members.values() else None
    fix, remedy = _fix_for(installation.model, missing.link)
    return rule.finding(file, message, fix, missing.chain, remedy=remedy)


def _failed_demand(seen: Observations, installation: Installation) -> tuple[Frame, str] | None:
    """Return the line and the subject of the last demand that was made by a line which raised."""
    raising_lines = {installation.culprit(error.stack) for error in seen.errors}
    for demand in reversed(seen.demands):
        line = installation.culprit(demand.stack)
        if line and line.installed and line in raising_lines:
            return line, demand.subject
    return None


def _fix_for(model: LoadModel, link: Link | None) -> tuple[str, tuple[str, ...] | None]:
    """Return the advice for a missing library, and any options of `repair` that cure it.

    `link` is the dependency on that library, or None if no binary of the wheel has one.
    """
    if link is None:
        fix = (
            "The file that needs the library belongs to a requirement, not to this wheel. Import"
            " that requirement only where the GPU is first used."
        )
        return fix, None
    if any(link in gated(model, module) for module in model.importable):
        fix = (
            "The repair kept this failure on purpose, because other code may rely on it. If no"
            f" code does, repair the original wheel with --lazy {option_name(link)}."
        )
        return fix, None
    if objection := unreached(model, link):
        return objection.fix, objection.remedy
    if link.proxy or link.provider or not model.choices.is_lazy(link):
        return (
            f"Bundle {link.name} with `wheelkit repair`, or require the package that ships it.",
            None,
        )
    answer = why_eager(model, [link])[link]
    return answer.fix, answer.remedy


def _crash_cause(session: Session) -> str | None:
    """Say what crashed the process, such as "SIGSEGV". Return None if it simply exited."""
    status = session.ending.status
    if call := session.transcript.fatal_call:
        return f"a call to {call.symbol} while {call.library} is absent"
    if status < 0:
        names = {member.value: member.name for member in signal.Signals}
        return names.get(-status, f"signal {-status}")
    fatal_errors: list[str] = _FATAL.findall(session.dump)
    if status >= _FIRST_WINDOWS_ERROR:
        code = f"0x{status:08X}"
        return f"{fatal_errors[-1]} {code}" if fatal_errors else code
    # Wine keeps only the low byte of an exception's code, so the status alone does not tell.
    if status and fatal_errors:
        return fatal_errors[-1]
    # If the child meant to exit with 0, something went wrong while the interpreter shut down.
    if session.observations.finished_with == 0:
        return f"exit status {status}"
    return None


def _crashed(session: Session, installation: Installation, cause: str) -> Finding:
    fix = "Run the same code in a native debugger, with the GPU libraries out of reach."
    if call := session.transcript.fatal_call:
        fix = (
            f"Do not call {call.symbol} when {call.library} is missing, or give the function an"
            " `on-missing` value in the config."
        )
    message = f"The interpreter crashes {_when(session)}: {cause}."
    return _with_stack(rules.RUN_CRASHED, session, installation, message, fix)


def _timed_out(session: Session, installation: Installation, timeout: float) -> Finding:
    message = f"The run was stopped after {timeout:g} seconds, {_when(session)}."
    fix = "Find what the code waits for. If it is only slow, raise --run-timeout."
    return _with_stack(rules.RUN_TIMED_OUT, session, installation, message, fix)


def _with_stack(
    rule: Rule, session: Session, installation: Installation, message: str, fix: str
) -> Finding:
    """Make a finding that also says where Python was when it crashed or was stopped."""
    stack = session.observations.dumped_stack(session.dump)
    if stack:
        message += f" Python was at {stack[-1]}, in {stack[-1].function}."
    file = installation.member_at(installation.culprit(stack))
    return rule.finding(file, message, fix, _chain(stack))


def _when(session: Session) -> str:
    """Say at what stage the process ended, such as "while starting"."""
    seen = session.observations
    if not seen.started:
        return "while starting"
    if seen.importing:
        return f"during `import {seen.importing}`"
    return "while running the code" if seen.finished_with is None else "at exit"


def _chain(stack: Sequence[Frame]) -> list[str]:
    """Return the innermost lines of a stack, as the chain of a finding."""
    return [str(frame) for frame in stack[-_FRAMES_SHOWN:]]
