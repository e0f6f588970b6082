"""Says how a repaired wheel's run differs from that of the wheel that came in."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from wheelkit.core.results import Finding
from wheelkit.core.run_results import Outcome
from wheelkit.core.wording import listed
from wheelkit.execution.noise import lasting_difference
from wheelkit.execution.run import Run
from wheelkit.execution.session import Process, Session
from wheelkit.execution.settings import Setting
from wheelkit.rules import RUN_CHANGED, RUN_DIFFERS, RUN_WORSE

# A difference counts only if it is still there after this many runs of each wheel.
_ROUNDS = 5
_LONGEST_LINE = 200
# How bad each outcome is. Raising is the mildest failure, because a caller can handle it.
_HARM: dict[Outcome | None, int] = {
    "passed": 0,
    "raised": 1,
    "exited": 2,
    "crashed": 3,
    "timed-out": 3,
}
_IMPORT_ERRORS = ("ImportError", "ModuleNotFoundError", "PackageNotFoundError")
_FIX = (
    "If the package relies on its import failing without a library, repair with --needed gpu and"
    " without --lazy. If it relies on its own preloading, pass --no-forgive-preloads and leave out"
    " --defer-preloads. To leave the GPU libraries as they are, pass --eager gpu."
)

# The outcomes before and after the repair.
_Outcomes = tuple[Outcome | None, Outcome | None]


def endings(before: Run, after: Run, setting: Setting, has_code: bool) -> Iterator[Finding]:
    """Report what passed with one wheel and failed with the other, or failed in another way."""
    # A caller's `except ImportError` would no longer catch the failure.
    raises_other_error = after.error and after.error not in _IMPORT_ERRORS
    if before.error in _IMPORT_ERRORS and raises_other_error:
        message = f"{setting}, the import raised {before.error} before the repair and {after.error}"
        yield RUN_WORSE.finding(None, f"{message} after it.", _FIX)
    for (old, new), names in _names_by_outcomes(before, after, has_code).items():
        if old == new:
            continue
        message = (
            f"{setting}, {listed(names, 5)} {_as_verb(old)} before the repair and"
            f" {_as_verb(new)} after it."
        )
        if _HARM[new] > _HARM[old]:
            yield RUN_WORSE.finding(None, _with_first_error(message, after), _FIX)
        else:
            yield RUN_DIFFERS.finding(None, message)


def behaviour(
    before: Run, after: Run, setting: Setting, library_packages: Sequence[str]
) -> Iterator[Finding]:
    """Report the first process that passed with both wheels, but imported or printed otherwise.

    `library_packages` are globs of the packages that only hold GPU libraries.
    """
    for title in sorted(before.processes.keys() & after.processes.keys(), key=len):
        change = _lasting_change(before.processes[title], after.processes[title], library_packages)
        if change:
            yield RUN_CHANGED.finding(None, f"{setting}, {title} {change}.", _FIX)
            return


def _names_by_outcomes(before: Run, after: Run, has_code: bool) -> dict[_Outcomes, list[str]]:
    """Group the main task and the modules that both wheels have by how they ended each time."""
    names: dict[_Outcomes, list[str]] = defaultdict(list)
    main_task = "your code" if has_code else "the import"
    names[before.execution.own_outcome, after.execution.own_outcome].append(main_task)
    old_outcomes = {module.name: module.outcome for module in before.execution.modules}
    for module in after.execution.modules:
        if module.name in old_outcomes:
            names[old_outcomes[module.name], module.outcome].append(module.name)
    return names


def _as_verb(outcome: Outcome | None) -> str:
    return "timed out" if outcome == "timed-out" else str(outcome)


def _with_first_error(message: str, run: Run) -> str:
    for finding in run.findings:
        if finding.severity == "error":
            return f"{message} {finding.message}"
    return message


def _lasting_change(before: Process, after: Process, library_packages: Sequence[str]) -> str:
    """Describe how a process's imports or output changed with the repair, or return "".

    While there is a difference, both are run again, up to _ROUNDS times in all, to rule out chance.
    """
    old = [before.first]
    new = [after.first]
    while True:
        change = _other_modules(old, new, library_packages) or _other_output(old, new)
        if not change or len(old) == _ROUNDS:
            return change
        old.append(before.again())
        new.append(after.again())


def _other_modules(old: list[Session], new: list[Session], library_packages: Sequence[str]) -> str:
    changes = []
    if gained := _imported_only_in(new, old, library_packages):
        changes.append(f"imports {listed(gained, 4)} only after the repair")
    if lost := _imported_only_in(old, new, library_packages):
        changes.append(f"imports {listed(lost, 4)} only before the repair")
    return ", and ".join(changes)


def _imported_only_in(
    sessions: list[Session], others: list[Session], library_packages: Sequence[str]
) -> list[str]:
    """Return the modules that all of `sessions` imported, and none of `others`."""
    names = set(sessions[0].observations.modules)
    for session in sessions[1:]:
        names.intersection_update(session.observations.modules)
    for session in others:
        names.difference_update(session.observations.modules)
    return sorted(name for name in names if not _is_in_packages(name, library_packages))


def _is_in_packages(module: str, globs: Sequence[str]) -> bool:
    top_level = module.partition(".")[0]
    return any(fnmatchcase(top_level, glob) for glob in globs)


def _other_output(old: list[Session], new: list[Session]) -> str:
    old_outputs = [session.transcript.comparable_lines for session in old]
    new_outputs = [session.transcript.comparable_lines for session in new]
    difference = lasting_difference(old_outputs, new_outputs)
    if difference is None:
        return ""
    was = _quoted(difference.before)
    now = _quoted(difference.after)
    return f"prints {now} where it printed {was} before the repair"


def _quoted(line: str) -> str:
    return repr(line[:_LONGEST_LINE]) if line else "nothing"
