"""Findings, checks and repairs, for a person."""

from collections.abc import Iterable

from wheelkit.core.results import Execution, Finding, Severity, WheelReport
from wheelkit.core.wording import counted
from wheelkit.report.summary import execution_facts, grouped, inspection, output_tail, tally
from wheelkit.report.terminal import Style, Terminal

SEVERITY_STYLES: dict[Severity, Style] = {"error": "red", "warning": "yellow", "note": "cyan"}
_MOST_REPEATS = 5


def write_findings(terminal: Terminal, findings: Iterable[Finding]) -> None:
    for severity, rule, fix, shown, hidden in grouped(findings, _MOST_REPEATS):
        for finding in shown:
            terminal.line((f"{severity}[{rule}]", SEVERITY_STYLES[severity]), ": ", finding.message)
            if len(finding.chain) > 2:
                terminal.line(("  chain: ", "dim"), " -> ".join(finding.chain))
        if hidden:
            terminal.line((f"  and {hidden:,} more like these; --format json lists all", "dim"))
        if fix:
            terminal.line(("  fix: ", "dim"), fix)


def write_execution(terminal: Terminal, execution: Execution) -> None:
    for number, (label, value) in enumerate(execution_facts(execution)):
        terminal.line((f"{'  ' if number else ''}{label}: ", "dim"), value)
    for line in output_tail(execution):
        terminal.line(("  | ", "dim"), line)


def write_check(terminal: Terminal, wheel: WheelReport) -> None:
    terminal.line((wheel.path, "bold"))
    write_findings(terminal, wheel.findings)
    terminal.line(("Inspected: ", "dim"), inspection(wheel))
    if wheel.execution is None:
        terminal.line(("Not executed: ", "dim"), "pass --run to import it")
    else:
        write_execution(terminal, wheel.execution)
    verdict: tuple[str, Style] = ("Failed", "red") if wheel.exit_code else ("Passed", "green")
    terminal.line(verdict, f": {tally(wheel)}")


def write_repair(terminal: Terminal, wheel: WheelReport) -> None:
    terminal.line((wheel.path, "bold"))
    width = max((len(action.kind) for action in wheel.actions), default=0)
    for action in wheel.actions:
        kind = action.kind.ljust(width)
        terminal.line("  ", (kind, "green"), "  ", action.subject, (f"  ({action.detail})", "dim"))
    if not wheel.actions:
        terminal.line("  nothing to change")
    write_findings(terminal, wheel.findings)
    if wheel.execution:
        write_execution(terminal, wheel.execution)
    if wheel.waived:
        terminal.line(("Waived: ", "dim"), counted(len(wheel.waived), "finding"))
    terminal.line(f"Wrote {wheel.output}" if wheel.output else "Dry run: nothing was written.")
    for path in wheel.companions:
        terminal.line(f"Wrote {path}")
