"""Folds findings for people: one cause is told once, however many files it strikes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wheelkit.core.results import Finding, Severity
from wheelkit.core.wording import counted, listed
from wheelkit.rules.registry import RULES

SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
_FILES_NAMED = 3


class Cause(NamedTuple):
    findings: list[Finding]

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @property
    def chain(self) -> tuple[str, ...]:
        """Empty where the message has all of it."""
        return self.first.chain if len(self.first.chain) > 2 else ()

    @property
    def others(self) -> str:
        """Such as "227 more files: a, b, c and 224 more"; empty if there are none."""
        files = dict.fromkeys(each.file for each in self.findings if each.file)
        others = [file for file in files if file != self.first.file]
        named = listed(others, _FILES_NAMED)
        return named and f"{counted(len(others), 'more file')}: {named}"


class Group(NamedTuple):
    """Causes with one rule and one fix."""

    severity: Severity
    rule: str
    fix: str
    shown: list[Cause]
    hidden: int


def causes(findings: Iterable[Finding]) -> list[Cause]:
    """The findings by their cause, with the errors first."""
    alike: dict[object, list[Finding]] = defaultdict(list)
    for finding in sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity)):
        fix = _without_file(finding.fix, finding)
        alike[finding.severity, finding.rule, _subject(finding), fix].append(finding)
    return list(map(Cause, alike.values()))


def _subject(finding: Finding) -> str:
    """What tells this finding's cause from others of the same rule."""
    rule = RULES.get(finding.rule)
    if rule and rule.has_one_cause:
        return ""
    ends_in_a_library = len(finding.chain) > 1 and finding.chain[-1] != finding.file
    return _without_file(finding.chain[-1] if ends_in_a_library else finding.message, finding)


def _without_file(text: str, finding: Finding) -> str:
    return text.replace(finding.file, "") if finding.file else text


def grouped(findings: Iterable[Finding], most: int) -> Iterator[Group]:
    groups: dict[tuple[Severity, str, str], list[Cause]] = defaultdict(list)
    for cause in causes(findings):
        groups[cause.first.severity, cause.first.rule, cause.first.fix].append(cause)
    for key, group in groups.items():
        shown = group if len(group) <= most + 1 else group[:most]
        yield Group(*key, shown, len(group) - len(shown))


def tally(findings: Iterable[Finding], waived: int = 0) -> str:
    counts = Counter(cause.first.severity for cause in causes(findings))
    parts = [counted(counts[severity], severity) for severity in SEVERITIES if counts[severity]]
    return ", ".join([*(parts or ["no findings"]), *[f"{waived:,} waived"] * bool(waived)])
