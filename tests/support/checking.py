"""Run `check`, with the assertions that the rules' tests share."""

from pathlib import Path

import wheelkit


def findings(wheel: Path, rule: str | None = None, **options) -> list[wheelkit.Finding]:
    (report,) = wheelkit.check(wheel, **options).wheels
    return [finding for finding in report.findings if rule in (None, finding.rule)]


def severities(wheel: Path, rule: str, **options) -> set[str]:
    return {finding.severity for finding in findings(wheel, rule, **options)}


def trips(
    rule: str, wheel: Path, near_miss: Path, severity: str = "error", **options
) -> wheelkit.Finding:
    """The rule's first finding in `wheel`, given that `near_miss` has none and no error."""
    report = wheelkit.check(wheel, **options)
    found = [finding for finding in report.wheels[0].findings if finding.rule == rule]
    assert {finding.severity for finding in found} == {severity}, report.wheels[0].findings
    assert all(finding.fix for finding in found)
    assert report.exit_code == 1 or severity != "error"
    assert [
        f for f in findings(near_miss, **options) if f.rule == rule or f.severity == "error"
    ] == []
    return found[0]
