"""Repairs one wheel, start to finish."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from wheelkit.archive import Wheel, open_wheel, write_wheel
from wheelkit.config import Settings
from wheelkit.errors import RefusedError
from wheelkit.graph.load import load_graph, scratch_folder
from wheelkit.graph.platform import is_pure, platform_of
from wheelkit.progress import Progress
from wheelkit.repair.apply import changes_for
from wheelkit.repair.plan import Plan, plan_repair
from wheelkit.results import Finding, WheelReport


def repair_wheel(
    path: Path, folder: Path, settings: Settings, *, dry_run: bool, progress: Progress
) -> WheelReport:
    with open_wheel(path) as wheel, scratch_folder() as scratch:
        platform = platform_of(wheel.filename)
        options = settings.options_for(platform.name if platform else "")
        if platform:
            graph, choices = load_graph(wheel, settings, scratch, progress, verify=True)
            plan = plan_repair(wheel, graph, choices)
        else:
            plan = _copy_through(wheel, options.copy_unsupported)
        if plan.report.exit_code:
            return plan.report
        # A dry run edits and verifies too, so that it refuses what a real one would.
        changes = changes_for(plan, scratch)
        if dry_run:
            return plan.report
        with progress(f"Writing {plan.filename}", wheel.path.stat().st_size) as advance:
            output = write_wheel(
                wheel, changes, folder, plan.filename, jobs=options.jobs, progress=advance
            )
        return replace(plan.report, output=str(output))


def _copy_through(wheel: Wheel, copy_unsupported: bool) -> Plan:
    findings = []
    if not is_pure(wheel.filename):
        tags = ".".join(wheel.filename.platform_tags)
        cause = (
            f"{wheel.path.name} is for {'macOS' if 'macosx' in tags else tags}, and wheelkit"
            " repairs only wheels for one Linux or Windows architecture."
        )
        if not copy_unsupported:
            other = "Repair it with delocate" if "macosx" in tags else "Use that platform's tool"
            raise RefusedError(cause, f"{other}, or pass --copy-unsupported to copy it as it is.")
        findings.append(Finding("unsupported-platform", "warning", None, f"{cause} It is copied."))
    return Plan(
        wheel.filename, WheelReport(str(wheel.path), findings=tuple(findings)), {}, (), (), {}
    )
