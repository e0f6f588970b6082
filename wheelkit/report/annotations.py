"""Findings as GitHub Actions workflow commands."""

from pathlib import PurePath

from wheelkit.core.results import Report
from wheelkit.report.causes import grouped
from wheelkit.report.grid import by_file
from wheelkit.report.terminal import printable

_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}
_MOST_REPEATS = 10


def workflow_commands(report: Report) -> str:
    """One per group of findings, as GitHub shows only ten of each level for a step."""
    commands = []
    for wheel in by_file(report):
        path = PurePath(wheel.output or wheel.path)
        for severity, rule, fix, shown, hidden in grouped(wheel.findings, _MOST_REPEATS):
            lines = []
            for cause in shown:
                lines.append(cause.first.message)
                lines += ["Chain: " + " -> ".join(cause.chain)] if cause.chain else []
                lines += [f"Also {cause.others}."] if cause.others else []
            lines += [f"And {hidden:,} more like these."] if hidden else []
            lines += [f"Fix: {fix}"] if fix else []
            properties = (
                f"file={_property(path.as_posix())},title={_property(f'{rule}: {path.name}')}"
            )
            commands.append(
                f"::{_COMMANDS[severity]} {properties}::{'%0A'.join(map(_data, lines))}\n"
            )
    return "".join(commands)


def _data(text: str) -> str:
    return printable(text).replace("%", "%25")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
