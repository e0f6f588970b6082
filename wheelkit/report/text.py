"""Findings and repairs, for a person."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from wheelkit.report.terminal import Style, Terminal
from wheelkit.results import Finding, Severity, WheelReport

SEVERITY_STYLES: dict[Severity, Style] = {"error": "red", "warning": "yellow", "note": "cyan"}
_MOST_REPEATS = 5


def write_findings(terminal: Terminal, findings: Iterable[Finding]) -> None:
    """Errors first. Findings with one rule and one fix are printed together."""
    order = list(SEVERITY_STYLES)
    groups: dict[tuple[Severity, str, str], list[Finding]] = defaultdict(list)
    for finding in sorted(findings, key=lambda finding: order.index(finding.severity)):
        groups[finding.severity, finding.rule, finding.fix].append(finding)
    for (severity, rule, fix), group in groups.items():
        shown = group if len(group) <= _MOST_REPEATS + 1 else group[:_MOST_REPEATS]
        for finding in shown:
            terminal.line((f"{severity}[{rule}]", SEVERITY_STYLES[severity]), ": ", finding.message)
            if len(finding.chain) > 2:
                terminal.line(("  chain: ", "dim"), " -> ".join(finding.chain))
        if hidden := len(group) - len(shown):
            terminal.line((f"  and {hidden:,} more like these; --format json lists all", "dim"))
        if fix:
            terminal.line(("  fix: ", "dim"), fix)


def write_repair(terminal: Terminal, wheel: WheelReport) -> None:
    terminal.line((wheel.path, "bold"))
    width = max((len(action.kind) for action in wheel.actions), default=0)
    for action in wheel.actions:
        kind = action.kind.ljust(width)
        terminal.line("  ", (kind, "green"), "  ", action.subject, (f"  ({action.detail})", "dim"))
    if not wheel.actions:
        terminal.line("  nothing to change")
    write_findings(terminal, wheel.findings)
    terminal.line(f"Wrote {wheel.output}" if wheel.output else "Dry run: nothing was written.")
