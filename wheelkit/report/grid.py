"""A release as people read it: a verdict, and a grid of Python by platform."""

import re
from collections import defaultdict
from pathlib import PurePath

from wheelkit.core.results import Finding, Release, Report, WheelReport
from wheelkit.core.wording import counted, in_megabytes
from wheelkit.report.causes import tally

MARKS = {"passed": "ok", "warned": "warning", "failed": "FAILED"}


def wheels_of(release: Release, report: Report) -> list[WheelReport]:
    paths = {each.path for each in release.files}
    return [wheel for wheel in report.wheels if wheel.path in paths]


def findings_of(release: Release, report: Report) -> list[Finding]:
    return [*release.findings, *(f for wheel in wheels_of(release, report) for f in wheel.findings)]


def headline(release: Release, report: Report) -> str:
    wheels = wheels_of(release, report)
    waived = len(release.waived) + sum(len(wheel.waived) for wheel in wheels)
    sdists = len(release.files) - len(wheels)
    files = f"{counted(len(wheels), 'wheel')}, {counted(sdists, 'sdist') if sdists else 'no sdist'}"
    findings = tally(findings_of(release, report), waived)
    return f"{findings} in {release.project} {release.version} ({files})"


def rows(release: Release) -> list[list[str]]:
    """The first has the Pythons, and each other starts with a platform."""
    cells = defaultdict(list)
    for file in release.files:
        for platform in file.platforms or ["source"]:
            cells[platform, file.python].append(f"{in_megabytes(file.size)} {MARKS[file.status]}")
    pythons = sorted({python for _, python in cells if python}, key=_by_number) or [""]
    platforms = sorted({platform for platform, python in cells if python})
    found = [["", *pythons]]
    found += ([k, *(", ".join(cells.get((k, p), "-")) for p in pythons)] for k in platforms)
    if sdists := cells.get(("source", "")):
        found.append(["sdist", ", ".join(sdists), *[""] * (len(pythons) - 1)])
    return found


def _by_number(label: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(4), label)


def by_file(report: Report) -> list[WheelReport]:
    """For the formats that tie each finding to a path. One about no file goes to its folder."""
    placed = defaultdict(list)
    for release in report.releases:
        paths = {PurePath(each.path).name: each.path for each in release.files}
        folder = str(PurePath(release.files[0].path).parent)
        for finding in release.findings:
            placed[paths.get(finding.file or "", folder)].append(finding)
    return [*(WheelReport(p, findings=tuple(f)) for p, f in placed.items()), *report.wheels]
