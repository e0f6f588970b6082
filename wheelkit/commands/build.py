"""Builds, repairs and checks one project. Only a wheel that passes reaches the output folder."""

import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from wheelkit.archive.wheel.output import deliver
from wheelkit.backend.builder import build_wheel
from wheelkit.backend.environment import BuildPython
from wheelkit.backend.output import Log
from wheelkit.backend.source import source_tree
from wheelkit.commands.check import Checker
from wheelkit.commands.repair import repair_all
from wheelkit.config.build_options import BuildOptions, load_build_options
from wheelkit.config.keywords import PathLike
from wheelkit.config.options import specs_of
from wheelkit.core.errors import UsageError
from wheelkit.core.progress import Progress
from wheelkit.core.results import WheelReport, attempt
from wheelkit.core.scratch import scratch_folder
from wheelkit.rules import BUILT_ALREADY


def build_project(
    source: Path,
    folder: Path,
    given: Mapping[str, object],
    config: PathLike | None,
    progress: Progress,
    log: Log | None = None,
    announce: Log = lambda line: None,
) -> Iterator[WheelReport]:
    """A report for each Python. `given` has the options of every step.

    Bad options raise before the first build, not after a long one.
    """
    name, others = str(source), dict(given)
    own = {key: others.pop(key, None) for key in specs_of(BuildOptions)}
    if others.get("release"):
        raise UsageError(
            "build has no option 'release'.", "Run `check --release` on all the files."
        )
    # By the name under which it was built.
    delivered: dict[str, WheelReport] = {}

    def build(python: BuildPython) -> WheelReport:
        announce(f"Building {name}" + f" with {python.executable}" * bool(options.build_python))
        if options.build_python and not given.get("python"):
            checker.run_with(python.executable)
        with scratch_folder() as scratch:
            built = build_wheel(tree, name, python, scratch, options, log)
            if earlier := delivered.get(built.name):
                message = f"{python.executable} builds {built.name} too, so the first one stays."
                note = BUILT_ALREADY.finding(None, message)
                return judged(replace(earlier, findings=(note,), actions=()), python)
            report = attempt(name, partial(finish, built, python, scratch))
            if report.exit_code:
                keeping = Path(tempfile.mkdtemp(prefix="wheelkit-built-"))
                return replace(report, kept=str(deliver(built, keeping)))
            delivered[built.name] = report
            return report

    def finish(built: Path, python: BuildPython, scratch: Path) -> WheelReport:
        prover = None if options.no_check else checker.prover
        (report,) = repair_all(
            [built], scratch / "repaired", checker.settings, progress, prover=prover
        )
        report = judged(report, python)
        if report.output is None or report.exit_code:
            return replace(report, path=name, output=None, companions=())
        main, *parts = (str(deliver(Path(p), folder)) for p in (report.output, *report.companions))
        return replace(report, path=name, output=main, companions=tuple(parts))

    def judged(report: WheelReport, python: BuildPython) -> WheelReport:
        if report.output and options.no_check:
            return checker.waivers.apply(report, is_last=False)
        return next(checker.check_repairs([report], is_last=python is pythons[-1]))

    with source_tree(source) as tree:
        checker = Checker(others, config, progress, tree)
        options = load_build_options(own, checker.settings)
        pythons = list(dict.fromkeys(map(BuildPython.named, options.build_python)))
        pythons = pythons or [BuildPython.own()]
        for python in pythons:
            yield attempt(name, partial(build, python))
