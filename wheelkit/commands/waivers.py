"""`--ignore`, `--private-index` and `--strict`: which findings count, and how much."""

from dataclasses import replace
from fnmatch import fnmatchcase

from wheelkit.config.check_options import CheckOptions
from wheelkit.core.results import Finding, WheelReport
from wheelkit.rules import NOT_EXECUTED, UNSUPPORTED_PLATFORM, UNUSED_WAIVER
from wheelkit.rules.registry import RULES, rule_named


class Waivers:
    """One serves a whole batch, as a waiver may be meant for just one of its wheels."""

    def __init__(self, options: CheckOptions) -> None:
        self._options = options
        self._skipped = {r.id for r in RULES.values() if r.pypi_only and options.private_index}
        unset = {name for name, value in vars(options).items() if value in (None, False)}
        unset |= set() if options.require_arch else {"require_arch"}
        idle = {r.id for r in RULES.values() if unset.intersection(r.option.split())}
        cannot_apply = {*self._skipped, *idle, UNUSED_WAIVER.id}
        self._has_executed = False
        self._unused = {
            waiver: None
            for waiver in options.ignore
            if rule_named(waiver.partition(":")[0], f"--ignore {waiver}").id not in cannot_apply
        }

    def apply(self, wheel: WheelReport, *, is_last: bool) -> WheelReport:
        if wheel.error:
            return wheel
        findings = [each for each in wheel.findings if each.rule not in self._skipped]
        waived = dict.fromkeys(filter(self._waives, findings))
        self._has_executed |= wheel.execution is not None and wheel.execution.executed
        if is_last and not self._has_executed:
            findings = [each if each in waived else _with_nothing_run(each) for each in findings]
        if is_last:
            findings += (each for each in self._unused_waivers() if not self._waives(each))
        kept = (self._weighed(each) for each in findings if each not in waived)
        return replace(wheel, findings=tuple(kept), waived=tuple(waived))

    def _waives(self, finding: Finding) -> bool:
        matching = [waiver for waiver in self._options.ignore if _matches(waiver, finding)]
        for waiver in matching:
            self._unused.pop(waiver, None)
        return bool(matching)

    def _unused_waivers(self) -> list[Finding]:
        return [
            UNUSED_WAIVER.finding(None, f"The waiver {waiver} matches no finding.", "Remove it.")
            for waiver in self._unused
        ]

    def _weighed(self, finding: Finding) -> Finding:
        # Repair warns that it copies a wheel only when it was asked to.
        is_fault = finding.severity == "warning" and finding.rule != UNSUPPORTED_PLATFORM.id
        return replace(finding, severity="error") if self._options.strict and is_fault else finding


def _with_nothing_run(finding: Finding) -> Finding:
    """A host may run only some wheels of a release, but `--run` must not pass by running none."""
    if finding.rule != NOT_EXECUTED.id or finding.severity == "error":
        return finding
    return replace(finding, severity="error", message=f"{finding.message} So --run ran no wheel.")


def _matches(waiver: str, finding: Finding) -> bool:
    rule, _, glob = waiver.partition(":")
    if rule != finding.rule or not glob:
        return rule == finding.rule
    return finding.file is not None and fnmatchcase(finding.file, glob.replace("\\", "/"))
