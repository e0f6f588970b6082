"""Checks, repairs and releases, for a person: the verdict, the next command, then the details."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PurePath

from wheelkit.core.results import Execution, Finding, Release, Report, Severity, WheelReport
from wheelkit.core.wording import counted, listed
from wheelkit.report import grid, next_step
from wheelkit.report.causes import Cause, grouped, tally
from wheelkit.report.summary import execution_facts, inspection, output_tail
from wheelkit.report.terminal import Style, Terminal

SEVERITY_STYLES: dict[Severity, Style] = {"error": "red", "warning": "yellow", "note": "cyan"}
_MOST_REPEATS = 5


def write_findings(
    terminal: Terminal, findings: Iterable[Finding], where: Callable[[Cause], str] | None = None
) -> None:
    """Writes the findings by cause. If they are of several wheels, `where` names those."""
    for severity, rule, fix, shown, hidden in grouped(findings, _MOST_REPEATS):
        for cause in shown:
            label = (f"{severity}[{rule}]", SEVERITY_STYLES[severity])
            terminal.line(label, ": ", cause.first.message)
            wheels = where(cause) if where else ""
            details = {"chain": " -> ".join(cause.chain), "also": cause.others, "in": wheels}
            for name, text in details.items():
                if text:
                    terminal.line((f"  {name}: ", "dim"), text)
        if hidden:
            terminal.line((f"  and {hidden:,} more like these; --format json lists all", "dim"))
        if fix:
            terminal.line(("  fix: ", "dim"), fix)


def write_execution(terminal: Terminal, execution: Execution) -> None:
    for number, (label, value) in enumerate(execution_facts(execution)):
        indent = "  " if number else ""
        terminal.line((f"{indent}{label}: ", "dim"), value)
    for line in output_tail(execution):
        terminal.line(("  | ", "dim"), line)


def _write_verdict(terminal: Terminal, ok: bool, subject: str, command: str | None) -> None:
    terminal.line(("Passed", "green") if ok else ("Failed", "red"), ": ", (subject, "bold"))
    _write_next(terminal, command)


def _write_next(terminal: Terminal, command: str | None) -> None:
    if command:
        terminal.line(("Next: ", "dim"), command)


def write_check(terminal: Terminal, wheel: WheelReport, config: Path | None = None) -> None:
    subject = f"{tally(wheel.findings, len(wheel.waived))} in {wheel.path}"
    _write_verdict(terminal, not wheel.exit_code, subject, next_step.after_check(wheel, config))
    write_findings(terminal, wheel.findings)
    terminal.line(("Inspected: ", "dim"), inspection(wheel))
    if wheel.execution is None:
        terminal.line(("Not executed: ", "dim"), "pass --run to import it")
    else:
        write_execution(terminal, wheel.execution)


def write_failure(terminal: Terminal, wheel: WheelReport, options: Sequence[str] = ()) -> None:
    """Writes the errors of a command that produced no wheel."""
    errors = [finding for finding in wheel.findings if finding.severity == "error"]
    subject = f"{tally(errors)} in {wheel.path}"
    _write_verdict(terminal, False, subject, next_step.after_refusal(wheel, options))
    write_findings(terminal, errors)
    if wheel.execution and wheel.execution.executed:
        write_execution(terminal, wheel.execution)
    if wheel.kept:
        terminal.line(f"The wheel as it was built is kept: {wheel.kept}")


def write_repair(
    terminal: Terminal,
    wheel: WheelReport,
    *,
    is_checked: bool = False,
    options: Sequence[str] = (),
    config: Path | None = None,
) -> None:
    """Writes what a repair did. A next command that repeats it starts from `options`."""
    for path in filter(None, (wheel.output, *wheel.companions)):
        terminal.line(("Wrote", "green"), " ", (path, "bold"))
    if wheel.output is None:
        terminal.line(("Dry run: nothing was written.", "bold"))
    if is_checked:
        _write_next(terminal, next_step.after_check(wheel, config))
    else:
        _write_next(terminal, next_step.after_repair(wheel, options, config))
    terminal.line(("From: ", "dim"), wheel.path)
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


def write_releases(terminal: Terminal, report: Report) -> None:
    if len(report.releases) > 1:
        failed = [release.project for release in report.releases if not release.ok]
        projects = counted(len(report.releases), "project")
        subject = f"{listed(failed)}, of {projects}" if failed else projects
        _write_verdict(terminal, report.ok, subject, None)
        terminal.line()
    for number, release in enumerate(report.releases):
        if number:
            terminal.line()
        _write_release(terminal, release, report)


def _write_release(terminal: Terminal, release: Release, report: Report) -> None:
    wheels = grid.wheels_of(release, report)
    command = _next_for_release(release, report)
    _write_verdict(terminal, release.ok, grid.headline(release, report), command)
    _write_grid(terminal, grid.rows(release))
    write_findings(terminal, grid.findings_of(release, report), _wheel_namer(wheels))
    if runs := [wheel.execution for wheel in wheels if wheel.execution]:
        count = sum(run.executed for run in runs)
        terminal.line(("Executed: ", "dim"), f"{count} of {counted(len(wheels), 'wheel')}")
    else:
        terminal.line(("Not executed: ", "dim"), "pass --run to import the wheels")


def _next_for_release(release: Release, report: Report) -> str | None:
    """The command for the first failed wheel, unless the release as a whole has an error."""
    failed = [wheel for wheel in grid.wheels_of(release, report) if wheel.exit_code]
    if failed and not any(finding.severity == "error" for finding in release.findings):
        return next_step.for_findings(failed[0].findings, [failed[0].path])
    return next_step.for_findings(grid.findings_of(release, report), ())


def _wheel_namer(wheels: Sequence[WheelReport]) -> Callable[[Cause], str]:
    """Returns a function that says which of these wheels a cause is found in."""
    owners = defaultdict(list)
    for wheel in wheels:
        for finding in wheel.findings:
            owners[finding].append(wheel.path)

    def where(cause: Cause) -> str:
        paths: list[str] = []
        for finding in cause.findings:
            paths += owners.get(finding, ())
        if len(wheels) > 1 and len(set(paths)) == len(wheels):
            return "every wheel"
        return listed((PurePath(path).name for path in paths), 2)

    return where


def _write_grid(terminal: Terminal, rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    terminal.line()
    for row in rows:
        cells = [f"  {cell.ljust(width)}" for cell, width in zip(row, widths, strict=True)]
        while len(cells) > 1 and cells[-1].isspace():
            cells.pop()
        cells[-1] = cells[-1].rstrip()
        terminal.line(*((cell, _cell_style(cell)) for cell in cells))
    terminal.line()


def _cell_style(cell: str) -> Style:
    if grid.MARKS["failed"] in cell:
        return "red"
    if grid.MARKS["warned"] in cell:
        return "yellow"
    return ""
