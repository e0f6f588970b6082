"""Checks, failures and releases, for a person.

The verdict and the next command come last, because that is where a reader looks after a long run.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from wheelkit.core.results import Report, WheelReport
from wheelkit.core.wording import counted, listed
from wheelkit.report import grid, next_step
from wheelkit.report.causes import Cause, tally
from wheelkit.report.findings import USUAL_REPEATS, finding_lines, write_findings
from wheelkit.report.summary import (
    Verdict,
    execution_facts,
    inspection,
    is_uninspected,
    output_tail,
    verdict,
)
from wheelkit.report.terminal import Style, Terminal

if TYPE_CHECKING:
    from wheelkit.core.release_results import Release
    from wheelkit.core.run_results import Execution

_VERDICT_STYLES: dict[Verdict, Style] = {
    "Passed": "green",
    "Failed": "red",
    "Not inspected": "yellow",
}


def write_execution(terminal: Terminal, execution: Execution) -> None:
    for number, (label, value) in enumerate(execution_facts(execution)):
        indent = "  " if number else ""
        terminal.line((f"{indent}{label}: ", "dim"), value)
    for line in output_tail(execution):
        terminal.line(("  | ", "dim"), line)


def write_verdict(
    terminal: Terminal, ok: bool, subject: str, wheels: Sequence[WheelReport] = ()
) -> None:
    word = verdict(ok, wheels)
    terminal.line((word, _VERDICT_STYLES[word]), ": ", (subject, "bold"))


def write_next(terminal: Terminal, command: str | None) -> None:
    if command:
        terminal.line(("Next: ", "dim"), command)


def write_check(terminal: Terminal, wheel: WheelReport, verbose: bool = False) -> None:
    write_findings(terminal, wheel.findings, verbose)
    terminal.line(("Inspected: ", "dim"), inspection(wheel))
    if wheel.execution is None:
        terminal.line(("Not executed: ", "dim"), "the wheel is imported only with --run")
    else:
        write_execution(terminal, wheel.execution)
    subject = f"{tally(wheel.findings)} in {wheel.path}"
    if wheel.waived:
        subject += f" ({len(wheel.waived):,} waived)"
    write_verdict(terminal, not wheel.exit_code, subject, [wheel])


def write_failure(terminal: Terminal, wheel: WheelReport, verbose: bool = False) -> None:
    """Writes the errors of a command that produced no wheel."""
    errors = [finding for finding in wheel.findings if finding.severity == "error"]
    write_findings(terminal, errors, verbose)
    if wheel.execution and wheel.execution.executed:
        write_execution(terminal, wheel.execution)
    if wheel.kept:
        terminal.line(f"The wheel as it was built is kept: {wheel.kept}")
    write_verdict(terminal, False, f"{tally(errors)} in {wheel.path}")


def write_batch_verdict(terminal: Terminal, report: Report) -> None:
    """Sums up several wheels, each of which has had a verdict of its own."""
    failed = [PurePath(wheel.path).name for wheel in report.wheels if wheel.exit_code]
    uninspected = [PurePath(wheel.path).name for wheel in report.wheels if is_uninspected(wheel)]
    inspected_count = len(report.wheels) - len(uninspected)
    wheels = counted(len(report.wheels), "wheel")
    if failed:
        write_verdict(terminal, False, f"{len(failed)} of {wheels}: {listed(failed, 3)}")
    elif uninspected and inspected_count:
        subject = f"{inspected_count} of {wheels}; not inspected: {listed(uninspected, 3)}"
        write_verdict(terminal, True, subject)
    else:
        write_verdict(terminal, True, f"all {wheels}", report.wheels)


def write_releases(
    terminal: Terminal, report: Report, config: Path | None = None, verbose: bool = False
) -> None:
    for number, release in enumerate(report.releases):
        if number:
            terminal.line()
        _write_release(terminal, release, report, verbose)
        write_next(terminal, next_step.after_release(release, report, config))
    if len(report.releases) == 1:
        return
    failed = [release for release in report.releases if not release.ok]
    projects = counted(len(report.releases), "project")
    terminal.line()
    if failed:
        names = listed(release.project for release in failed)
        write_verdict(terminal, False, f"{names}, of {projects}")
        write_next(terminal, next_step.after_release(failed[0], report, config))
    else:
        write_verdict(
            terminal, report.ok, projects + grid.uninspected_remark(report.wheels), report.wheels
        )


def _write_release(terminal: Terminal, release: Release, report: Report, verbose: bool) -> None:
    wheels = grid.wheels_of(release, report)
    findings = grid.findings_of(release, report)
    repeats = None if verbose else USUAL_REPEATS
    terminal.lines(finding_lines(findings, repeats=repeats, where=_wheel_namer(wheels)))
    _write_grid(terminal, grid.rows(release, report))
    if runs := [wheel.execution for wheel in wheels if wheel.execution]:
        count = sum(run.executed for run in runs)
        terminal.line(("Executed: ", "dim"), f"{count} of {counted(len(wheels), 'wheel')}")
    else:
        terminal.line(("Not executed: ", "dim"), "the wheels are imported only with --run")
    write_verdict(terminal, release.ok, grid.headline(release, report), wheels)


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
    if grid.MARKS["warned"] in cell or grid.NOT_INSPECTED in cell:
        return "yellow"
    return ""
