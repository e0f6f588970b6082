"""Carries out the Action's command. Whatever is written is also checked."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from wheelkit.action.inputs import Request
from wheelkit.cli.arguments import given
from wheelkit.commands.build import build_project
from wheelkit.commands.check import check_files
from wheelkit.commands.inputs import expand
from wheelkit.commands.pipeline import Input, Pipeline
from wheelkit.commands.show import show_all
from wheelkit.config import Options, load_settings
from wheelkit.config.build_options import BuildOptions
from wheelkit.config.check_options import CheckOptions
from wheelkit.core.errors import UsageError
from wheelkit.core.progress import no_progress
from wheelkit.core.results import Report, WheelReport
from wheelkit.rules import OVER_MAX_SIZE, WHEEL_TOO_LARGE

_LIMITS = (OVER_MAX_SIZE.id, WHEEL_TOO_LARGE.id)


def carry_out(request: Request) -> Report:
    folder, config = request.output_dir, request.options.config
    if request.command == "build":
        options = given(request.options, Options, CheckOptions, BuildOptions)
        log = partial(print, flush=True)
        return build_project(request.source, folder, options, config, no_progress, log, log)
    settings = load_settings(given(request.options, Options, CheckOptions), config)
    if request.command == "check":
        default = "dist" if settings.check.release else "dist/*.whl"
        return check_files(request.wheels or [default], settings, no_progress)
    pipeline = Pipeline(settings, folder, no_progress, checks=True)
    paths = expand(request.wheels or ["dist/*.whl"])
    _require_another_folder(paths, folder)
    return pipeline.run([Input(path) for path in paths])


def _require_another_folder(wheels: list[Path], folder: Path) -> None:
    """cibuildwheel also writes to wheelhouse, and a later step would upload its wheels too."""
    if any(os.path.realpath(wheel.parent) == os.path.realpath(folder) for wheel in wheels):
        raise UsageError(
            f"The wheels to repair are in {folder}, where the repaired ones would go.",
            "Set the input `output-dir` to another folder.",
        )


def with_sizes(reports: Iterable[WheelReport], config: Path | None) -> Iterator[WheelReport]:
    """Weighs each wheel that is too large, for the summary. It is too slow to do for all."""
    for report in reports:
        path = Path(report.output or report.path)
        is_over_a_limit = any(finding.rule in _LIMITS for finding in report.findings)
        if is_over_a_limit and path.suffix == ".whl":
            (shown,) = show_all([path], load_settings({}, config), no_progress, sizes=True).wheels
            report = replace(report, sizes=shown.sizes)
        yield report
