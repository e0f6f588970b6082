"""Prints reports as they arrive: results to stdout, errors to stderr."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterable

from wheelkit.report.terminal import Terminal
from wheelkit.report.text import write_findings
from wheelkit.results import Report, WheelReport


def print_reports(
    wheels: Iterable[WheelReport], format: str, write_text: Callable[[Terminal, WheelReport], None]
) -> int:
    """Returns the exit status, which does not depend on the format."""
    results, errors = Terminal(sys.stdout), Terminal(sys.stderr)
    done = []
    for wheel in wheels:
        done.append(wheel)
        if wheel.exit_code:
            # An error about one member does not name the wheel.
            if not wheel.error or wheel.error.file or wheel.path not in wheel.error.message:
                errors.line((wheel.path, "bold"))
            write_findings(errors, [f for f in wheel.findings if f.severity == "error"])
        elif format == "text":
            write_text(results, wheel)
    report = Report(tuple(done))
    if format == "json":
        print(json.dumps(report.to_json(), indent=2))
    return report.exit_code


FORMATS = ("text", "json")


def print_checks(wheels: Iterable[WheelReport], format: str) -> int:
    """Here the findings are the result, so they go to stdout."""
    return print_reports(wheels, format, lambda out, wheel: write_findings(out, wheel.findings))
