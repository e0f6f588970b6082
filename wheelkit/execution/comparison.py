"""Says how a repaired wheel's run differs from that of the wheel that came in."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from wheelkit.core.results import Execution, Finding, Outcome
from wheelkit.core.wording import listed
from wheelkit.rules import RUN_DIFFERS, RUN_WORSE

# A caller can handle an exception.
_HARM: dict[Outcome | None, int] = {
    "passed": 0,
    "raised": 1,
    "exited": 2,
    "crashed": 3,
    "timed-out": 3,
}
_VERBS = {"timed-out": "timed out"}
_FIX = (
    "If callers rely on the import failing, pass --needed LIB. To leave a library as it is, pass"
    " --eager LIB. If Python code relies on a preload, drop --defer-preloads."
)


def differences(
    before: Execution, after: Execution, causes: Sequence[Finding], setting: str, has_code: bool
) -> Iterator[Finding]:
    """`causes` are the findings of the later run. `setting` starts a sentence."""
    old = {each.name: each.outcome for each in before.modules}
    changes = defaultdict(
        list, {(before.own_outcome, after.own_outcome): ["the code" if has_code else "the import"]}
    )
    for module in (each for each in after.modules if each.name in old):
        changes[old[module.name], module.outcome].append(module.name)
    for (was, now), names in changes.items():
        if was != now:
            ends = [_VERBS.get(str(each), each) for each in (was, now)]
            message = (
                f"{setting}, {listed(names, 5)} {ends[0]} before the repair and {ends[1]} after it."
            )
            if _HARM[now] > _HARM[was]:
                cause = next(
                    (f" {each.message}" for each in causes if each.severity == "error"), ""
                )
                yield RUN_WORSE.finding(None, message + cause, _FIX)
            else:
                yield RUN_DIFFERS.finding(None, message)
