"""Checks a batch of wheels and, with `--release`, what holds only of the files together."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from wheelkit.archive.sdist import is_sdist
from wheelkit.commands.checker import Checker
from wheelkit.commands.inputs import expand
from wheelkit.commands.waivers import Waivers
from wheelkit.config import Settings
from wheelkit.config.keywords import PathLike
from wheelkit.core.errors import UsageError
from wheelkit.core.progress import Progress
from wheelkit.core.release_results import Release, Status
from wheelkit.core.results import Finding, Report


def check_files(
    inputs: PathLike | Iterable[PathLike], settings: Settings, progress: Progress
) -> Report:
    checker = Checker(settings, progress)
    waivers = Waivers(settings.check, only_checks=True)
    prover = None
    if settings.check.run:
        from wheelkit.commands.proving import Prover

        prover = Prover(settings)

    paths = expand(inputs, sdists=settings.check.release)
    wheels = paths
    releases: tuple[Release, ...] = ()
    if settings.check.release:
        from wheelkit.checks.release import judge_releases

        wheels = _wheels_of_release(paths)
        # An sdist is for no platform, so only the limit that all platforms share applies to it.
        max_size = settings.options_for("any").max_size
        releases = tuple(judge_releases(paths, checker.earlier, max_size))
    reports = tuple(checker.inspect(path, wheels, prover) for path in wheels)

    report = waivers.apply(Report(reports, releases))
    own_findings = {wheel.path: wheel.findings for wheel in report.wheels}
    graded = tuple(_with_statuses(release, own_findings) for release in report.releases)
    return replace(report, releases=graded)


def _wheels_of_release(paths: list[Path]) -> list[Path]:
    wheels = [path for path in paths if not is_sdist(path)]
    if not wheels:
        raise UsageError(
            f"--release has nothing to check, because there is no wheel beside {paths[0]}.",
            "Build the wheels first.",
        )
    for path in paths:
        if not path.is_file():
            raise UsageError(f"{path} is not a file.", "Check the path.")
    return wheels


def _with_statuses(release: Release, own_findings: Mapping[str, tuple[Finding, ...]]) -> Release:
    """Gives each file the status of its gravest finding, be it its own or the release's."""
    files = []
    for file in release.files:
        name = Path(file.path).name
        shared = [finding for finding in release.findings if finding.file == name]
        files.append(replace(file, status=_status([*own_findings.get(file.path, ()), *shared])))
    return replace(release, files=tuple(files))


def _status(findings: list[Finding]) -> Status:
    severities = {finding.severity for finding in findings}
    if "error" in severities:
        return "failed"
    return "warned" if "warning" in severities else "passed"
