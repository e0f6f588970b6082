"""Repairs one wheel, start to finish."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from wheelkit.archive import Wheel, check_changes, open_wheel, write_wheel
from wheelkit.config import Options, Settings
from wheelkit.config.variables import with_variables
from wheelkit.core.errors import UsageError
from wheelkit.core.progress import Progress
from wheelkit.core.results import WheelReport
from wheelkit.graph.load import load_graph, scratch_folder
from wheelkit.graph.platform import platform_of
from wheelkit.repair import admit
from wheelkit.repair.apply import changes_for, verify
from wheelkit.repair.plan import Plan, plan_repair


def repair_wheel(
    path: Path,
    folder: Path,
    settings: Settings,
    *,
    dry_run: bool,
    progress: Progress,
    inputs: Collection[str] = (),
    outputs: set[str] | None = None,
) -> WheelReport:
    """A new tag could collide with the batch's other `inputs` or its `outputs` so far."""
    outputs = set() if outputs is None else outputs
    with open_wheel(path) as wheel, scratch_folder() as scratch:
        has_elf = admit.has_elf_despite_tag(wheel, scratch)
        options = _options_for(wheel, settings, has_elf)
        plan = _plan(wheel, settings, options, scratch, progress, has_elf=has_elf)
        if plan.report.exit_code:
            return plan.report
        output = str(folder / str(plan.filename))
        if output in inputs or output in outputs:
            raise UsageError(
                f"{path} would become {plan.filename}, as another input has.",
                "Repair them into different folders.",
            )
        changes = changes_for(plan)
        if dry_run:
            # So that it refuses what a real run would.
            check_changes(wheel, changes, folder / str(plan.filename))
            verify(plan, changes)
        else:
            with progress(f"Writing {plan.filename}", wheel.path.stat().st_size) as advance:
                write_wheel(
                    wheel,
                    changes,
                    folder,
                    plan.filename,
                    jobs=options.jobs,
                    level=options.zip_compression_level,
                    progress=advance,
                    meanwhile=lambda: verify(plan, changes),
                )
        outputs.add(output)
        return replace(plan.report, output=None if dry_run else output)


def _options_for(wheel: Wheel, settings: Settings, has_elf: bool) -> Options:
    platform = platform_of(wheel.filename)
    name = platform.name if platform else "linux" if has_elf else ""
    options = settings.options_for(name)
    return with_variables(options) if name == "linux" else options


def _plan(
    wheel: Wheel,
    settings: Settings,
    options: Options,
    scratch: Path,
    progress: Progress,
    *,
    has_elf: bool,
) -> Plan:
    as_given = wheel.filename
    if has_elf and (tag := admit.requested_linux_tag(options)):
        wheel.filename = as_given.with_platforms([tag])
    if platform_of(wheel.filename):
        graph, choices = load_graph(wheel, settings, scratch, progress, verify=True)
        if graph.nodes or wheel.filename == as_given:
            choices = replace(choices, options=options)
            graph = admit.with_requested_libc(wheel, graph, choices)
            return plan_repair(wheel, graph, choices, scratch)
    wheel.filename = as_given
    findings = admit.findings_for_copy(wheel, options, has_elf=has_elf)
    return Plan(as_given, WheelReport(str(wheel.path), findings=findings))
