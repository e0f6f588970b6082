"""Carries out the Action's command. Whatever is written is also checked."""

from __future__ import annotations

import os
from pathlib import Path

from wheelkit.action.inputs import Request
from wheelkit.backend.source import source_tree
from wheelkit.cli.arguments import settings_from
from wheelkit.cli.build import build_options_from
from wheelkit.cli.check import check_options_from
from wheelkit.commands.build import build_project
from wheelkit.commands.check import Checker
from wheelkit.commands.inputs import expand
from wheelkit.commands.repair import repair_all
from wheelkit.core.errors import UsageError
from wheelkit.core.progress import no_progress
from wheelkit.core.results import WheelReport


def carry_out(request: Request) -> list[WheelReport]:
    if request.command == "build":
        return [_build(request)]
    settings = settings_from(request.options)
    checks = check_options_from(request.options, settings)
    paths = expand(request.wheels)
    checker = Checker(settings, checks, no_progress)
    if request.command == "check":
        return list(checker.check_all(paths))
    _require_another_folder(paths, request.output_dir)
    return list(
        checker.check_repairs(list(repair_all(paths, request.output_dir, settings, no_progress)))
    )


def _require_another_folder(wheels: list[Path], folder: Path) -> None:
    """cibuildwheel also writes to wheelhouse, and a later step would upload its wheels too."""
    if any(os.path.realpath(wheel.parent) == os.path.realpath(folder) for wheel in wheels):
        raise UsageError(
            f"The wheels to repair are in {folder}, where the repaired ones would go.",
            "Set the input `output-dir` to another folder.",
        )


def _build(request: Request) -> WheelReport:
    source, folder = request.source, request.output_dir
    options = build_options_from(request.options)
    with source_tree(source) as tree:
        settings = settings_from(request.options, tree)
        checks = check_options_from(request.options, settings)
        return build_project(source, tree, folder, settings, options, checks, no_progress, _log)


def _log(line: str) -> None:
    print(line, flush=True)
