"""Prints a report: results to stdout, errors to stderr."""

import sys
from collections.abc import Callable, Sequence

from wheelkit.core.results import Report, WheelReport
from wheelkit.report.render import DOCUMENT_FORMATS, render
from wheelkit.report.terminal import Terminal
from wheelkit.report.text import write_check, write_failure, write_releases

FORMATS = ("text", *DOCUMENT_FORMATS)


def print_reports(
    report: Report,
    format: str,
    write_text: Callable[[Terminal, WheelReport], None],
    repair_options: Sequence[str] = (),
) -> int:
    """Returns the exit status, which does not depend on the format."""
    results = Terminal(sys.stdout)
    for wheel in report.wheels:
        if wheel.exit_code:
            write_failure(Terminal(sys.stderr), wheel, repair_options)
        elif format == "text":
            write_text(results, wheel)
    return _finish(report, format)


def print_checks(report: Report, format: str) -> int:
    """Here the findings are the result, so they go to stdout."""
    results = Terminal(sys.stdout)
    for number, wheel in enumerate(report.wheels):
        if wheel.error:
            write_failure(Terminal(sys.stderr), wheel)
        elif format == "text" and not report.releases:
            if number:
                results.line()
            write_check(results, wheel)
    if format == "text":
        write_releases(results, report)
    return _finish(report, format)


def _finish(report: Report, format: str) -> int:
    if format != "text":
        sys.stdout.write(render(report, format))
    return report.exit_code
