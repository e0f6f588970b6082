"""Builds, repairs and checks one project. Only a wheel that passes reaches the output folder."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from wheelkit.archive.wheel.output import deliver
from wheelkit.backend.builder import Log, built_wheel
from wheelkit.backend.source import source_tree
from wheelkit.commands.check import Checker
from wheelkit.commands.repair import repair_all
from wheelkit.config.build_options import BuildOptions, load_build_options
from wheelkit.config.keywords import PathLike
from wheelkit.config.options import specs_of
from wheelkit.core.progress import Progress
from wheelkit.core.results import WheelReport, attempt
from wheelkit.core.scratch import scratch_folder


def build_project(
    source: Path,
    folder: Path,
    given: Mapping[str, object],
    config: PathLike | None,
    progress: Progress,
    log: Log | None = None,
) -> WheelReport:
    """`given` has the options of every step. Bad ones raise now, not after a long build."""
    name, others = str(source), dict(given)
    options = load_build_options({key: others.pop(key, None) for key in specs_of(BuildOptions)})

    def build(tree: Path, checker: Checker) -> WheelReport:
        with (
            scratch_folder() as scratch,
            built_wheel(tree, name, scratch / "built", options, log) as built,
        ):
            prover = None if options.no_check else checker.prover
            (report,) = repair_all(
                [built], scratch / "repaired", checker.settings, progress, prover=prover
            )
            if report.output and options.no_check:
                report = checker.waivers.apply(report, is_last=False)
            else:
                (report,) = checker.check_repairs([report])
            if report.output is None or report.exit_code:
                return replace(report, path=name, output=None, companions=())
            main, *others = (
                str(deliver(Path(p), folder)) for p in (report.output, *report.companions)
            )
            return replace(report, path=name, output=main, companions=tuple(others))

    with source_tree(source) as tree:
        return attempt(name, partial(build, tree, Checker(others, config, progress, tree)))
