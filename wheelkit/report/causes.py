"""Folds findings for people: one cause is told once, however many files it strikes."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wheelkit.core.results import Finding, Severity
from wheelkit.core.wording import counted, listed

SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
_FILES_NAMED = 3
_SIZE = re.compile(r"(?<= )[\d.,]+ (bytes|[KMG]iB|[kMG]B)\b")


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
    """Errors first."""
    alike: dict[object, list[Finding]] = defaultdict(list)
    for each in sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity)):
        culprit = each.chain[-1] if len(each.chain) > 1 and each.chain[-1] != each.file else None
        texts = (culprit or _SIZE.sub("", each.message), each.fix)
        anonymous = (text.replace(each.file, "") if each.file else text for text in texts)
        alike[each.severity, each.rule, tuple(anonymous)].append(each)
    return list(map(Cause, alike.values()))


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
