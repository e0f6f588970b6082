"""The Action's last step: does the work, and publishes the report in every form."""

import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from wheelkit.action import runner
from wheelkit.action.dispatch import carry_out, with_sizes
from wheelkit.action.git_bash import with_unix_tools_last
from wheelkit.action.inputs import read_request
from wheelkit.cli.main import report_interruption
from wheelkit.cli.signals import raise_on_signals
from wheelkit.core.errors import WheelkitError
from wheelkit.core.results import Report, WheelReport
from wheelkit.report.render import render
from wheelkit.report.terminal import Terminal
from wheelkit.report.text import write_check, write_failure, write_releases

# Stands where a wheel's name would, in the report of an error that stopped everything.
_NO_WHEEL = "wheelkit"


def main() -> int:
    if sys.platform == "win32":
        os.environ["PATH"] = with_unix_tools_last(os.environ["PATH"])
    try:
        raise_on_signals()
        return _run()
    except KeyboardInterrupt as interruption:
        return report_interruption(interruption)


def _run() -> int:
    with runner.commands_stopped():
        try:
            request = read_request(os.environ)
            report = carry_out(request)
            report = replace(
                report, wheels=tuple(with_sizes(report.wheels, request.options.config))
            )
        except WheelkitError as error:
            report = Report((WheelReport.of_error(_NO_WHEEL, error),))
        write_releases(Terminal(sys.stdout), report)
        for wheel in report.wheels:
            if wheel.error or not report.releases:
                _log(wheel)
    print(render(report, "github"), end="")
    runner.write_summary(render(report, "markdown"))
    runner.set_outputs(_outputs(report))
    return report.exit_code


def _log(wheel: WheelReport) -> None:
    log = Terminal(sys.stdout)
    if wheel.error or wheel.kept:
        write_failure(log, wheel)
    else:
        write_check(log, wheel)
    for path in filter(None, (wheel.output, *wheel.companions)):
        log.line(f"Wrote {path}")


def _outputs(report: Report) -> dict[str, str]:
    held_back = {file.path for each in report.releases if not each.ok for file in each.files}
    good = (each for each in report.wheels if not (each.exit_code or each.path in held_back))
    # Companions come first, as they should be uploaded.
    passed = dict.fromkeys(Path(p) for w in good for p in (*w.companions, w.output or w.path))
    outputs = {"wheels": "\n".join(str(path.absolute()) for path in passed)}
    folder = Path(tempfile.mkdtemp(prefix="wheelkit-report-", dir=os.environ["RUNNER_TEMP"]))
    for name, format in (("report", "json"), ("sarif", "sarif")):
        file = folder / f"wheelkit.{format}"
        file.write_text(render(report, format), encoding="utf-8")
        outputs[name] = str(file)
    return outputs
