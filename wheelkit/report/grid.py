"""A release as people read it: a verdict, and a grid of Python by platform."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import PurePath
from typing import TYPE_CHECKING

from wheelkit.core.results import Finding, Report, WheelReport
from wheelkit.core.wording import counted, in_megabytes
from wheelkit.report.causes import tally
from wheelkit.report.summary import is_uninspected

if TYPE_CHECKING:
    from wheelkit.core.release_results import Release, ReleaseFile

MARKS = {"passed": "ok", "warned": "warning", "failed": "FAILED"}
NOT_INSPECTED = "not inspected"


def wheels_of(release: Release, report: Report) -> list[WheelReport]:
    paths = {file.path for file in release.files}
    return [wheel for wheel in report.wheels if wheel.path in paths]


def findings_of(release: Release, report: Report) -> list[Finding]:
    findings = list(release.findings)
    for wheel in wheels_of(release, report):
        findings += wheel.findings
    return findings


def headline(release: Release, report: Report) -> str:
    wheels = wheels_of(release, report)
    waived = len(release.waived) + sum(len(wheel.waived) for wheel in wheels)
    sdists = len(release.files) - len(wheels)
    files = f"{counted(len(wheels), 'wheel')}, {counted(sdists, 'sdist') if sdists else 'no sdist'}"
    findings = tally(findings_of(release, report), waived)
    remark = uninspected_remark(wheels)
    return f"{findings} in {release.project} {release.version} ({files}){remark}"


def uninspected_remark(wheels: Sequence[WheelReport]) -> str:
    """What a verdict adds if some of its wheels were inspected, and some were not."""
    count = sum(map(is_uninspected, wheels))
    return f"; {counted(count, 'wheel')} {NOT_INSPECTED}" if 0 < count < len(wheels) else ""


def rows(release: Release, report: Report) -> list[list[str]]:
    """Returns the grid. The first row names the Pythons; the others start with a platform."""
    uninspected = {wheel.path for wheel in report.wheels if is_uninspected(wheel)}
    cells = defaultdict(list)
    for file in release.files:
        mark = MARKS[file.status]
        if file.path in uninspected and file.status != "failed":
            mark = NOT_INSPECTED
        for platform in _row_names(file) or ["source"]:
            cells[platform, file.python].append(f"{in_megabytes(file.size)} {mark}")
    pythons = sorted({python for _, python in cells if python}, key=_by_number) or [""]
    platforms = sorted({platform for platform, python in cells if python}, key=_by_number)
    grid = [["", *pythons]]
    for platform in platforms:
        row = [", ".join(cells.get((platform, python), ["-"])) for python in pythons]
        grid.append([platform, *row])
    if sdists := cells.get(("source", "")):
        padding = [""] * (len(pythons) - 1)
        grid.append(["sdist", ", ".join(sdists), *padding])
    return grid


def _row_names(file: ReleaseFile) -> list[str]:
    """Wheels share a row only if they serve the same systems: "manylinux x86_64 (glibc 2.28+)"."""
    names = []
    for platform, oldest in zip_longest(file.platforms, file.oldest_systems):
        details = [f"{oldest}+"] if oldest else []
        if file.variant:
            details.append(f"variant {file.variant}")
        names.append(f"{platform} ({', '.join(details)})" if details else platform)
    return names


def _by_number(label: str) -> str:
    """Returns a sort key that puts cp39 before cp310."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(4), label)


def by_file(report: Report) -> list[WheelReport]:
    """Returns a report for each path, for the formats that tie every finding to one.

    A release's finding that is about no single file goes to the release's folder.
    """
    placed = defaultdict(list)
    for release in report.releases:
        paths = {PurePath(file.path).name: file.path for file in release.files}
        folder = str(PurePath(release.files[0].path).parent)
        for finding in release.findings:
            placed[paths.get(finding.file or "", folder)].append(finding)
    of_releases = [WheelReport(path, findings=tuple(findings)) for path, findings in placed.items()]
    return [*of_releases, *report.wheels]
