"""`check --release`: each wheel's own check, and then what holds only of the files together."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from wheelkit.archive.sdist import is_sdist
from wheelkit.checks.release import judge_releases
from wheelkit.commands.check import Checker
from wheelkit.commands.inputs import expand
from wheelkit.config.keywords import PathLike
from wheelkit.core.errors import UsageError
from wheelkit.core.results import Finding, Release, Report, Status, WheelReport


def check_release(checker: Checker, inputs: PathLike | Iterable[PathLike]) -> Report:
    paths = expand(inputs, sdists=True)
    wheels = [path for path in paths if not is_sdist(path)]
    if not wheels:
        raise UsageError(f"There is no wheel beside {paths[0]}.", "Build the wheels first.")
    for path in paths:
        if not path.is_file():
            raise UsageError(f"{path} is not a file.", "Check the path.")
    # These come first, as the last wheel's report tells which waivers were of no use.
    releases = []
    for release in judge_releases(paths, checker.earlier):
        weighed = checker.waivers.apply(WheelReport("", findings=release.findings), is_last=False)
        releases.append(replace(release, findings=weighed.findings, waived=weighed.waived))
    reports = tuple(checker.check_all(wheels))
    own = {report.path: report.findings for report in reports}
    return Report(reports, tuple(_with_status(release, own) for release in releases))


def _with_status(release: Release, own: dict[str, tuple[Finding, ...]]) -> Release:
    def status(path: str) -> Status:
        shared = (each for each in release.findings if each.file == Path(path).name)
        severities = {each.severity for each in (*own.get(path, ()), *shared)}
        return (
            "failed" if "error" in severities else "warned" if "warning" in severities else "passed"
        )

    return replace(release, files=tuple(replace(f, status=status(f.path)) for f in release.files))
