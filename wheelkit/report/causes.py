"""Folds findings for people: one cause is told once, however many files it strikes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wheelkit.core.results import Finding, Severity
from wheelkit.core.wording import builds_named_in, counted, listed
from wheelkit.rules.registry import RULES

SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
_FILES_NAMED = 3


class Cause(NamedTuple):
    """Findings that differ only in the file that they are about."""

    findings: list[Finding]

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @property
    def chain(self) -> tuple[str, ...]:
        """The first finding's chain, or nothing if it is so short that the message has it all."""
        return self.first.chain if len(self.first.chain) > 2 else ()

    @property
    def other_files(self) -> list[str]:
        files = dict.fromkeys(finding.file for finding in self.findings if finding.file)
        return [file for file in files if file != self.first.file]

    @property
    def others(self) -> str:
        """Names the other files, as in "227 more files: a, b, c and 224 more", or is empty."""
        others = self.other_files
        if not others:
            return ""
        return f"{counted(len(others), 'more file')}: {listed(others, _FILES_NAMED)}"


class Group(NamedTuple):
    """Causes with one rule and one fix."""

    severity: Severity
    rule: str
    fix: str
    # Lines to paste, which follow the fix.
    snippet: list[str]
    shown: list[Cause]
    hidden: int


def causes(findings: Iterable[Finding]) -> list[Cause]:
    """The findings by their cause, with the errors first."""
    alike: dict[object, list[Finding]] = defaultdict(list)
    for finding in sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity)):
        fix = _without_file(finding.fix, finding)
        builds = builds_named_in(finding.message)
        alike[finding.severity, finding.rule, builds, _subject(finding), fix].append(finding)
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


def grouped(findings: Iterable[Finding], most: int | None) -> Iterator[Group]:
    """Groups the causes by rule and fix, and shows about `most` of each group, or all."""
    groups: dict[tuple[Severity, str, str], list[Cause]] = defaultdict(list)
    for cause in causes(findings):
        groups[cause.first.severity, cause.first.rule, cause.first.fix].append(cause)
    for (severity, rule, fix), group in groups.items():
        snippet: list[str] = []
        if rule in RULES and RULES[rule].has_snippet:
            fix, *snippet = fix.split("\n")
        # "And 1 more" would take as much room as the cause itself.
        shown = group if most is None or len(group) <= most + 1 else group[:most]
        yield Group(severity, rule, fix, snippet, shown, len(group) - len(shown))


def tally(findings: Iterable[Finding], waived: int = 0) -> str:
    """Counts the causes, as in "1 error, 2 notes, 3 waived"."""
    counts = Counter(cause.first.severity for cause in causes(findings))
    parts = [counted(counts[severity], severity) for severity in SEVERITIES if counts[severity]]
    text = ", ".join(parts) or "no findings"
    return f"{text}, {waived:,} waived" if waived else text
