"""Checks a batch of wheels: inspects each, compares it and executes it."""

from __future__ import annotations

import shutil
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from wheelkit.archive import Wheel, WheelName, framing_problems, open_wheel
from wheelkit.check import archive, regressions
from wheelkit.check.inspection import inspect
from wheelkit.check.regressions import Release
from wheelkit.commands.inputs import expand
from wheelkit.commands.waivers import Waivers
from wheelkit.config import Settings
from wheelkit.config.check_options import CheckOptions
from wheelkit.core.errors import BadWheelError, UsageError
from wheelkit.core.progress import Progress
from wheelkit.core.results import Execution, Finding, WheelReport, attempt
from wheelkit.graph.load import load_graph, scratch_folder
from wheelkit.graph.platform import platform_of
from wheelkit.rules.archive import UNREADABLE_WHEEL
from wheelkit.rules.comparing import NOTHING_TO_COMPARE
from wheelkit.show.binaries import describe_binaries


def check_wheels(
    paths: list[Path], settings: Settings, options: CheckOptions, progress: Progress
) -> Iterator[WheelReport]:
    """Bad options raise here, before any wheel is read."""
    waivers = Waivers(options)
    previous = expand(options.against) if options.against else []
    checker = _Checker(settings, options, progress, previous, _snippet(options))

    def report(number: int, path: Path) -> WheelReport:
        return waivers.apply(checker.check(path), is_last=number == len(paths))

    return (attempt(str(path), partial(report, n, path)) for n, path in enumerate(paths, 1))


def _snippet(options: CheckOptions) -> str | None:
    if not (options.run and options.run_file):
        return options.run_code
    try:
        with tokenize.open(options.run_file) as file:
            return file.read()
    except (OSError, SyntaxError, UnicodeDecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise UsageError(
            f"Cannot read {options.run_file}: {cause}.", "Pass a Python script to --run-file."
        ) from None


@dataclass(frozen=True)
class _Checker:
    settings: Settings
    options: CheckOptions
    progress: Progress
    previous: list[Path]
    snippet: str | None

    def check(self, path: Path) -> WheelReport:
        # What cannot be opened, or is not named like a wheel, is a wrong argument, not damage.
        problems = framing_problems(path)
        WheelName.parse(path.name)
        private_index = self.options.private_index
        findings = list(archive.findings(problems, private_index=private_index))
        try:
            wheel = open_wheel(path)
        except BadWheelError as error:
            return self._unreadable(path, findings, error)
        with wheel, scratch_folder() as scratch:
            release, inspected = inspect(
                wheel, self.settings, scratch, self.progress, private_index=private_index
            )
            findings += inspected
            if self.previous:
                findings += self._compare(release, scratch)
            execution = None
            if self.options.run:
                execution, executed = self._execute(release, findings, scratch)
                findings += executed
        return WheelReport(
            str(path),
            binaries=release.binaries,
            findings=tuple(dict.fromkeys(findings)),
            execution=execution,
        )

    def _unreadable(self, path: Path, findings: list[Finding], error: BadWheelError) -> WheelReport:
        message = error.message.removeprefix(f"{path.name}: ")
        same = UNREADABLE_WHEEL.finding(None, message, error.fix)
        # Even where framing gives the reason, waiving that rule must not pass an unread wheel.
        findings = [each for each in findings if (each.rule, each.message) != (same.rule, message)]
        execution = _UNREAD if self.options.run else None
        return WheelReport(str(path), findings=(*findings, same), execution=execution)

    def _compare(self, new: Release, scratch: Path) -> list[Finding]:
        path = regressions.counterpart(new.wheel.filename, self.previous)
        if path is None:
            message = f"{self.options.against} has no wheel for this platform."
            fix = "Pass the previous release's wheel for each platform, in one folder."
            return [NOTHING_TO_COMPARE.finding(None, message, fix)]
        with open_wheel(path) as wheel:
            return list(regressions.findings(self._release(wheel, scratch), new))

    def _release(self, wheel: Wheel, scratch: Path) -> Release:
        if not platform_of(wheel.filename):
            return Release(wheel, None, ())
        graph, choices = load_graph(wheel, self.settings, scratch, self.progress, verify=False)
        return Release(wheel, graph, describe_binaries(graph, choices))

    def _execute(
        self, release: Release, findings: list[Finding], scratch: Path
    ) -> tuple[Execution, list[Finding]]:
        if any(finding.rule == UNREADABLE_WHEEL.id for finding in findings):
            return _UNREAD, []
        from wheelkit.execution import execute

        python = self.options.python
        return execute(
            release.wheel,
            release.graph,
            self.settings.catalog,
            code=self.snippet,
            python=Path(shutil.which(python) or python) if isinstance(python, str) else python,
            timeout=self.options.run_timeout,
            scratch=scratch,
        )


_UNREAD = Execution(executed=False, reason="The wheel cannot be read.")
