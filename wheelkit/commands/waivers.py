"""`--ignore`, `--private-index` and `--strict`: which findings count, and how much."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, TypeVar

from wheelkit.config.check_options import CheckOptions
from wheelkit.config.retired import current_id
from wheelkit.core.results import Finding, Report, WheelReport
from wheelkit.rules import NOT_EXECUTED, UNSUPPORTED_PLATFORM, UNUSED_WAIVER
from wheelkit.rules.registry import RULES, explanations, rule_named
from wheelkit.rules.rule import Rule

if TYPE_CHECKING:
    from wheelkit.core.release_results import Release

Judged = TypeVar("Judged", WheelReport, "Release")


class Waivers:
    """Gives the verdict on a whole batch, as a waiver may be meant for just one of its wheels."""

    def __init__(
        self,
        options: CheckOptions,
        *,
        reports_unused: bool = True,
        only_checks: bool = False,
        of_environment: bool = False,
    ) -> None:
        """Raises for a waiver of a rule that does not exist.

        `only_checks` is for `check`, which writes nothing, and `of_environment` is for `doctor`.
        """
        self._options = options
        self._reports_unused = reports_unused
        self._only_checks = only_checks
        self._of_environment = of_environment
        self._rules = {
            waiver: rule_named(current_id(waiver.partition(":")[0]), f"--ignore {waiver}")
            for waiver in options.ignore
        }

    def apply(self, report: Report) -> Report:
        has_run = any(wheel.execution and wheel.execution.executed for wheel in report.wheels)
        wheels = list(report.wheels)
        judged = [index for index, wheel in enumerate(wheels) if not wheel.error]
        if judged and self._reports_unused:
            # An unused waiver is about no wheel in particular, so it is reported with the last.
            last = wheels[judged[-1]]
            findings = (*last.findings, *self._unused_waivers(report))
            wheels[judged[-1]] = replace(last, findings=findings)
        for index in judged:
            wheel = self._weighed(wheels[index])
            if not has_run:
                wheel = replace(wheel, findings=tuple(map(_with_nothing_run, wheel.findings)))
            wheels[index] = wheel
        return Report(tuple(wheels), tuple(map(self._weighed, report.releases)))

    def _unused_waivers(self, report: Report) -> Iterable[Finding]:
        found: list[Finding] = []
        for wheel in report.wheels:
            found += wheel.findings
        for release in report.releases:
            found += release.findings
        for waiver, rule in self._rules.items():
            is_used = any(_matches(waiver, finding) for finding in found)
            # A config that waives a retired id, such as python-needs-gpu, must go on passing. That
            # rule applied only with --run, so its waiver was never reported without that option.
            is_retired = waiver.partition(":")[0] != rule.id
            if not (is_used or is_retired) and self._can_apply(rule):
                message = f"The waiver {waiver} matches no finding."
                yield UNUSED_WAIVER.finding(
                    None,
                    message,
                    "Remove the waiver from --ignore, or from `ignore` in the config.",
                )

    def _can_apply(self, rule: Rule) -> bool:
        """Whether these options let the rule find anything."""
        if rule is UNUSED_WAIVER or self._is_skipped(rule):
            return False
        # One config serves both commands, so a waiver may be meant for `repair` alone.
        if explanations()[rule.id].family == "Repairing":
            return False
        # It serves `doctor` too, which has rules of its own.
        if (explanations()[rule.id].family == "Environments") != self._of_environment:
            return False
        for option in rule.option.split():
            value = getattr(self._options, option)
            # An empty list for --only-bundled does ask for the check: it allows no library.
            if value is None or (not value and option != "only_bundled"):
                return False
        return True

    def _is_skipped(self, rule: Rule) -> bool:
        return rule.pypi_only and self._options.private_index

    def _is_waived(self, finding: Finding) -> bool:
        return any(_matches(waiver, finding) for waiver in self._options.ignore)

    def _weighed(self, judged: Judged) -> Judged:
        kept, waived = [], []
        for finding in judged.findings:
            rule = RULES.get(finding.rule)
            if rule and self._is_skipped(rule):
                continue
            if self._is_waived(finding):
                waived.append(finding)
            else:
                kept.append(self._as_error(finding) if self._options.strict else finding)
        return replace(judged, findings=tuple(kept), waived=tuple(dict.fromkeys(waived)))

    def _as_error(self, finding: Finding) -> Finding:
        # A repair copies a wheel that it cannot read only on request, so that is no fault.
        is_asked_for = finding.rule == UNSUPPORTED_PLATFORM.id and not self._only_checks
        is_fault = finding.severity == "warning" and not is_asked_for
        return replace(finding, severity="error") if is_fault else finding


def _with_nothing_run(finding: Finding) -> Finding:
    """A host may run only some wheels of a release, but `--run` must not pass by running none."""
    if finding.rule != NOT_EXECUTED.id or finding.severity == "error":
        return finding
    return replace(
        finding,
        severity="error",
        message=f"{finding.message} This is an error, because --run ran no wheel at all.",
    )


def _matches(waiver: str, finding: Finding) -> bool:
    rule, _, glob = waiver.partition(":")
    if current_id(rule) != finding.rule:
        return False
    if not glob:
        return True
    return finding.file is not None and fnmatchcase(finding.file, glob.replace("\\", "/"))
