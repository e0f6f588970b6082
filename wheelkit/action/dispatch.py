"""Carries out the Action's command. Whatever is written is also checked."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from wheelkit.action.inputs import Request
from wheelkit.cli.arguments import given
from wheelkit.commands.build import build_project
from wheelkit.commands.check import Checker
from wheelkit.commands.inputs import expand
from wheelkit.commands.release import check_release
from wheelkit.commands.repair import repair_all
from wheelkit.commands.show import show_all
from wheelkit.config import Options, load_settings
from wheelkit.config.build_options import BuildOptions
from wheelkit.config.check_options import CheckOptions
from wheelkit.core.errors import UsageError
from wheelkit.core.progress import no_progress
from wheelkit.core.results import Report, WheelReport


def carry_out(request: Request) -> Report:
    folder, config = request.output_dir, request.options.config
    if request.command == "build":
        options = given(request.options, Options, CheckOptions, BuildOptions)
        log = partial(print, flush=True)
        return Report(
            tuple(build_project(request.source, folder, options, config, no_progress, log, log))
        )
    checker = Checker(given(request.options, Options, CheckOptions), config, no_progress)
    if request.command == "check" and checker.options.release:
        return check_release(checker, request.wheels or ["dist"])
    paths = expand(request.wheels or ["dist/*.whl"])
    if request.command == "check":
        return Report(tuple(checker.check_all(paths)))
    _require_another_folder(paths, folder)
    repairs = repair_all(paths, folder, checker.settings, no_progress, prover=checker.prover)
    return Report(tuple(checker.check_repairs([*repairs])))


def _require_another_folder(wheels: list[Path], folder: Path) -> None:
    """cibuildwheel also writes to wheelhouse, and a later step would upload its wheels too."""
    if any(os.path.realpath(wheel.parent) == os.path.realpath(folder) for wheel in wheels):
        raise UsageError(
            f"The wheels to repair are in {folder}, where the repaired ones would go.",
            "Set the input `output-dir` to another folder.",
        )


def with_sizes(reports: Iterable[WheelReport], config: Path | None) -> Iterator[WheelReport]:
    """For the summary. A wheel that cannot be weighed has its findings already."""
    for report in reports:
        path = Path(report.output or report.path)
        if path.suffix == ".whl" and not report.error:
            (shown,) = show_all([path], load_settings({}, config), no_progress, sizes=True)
            report = replace(report, sizes=shown.sizes)
        yield report
