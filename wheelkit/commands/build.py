"""Builds, repairs and checks one project. Only a wheel that passes reaches the output folder."""

from __future__ import annotations

import shutil
from dataclasses import replace
from pathlib import Path

from wheelkit.archive.wheel.output import staged
from wheelkit.backend.builder import Log, built_wheel
from wheelkit.commands.check import Checker
from wheelkit.commands.repair import repair_all
from wheelkit.config import Settings
from wheelkit.config.build_options import BuildOptions
from wheelkit.config.check_options import CheckOptions
from wheelkit.core.errors import OutputError
from wheelkit.core.progress import Progress
from wheelkit.core.results import WheelReport, attempt
from wheelkit.core.scratch import scratch_folder


def build_project(
    source: Path,
    tree: Path,
    folder: Path,
    settings: Settings,
    options: BuildOptions,
    checks: CheckOptions,
    progress: Progress,
    log: Log | None = None,
) -> WheelReport:
    """`source` is what the user named, and `tree` its folder."""
    name = str(source)
    checker = Checker(settings, checks, progress)

    def build() -> WheelReport:
        with (
            scratch_folder() as scratch,
            built_wheel(tree, name, scratch / "built", options, log) as built,
        ):
            (report,) = repair_all([built], scratch / "repaired", settings, progress)
            if report.output and options.no_check:
                report = checker.waivers.apply(report, is_last=False)
            else:
                (report,) = checker.check_repairs([report])
            if report.output is None or report.exit_code:
                return replace(report, path=name, output=None)
            return replace(report, path=name, output=str(_deliver(Path(report.output), folder)))

    return attempt(name, build)


def _deliver(wheel: Path, folder: Path) -> Path:
    final = folder / wheel.name
    try:
        with staged(final) as temporary:
            shutil.move(wheel, temporary)
    except OSError as error:
        raise OutputError(
            f"Cannot write {final}: {error.strerror}.", "Choose another folder with -w."
        ) from error
    return final
