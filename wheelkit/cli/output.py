"""Prints reports as they arrive: results to stdout, errors to stderr."""

import sys
from collections.abc import Callable, Iterable

from wheelkit.core.results import Report, WheelReport
from wheelkit.report.render import DOCUMENT_FORMATS, render
from wheelkit.report.terminal import Terminal
from wheelkit.report.text import write_check, write_execution, write_findings

FORMATS = ("text", *DOCUMENT_FORMATS)


def print_reports(
    wheels: Iterable[WheelReport], format: str, write_text: Callable[[Terminal, WheelReport], None]
) -> int:
    """Returns the exit status, which does not depend on the format."""
    results = Terminal(sys.stdout)
    done = []
    for wheel in wheels:
        done.append(wheel)
        if wheel.exit_code:
            _print_errors(wheel)
        elif format == "text":
            write_text(results, wheel)
    return _finish(done, format)


def print_checks(wheels: Iterable[WheelReport], format: str) -> int:
    """Here the findings are the result, so they go to stdout."""
    results = Terminal(sys.stdout)
    done: list[WheelReport] = []
    for wheel in wheels:
        if wheel.error:
            _print_errors(wheel)
        elif format == "text":
            if done:
                results.line()
            write_check(results, wheel)
        done.append(wheel)
    if format == "text" and any(wheel.findings and not wheel.error for wheel in done):
        results.line(("`wheelkit check --explain RULE` says more about a rule.", "dim"))
    return _finish(done, format)


def _print_errors(wheel: WheelReport) -> None:
    errors = Terminal(sys.stderr)
    # An error about one member does not name the wheel.
    if not wheel.error or wheel.error.file or wheel.path not in wheel.error.message:
        errors.line((wheel.path, "bold"))
    write_findings(errors, [finding for finding in wheel.findings if finding.severity == "error"])
    if wheel.execution and wheel.execution.executed:
        write_execution(errors, wheel.execution)


def _finish(wheels: list[WheelReport], format: str) -> int:
    report = Report(tuple(wheels))
    if format != "text":
        sys.stdout.write(render(report, format))
    return report.exit_code
