"""Prints a report: results to stdout, errors to stderr."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from wheelkit.core.results import Report, WheelReport
from wheelkit.report.render import DOCUMENT_FORMATS, render
from wheelkit.report.terminal import Terminal
from wheelkit.report.text import write_check, write_failure, write_releases

FORMATS = ("text", *DOCUMENT_FORMATS)


def print_reports(
    report: Report,
    format: str,
    write_text: Callable[[Terminal, WheelReport], None],
    options_for: Callable[[WheelReport], Sequence[str]] = lambda wheel: (),
) -> int:
    """Prints the report of a build, a repair or `show`, and returns the exit status.

    `options_for` gives the options of the repair that is suggested for a wheel that failed.
    """
    results = Terminal(sys.stdout)
    for wheel in report.wheels:
        if wheel.exit_code:
            write_failure(Terminal(sys.stderr), wheel, options_for(wheel))
        elif format == "text":
            write_text(results, wheel)
    return _finish(report, format)


def print_checks(report: Report, format: str, config: Path | None) -> int:
    """Prints the report of a check, and returns the exit status.

    Its findings are its result, so they go to stdout even if they are errors.
    """
    results = Terminal(sys.stdout)
    for number, wheel in enumerate(report.wheels):
        if wheel.error:
            write_failure(Terminal(sys.stderr), wheel)
        elif format == "text" and not report.releases:
            if number:
                results.line()
            write_check(results, wheel, config)
    if format == "text":
        write_releases(results, report)
    return _finish(report, format)


def _finish(report: Report, format: str) -> int:
    """Prints any format but text, and returns the exit status, which is the same for all."""
    if format != "text":
        sys.stdout.write(render(report, format))
    return report.exit_code
