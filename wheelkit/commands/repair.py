"""Repairs a batch of wheels. One input's failure does not stop the others."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from wheelkit.analysis import LoadModel
from wheelkit.archive import Wheel, check_changes, open_wheel
from wheelkit.archive.wheel.output import deliver
from wheelkit.commands.reading import read_model, read_parts
from wheelkit.commands.writing import write_planned
from wheelkit.config import Options, Settings, load_settings
from wheelkit.config.check_options import RUN_OPTIONS, load_check_options
from wheelkit.config.keywords import PathLike
from wheelkit.config.options import specs_of
from wheelkit.config.settings import convert_explicit
from wheelkit.config.variables import with_variables
from wheelkit.core.errors import RefusedError, UsageError
from wheelkit.core.progress import Progress
from wheelkit.core.results import WheelReport, attempt
from wheelkit.core.scratch import scratch_folder
from wheelkit.formats import readable_systems
from wheelkit.planning.output import changes_for
from wheelkit.planning.plan import plan_repair
from wheelkit.planning.portable import plan_parts
from wheelkit.platforms import PLATFORMS, every_platform, platform_for
from wheelkit.rules import LIBRARIES_IN_PURE_WHEEL, UNSUPPORTED_PLATFORM

if TYPE_CHECKING:
    from wheelkit.commands.proving import Prover
    from wheelkit.commands.splitting import Whole

_APART = "Repair them into different folders."


def load_repair_options(
    given: Mapping[str, object], config: PathLike | None
) -> tuple[Settings, Prover | None]:
    """Only an option turns `--run` on. The config's `check` table then says how to run."""
    if not any(given.get(name) for name in ("run", "run_code", "run_file", "run_extra")):
        return load_settings({k: v for k, v in given.items() if k not in RUN_OPTIONS}, config), None
    from wheelkit.commands.proving import Prover

    convert_explicit({k: v for k, v in given.items() if k not in RUN_OPTIONS}, specs_of(Options))
    settings, options = load_check_options(given, config, Path())
    return settings, Prover(settings, options, is_checked=False)


def repair_all(
    paths: list[Path],
    folder: Path,
    settings: Settings,
    progress: Progress,
    *,
    dry_run: bool = False,
    prover: Prover | None = None,
) -> Iterator[WheelReport]:
    first_with_name: dict[str, Path] = {}
    for path in paths:
        if (other := first_with_name.setdefault(path.name, path)) is not path:
            raise UsageError(f"{other} and {path} would be written to the same file.", _APART)
    # A new tag could give an output the name of another input in the folder, or of another output.
    real, home = {path: Path(os.path.realpath(path)) for path in paths}, os.path.realpath(folder)
    inputs = {file.name: path for path, file in real.items() if file.parent == Path(home)}
    outputs: set[str] = set()

    wholes: dict[Path, Whole] = {}

    def repair(path: Path, waiting: Path | None = None) -> WheelReport:
        """With `waiting`, the output stays in that folder until the whole batch can be split."""
        with open_wheel(path) as wheel, scratch_folder() as scratch:
            model, report = _plan(wheel, settings, scratch, progress)
            name, options = str(model.view.filename), model.options
            if report.exit_code:
                return report
            if inputs.get(name, path) != path or name in outputs:
                raise UsageError(f"{path} would become {name}, as another input has.", _APART)
            if not (prover or waiting or options.max_size):
                write_planned(model, folder, progress, dry_run)
            else:
                from wheelkit.commands.fitting import fitted

                check_changes(wheel, changes_for(model.view), folder / name)
                whole = fitted(
                    model, report, settings, (waiting or scratch) / name, scratch, progress
                )
                report = whole.report
                if prover and not report.exit_code:
                    report = prover.compare(report, whole.path, scratch, is_last=path is paths[-1])
                if report.exit_code:
                    return replace(report, actions=())
                if waiting:
                    wholes[path] = whole
                elif not dry_run:
                    deliver(whole.path, folder, wheel.source)
            outputs.add(name)
            return replace(report, output=None if dry_run or waiting else str(folder / name))

    def repair_and_split() -> Iterator[WheelReport]:
        from wheelkit.commands.splitting import Whole, split_all

        with scratch_folder() as waiting:
            reports = {path: attempt(str(path), partial(repair, path, waiting)) for path in paths}
            done = [wholes.get(p, Whole(r, p))._replace(report=r) for p, r in reports.items()]
            yield from split_all(done, folder, dry_run)

    if any(settings.options_for(name).split for name in PLATFORMS):
        return repair_and_split()
    return (attempt(str(path), partial(repair, path)) for path in paths)


def _plan(
    wheel: Wheel, settings: Settings, scratch: Path, progress: Progress
) -> tuple[LoadModel, WheelReport]:
    name, platform = wheel.filename, platform_for(wheel.filename)
    if name.is_pure:
        known = (p for p in every_platform() if not p.is_passed_over(settings.options_for(p.name)))
        platform = next((p for p in known if p.claims_pure(wheel, scratch)), platform)
    options = with_variables(settings.options_for(platform.name), platform.variables)
    read = partial(read_model, wheel, settings, scratch, progress, options=options)
    tag = platform.requested_tag(options) if name.is_pure else None
    model = read(filename=name.with_platforms([tag]) if tag else None)
    if model.choices.manifest.companions or model.choices.manifest.companion_of:
        raise RefusedError(
            f"{wheel.path.name} is part of a split wheel.", "Repair the wheel as it was built."
        )
    if model.platform.format and (model.graph.nodes or not tag):
        return plan_repair(model, scratch, progress)

    findings = []
    if platform.is_passed_over(options):
        message = f"{wheel.path.name} is for {platform.title}, so --copy-unsupported copies it."
        fix = "To repair it, pass --repair-macos, or give the Action `repair-macos: true`."
        findings.append(UNSUPPORTED_PLATFORM.finding(None, message, fix))
    elif platform.format:
        message = f"{wheel.path.name} is tagged for any platform, so no library is bundled."
        fix = f"If it is only for {platform.title}, {platform.retagging}."
        warning = LIBRARIES_IN_PURE_WHEEL.finding(None, message, fix)
        model = read()
        model, report = plan_parts(model, read_parts(model, settings, scratch), scratch)
        return model, replace(report, findings=(warning, *report.findings))
    elif not name.is_pure:
        tags = ".".join(name.platform_tags)
        cause = (
            f"{wheel.path.name} is for {tags}, and wheelkit repairs only wheels for one"
            f" architecture of {readable_systems('or')}."
        )
        if not options.copy_unsupported:
            fix = "Use its own tool, or pass --copy-unsupported to copy it."
            raise RefusedError(cause, fix)
        findings.append(UNSUPPORTED_PLATFORM.finding(None, f"{cause} It is copied."))
    return read(), WheelReport(str(wheel.path), findings=tuple(findings))
