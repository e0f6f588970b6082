"""Says how a run ended, and turns a bad ending into a finding."""

import re
import signal
from collections.abc import Sequence

from wheelkit import rules
from wheelkit.analysis import Link, LoadModel
from wheelkit.core.results import Finding, Outcome
from wheelkit.core.wording import listed
from wheelkit.execution.observing.installation import Installation
from wheelkit.execution.observing.missing import missing_library
from wheelkit.execution.observing.observations import Frame
from wheelkit.execution.process import last_line
from wheelkit.execution.session import Session
from wheelkit.inspection.libraries import unreached
from wheelkit.lazy.gates import gated
from wheelkit.lazy.laziness import option_name, why_eager
from wheelkit.rules.rule import Rule

_FRAMES_SHOWN = 8
_LONGEST_MESSAGE = 600
_FIRST_WINDOWS_ERROR = 0xC0000000
_FATAL = re.compile(r"^(?:Fatal Python error|Windows fatal exception): (.+)$", re.MULTILINE)


def judge(
    session: Session, installation: Installation, timeout: float
) -> tuple[Outcome, Finding | None]:
    seen, status = session.observations, session.ending.status
    if seen.errors:
        # A crash or a hang on the way out is most likely a consequence.
        exited = seen.errors[0].type == "SystemExit"
        return "exited" if exited else "raised", _raised(session, installation)
    if session.timed_out:
        return "timed-out", _timed_out(session, installation, timeout)
    if status == 0 and not seen.importing:
        return "passed", None
    if cause := _crash_cause(session):
        return "crashed", _crashed(session, installation, cause)
    rule = rules.IMPORT_FAILED if seen.importing else rules.RUN_FAILED
    return "exited", rule.finding(
        None,
        f"The process exits with status {status} {_when(session)}, without an exception. "
        f"Its last output: {last_line(session.transcript.output)[:_LONGEST_MESSAGE]}.",
        "Raise an exception in place of ending the process.",
    )


def _raised(session: Session, installation: Installation) -> Finding:
    seen = session.observations
    error = seen.errors[0]
    rule = rules.IMPORT_FAILED if seen.importing else rules.RUN_FAILED
    frame = installation.culprit(error.stack)
    what = f"`import {seen.importing}`" if seen.importing else "The code"
    text = " ".join(str(error).split())
    text = text if len(text) <= _LONGEST_MESSAGE else text[:_LONGEST_MESSAGE] + "..."
    message = f"{what} raises {text.rstrip('.')}" + (f" (at {frame})." if frame else ".")

    if missing := missing_library(installation, seen):
        verb = "is" if len(missing.libraries) == 1 else "are"
        message = f"{listed(missing.libraries)} {verb} needed at load time and absent. {message}"
        file = missing.chain[0] if missing.chain[0] in installation.members.values() else None
        fix, remedy = _fix_for(installation.model, missing.link)
        return rule.finding(file, message, fix, missing.chain, remedy=remedy)
    raising = {installation.culprit(each.stack) for each in seen.errors}
    for demand in reversed(seen.demands):
        line = installation.culprit(demand.stack)
        if line and line.installed and line in raising:
            return rule.finding(
                installation.member_at(line),
                f"Python code at {line} demands {demand.subject}, which a machine without the GPU "
                f"libraries lacks. {message}",
                "Let that code carry on without it, or move it to where the GPU is first used. "
                "`wheelkit repair` does that for the wheel's own code, where it is safe.",
                (str(line), demand.subject),
            )
    fix = "Correct the code, or add what it needs to the wheel's requirements."
    return rule.finding(installation.member_at(frame), message, fix, map(str, _shown(error.stack)))


def _fix_for(model: LoadModel, link: Link | None) -> tuple[str, tuple[str, ...] | None]:
    """The advice for a library that was missing, and the options of `repair` that cure it."""
    if link is None:
        fix = "The binary belongs to a requirement: import that only where the GPU is first used."
        return fix, None
    if any(link in gated(model, module) for module in model.importable):
        fix = (
            "The repair kept this failure, since other code may rely on it. If none does, repair"
            f" the wheel as built with --lazy {option_name(link)}."
        )
        return fix, None
    if objection := unreached(model, link):
        return objection.fix, objection.remedy
    if link.proxy or link.provider or not model.choices.is_lazy(link):
        return (
            "Bundle it, or require the wheel that ships it. If it is a GPU's, make it lazy.",
            None,
        )
    answer = why_eager(model, [link])[link]
    return answer.fix, answer.remedy


def _crash_cause(session: Session) -> str | None:
    status = session.ending.status
    if call := session.transcript.fatal_call:
        return f"a call to {call[1]} while {call[0]} is absent"
    if status < 0:
        names = {each.value: each.name for each in signal.Signals}
        return names.get(-status, f"signal {-status}")
    if status >= _FIRST_WINDOWS_ERROR:
        return " ".join([*_FATAL.findall(session.dump)[-1:], f"0x{status:08X}"])
    # Wine keeps only the low byte of an exception's code.
    if status and (fatal := _FATAL.findall(session.dump)):
        return str(fatal[-1])
    return f"exit status {status}" if session.observations.finished_with == 0 else None


def _crashed(session: Session, installation: Installation, cause: str) -> Finding:
    fix = "Run the same code in a native debugger, with the GPU libraries out of reach."
    if call := session.transcript.fatal_call:
        fix = f"Avoid the call without the library, or give {call[1]} an on-missing value."
    message = f"The interpreter crashes {_when(session)}: {cause}."
    return _with_stack(rules.RUN_CRASHED, session, installation, message, fix)


def _timed_out(session: Session, installation: Installation, timeout: float) -> Finding:
    message = f"The run was stopped after {timeout:g} seconds, {_when(session)}."
    fix = "Find what it waits for, or raise --run-timeout."
    return _with_stack(rules.RUN_TIMED_OUT, session, installation, message, fix)


def _with_stack(
    rule: Rule, session: Session, installation: Installation, message: str, fix: str
) -> Finding:
    stack = session.observations.dumped_stack(session.dump)
    if stack:
        message += f" Python was at {stack[-1]}, in {stack[-1].function}."
    file = installation.member_at(installation.culprit(stack))
    return rule.finding(file, message, fix, map(str, _shown(stack)))


def _when(session: Session) -> str:
    seen = session.observations
    if not seen.started:
        return "while starting"
    if seen.importing:
        return f"during `import {seen.importing}`"
    return "while running the code" if seen.finished_with is None else "at exit"


def _shown(stack: Sequence[Frame]) -> Sequence[Frame]:
    return stack[-_FRAMES_SHOWN:]
