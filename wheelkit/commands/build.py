"""Builds, repairs and checks one project. Only a wheel that passes reaches the output folder."""

from __future__ import annotations

import shutil
from dataclasses import replace
from pathlib import Path

from wheelkit.archive.wheel.output import staged
from wheelkit.backend.builder import Log, built_wheel
from wheelkit.commands.check import check_wheels
from wheelkit.commands.repair import repair_wheel
from wheelkit.config import Settings
from wheelkit.config.build_options import BuildOptions
from wheelkit.config.check_options import CheckOptions
from wheelkit.core.errors import OutputError
from wheelkit.core.progress import Progress
from wheelkit.core.results import Finding, WheelReport, attempt
from wheelkit.graph.load import scratch_folder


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
    # An empty batch rejects bad options now, not after a long build.
    check_wheels([], settings, checks, progress)

    def build() -> WheelReport:
        with (
            scratch_folder() as scratch,
            built_wheel(tree, name, scratch / "built", options, log) as built,
        ):
            report = repair_wheel(
                built, scratch / "repaired", settings, dry_run=False, progress=progress
            )
            repaired, report = report.output, replace(report, path=name, output=None)
            if repaired and not options.no_check:
                (checked,) = check_wheels([Path(repaired)], settings, checks, progress)
                report = with_check(report, checked)
            if repaired is None or report.exit_code:
                return report
            return replace(report, output=str(_deliver(Path(repaired), folder)))

    return attempt(name, build)


def with_check(repaired: WheelReport, checked: WheelReport) -> WheelReport:
    """Where both speak of one thing, the check's finding stands, as `--strict` applies to it."""

    def is_covered(own: Finding) -> bool:
        same = (each for each in checked.findings if (each.rule, each.file) == (own.rule, own.file))
        # A note does not stand in for a warning.
        return any(each.severity != "note" or own.severity == "note" for each in same)

    own = (finding for finding in repaired.findings if not is_covered(finding))
    return replace(
        repaired,
        findings=(*own, *checked.findings),
        execution=checked.execution,
        waived=checked.waived,
        error=checked.error,
    )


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
