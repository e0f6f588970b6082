"""Says how a repaired wheel's run differs from that of the wheel that came in."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from wheelkit.core.results import Finding, Outcome
from wheelkit.core.wording import listed
from wheelkit.execution.noise import lasting_difference
from wheelkit.execution.run import Run
from wheelkit.execution.session import Process, Session
from wheelkit.execution.settings import Setting
from wheelkit.rules import RUN_CHANGED, RUN_DIFFERS, RUN_WORSE

# A difference counts once it has lasted through this many runs of each wheel.
_ROUNDS = 5
_LONGEST_LINE = 200
# A caller can handle an exception.
_HARM: dict[Outcome | None, int] = {
    "passed": 0,
    "raised": 1,
    "exited": 2,
    "crashed": 3,
    "timed-out": 3,
}
_IMPORT_ERRORS = ("ImportError", "ModuleNotFoundError", "PackageNotFoundError")
_VERBS = {"timed-out": "timed out"}
_FIX = (
    "If --lazy names the library, leave that out. If callers rely on the import failing, pass"
    " --needed LIB. To leave a library as it is, pass --eager LIB. If Python code relies on a"
    " preload, drop --defer-preloads, or pass --no-forgive-preloads."
)


def endings(before: Run, after: Run, setting: Setting, has_code: bool) -> Iterator[Finding]:
    """What passed with one wheel and failed with the other, or failed in another way."""
    old = {each.name: each.outcome for each in before.execution.modules}
    changes = defaultdict(list)
    own_outcomes = before.execution.own_outcome, after.execution.own_outcome
    changes[own_outcomes].append("the code" if has_code else "the import")
    for module in (each for each in after.execution.modules if each.name in old):
        changes[old[module.name], module.outcome].append(module.name)
    if before.error in _IMPORT_ERRORS and after.error not in ("", *_IMPORT_ERRORS):
        message = f"{setting}, the import raised {before.error} before the repair and {after.error}"
        yield RUN_WORSE.finding(None, f"{message} after it.", _FIX)
    for (was, now), names in changes.items():
        if was == now:
            continue
        ends = [_VERBS.get(str(each), each) for each in (was, now)]
        message = (
            f"{setting}, {listed(names, 5)} {ends[0]} before the repair and {ends[1]} after it."
        )
        if _HARM[now] > _HARM[was]:
            causes = (f" {each.message}" for each in after.findings if each.severity == "error")
            yield RUN_WORSE.finding(None, message + next(causes, ""), _FIX)
        else:
            yield RUN_DIFFERS.finding(None, message)


def behaviour(
    before: Run, after: Run, setting: Setting, library_packages: Sequence[str]
) -> Iterator[Finding]:
    """The first thing that passed with both wheels, but imported or printed something else.

    `library_packages` are globs of the packages that only hold GPU libraries.
    """
    for title in sorted(before.processes.keys() & after.processes.keys(), key=len):
        pair = before.processes[title], after.processes[title]
        if change := _lasting_change(*pair, library_packages):
            yield RUN_CHANGED.finding(None, f"{setting}, {title} {change}.", _FIX)
            return


def _lasting_change(before: Process, after: Process, library_packages: Sequence[str]) -> str:
    old, new = [before.first], [after.first]
    while True:
        change = _other_modules(old, new, library_packages) or _other_output(old, new)
        if not change or len(old) == _ROUNDS:
            return change
        old.append(before.again())
        new.append(after.again())


def _other_modules(old: list[Session], new: list[Session], library_packages: Sequence[str]) -> str:
    def only_in(these: list[Session], those: list[Session]) -> list[str]:
        always = set.intersection(*(set(each.observations.modules) for each in these))
        names = always.difference(*(each.observations.modules for each in those))
        return sorted(
            name
            for name in names
            if not any(fnmatchcase(name.partition(".")[0], glob) for glob in library_packages)
        )

    changes = []
    if gained := only_in(new, old):
        changes.append(f"imports {listed(gained, 4)} only after the repair")
    if lost := only_in(old, new):
        changes.append(f"imports {listed(lost, 4)} only before the repair")
    return ", and ".join(changes)


def _other_output(old: list[Session], new: list[Session]) -> str:
    outputs = ([each.transcript.comparable_lines for each in runs] for runs in (old, new))
    if (difference := lasting_difference(*outputs)) is None:
        return ""
    was, now = (repr(line[:_LONGEST_LINE]) if line else "nothing" for line in difference)
    return f"prints {now} where it printed {was} before the repair"
