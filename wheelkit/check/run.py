"""Checks one wheel."""

from __future__ import annotations

from pathlib import Path

from wheelkit.archive import open_wheel
from wheelkit.config import Settings
from wheelkit.config.check_options import CheckOptions
from wheelkit.graph.describe import describe, where_is
from wheelkit.graph.load import load_graph, scratch_folder
from wheelkit.graph.platform import platform_of
from wheelkit.progress import Progress
from wheelkit.results import Finding, WheelReport


def check_wheel(
    path: Path, settings: Settings, options: CheckOptions, progress: Progress
) -> WheelReport:
    with open_wheel(path) as wheel, scratch_folder() as scratch:
        graph, findings, binaries = None, [], ()
        if platform_of(wheel.filename):
            graph, choices = load_graph(wheel, settings, scratch, progress, verify=True)
            binaries = describe(graph, choices)
            findings = [
                Finding(
                    "missing-library", "error", link.importer.member, f"{link.name} is missing."
                )
                for link in graph.links
                if where_is(link, choices) == "missing"
            ]
        if not options.run:
            return WheelReport(str(path), binaries=binaries, findings=tuple(findings))
        from wheelkit.check.execute import execute

        execution, more = execute(
            wheel,
            graph,
            settings.catalog,
            code=options.run_file.read_text() if options.run_file else options.run_code,
            python=Path(options.python) if options.python else None,
            timeout=options.run_timeout,
            scratch=scratch,
        )
        return WheelReport(
            str(path), binaries=binaries, findings=(*findings, *more), execution=execution
        )
