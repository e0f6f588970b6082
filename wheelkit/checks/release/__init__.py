"""Judges the files of a release together. Each is a `File`, known by its name and its metadata."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from wheelkit.checks.release import agreement, losses, sdists
from wheelkit.checks.release.files import File, read_files
from wheelkit.core.results import Release, ReleaseFile
from wheelkit.inspection.wheel_tags import platforms_of, python_label


def judge_releases(paths: Iterable[Path], previous: Iterable[Path]) -> Iterator[Release]:
    """One for each project."""
    earlier = _by_project(read_files(previous, whole=False))
    for project, files in _by_project(read_files(paths, whole=True)).items():
        current = agreement.of_main_version(files)
        findings = (
            *(each.fault for each in files if each.fault),
            *agreement.mixed_versions(files, current),
            *agreement.duplicates(current),
            *agreement.metadata(current),
            *(each for file in current for each in sdists.findings(file, current)),
            *losses.findings(earlier.get(project, []), current),
        )
        yield Release(project, current[0].version, tuple(map(_placed, files)), findings)


def _by_project(files: Iterable[File]) -> dict[str, list[File]]:
    projects = defaultdict(list)
    for file in files:
        projects[file.project].append(file)
    return dict(sorted(projects.items()))


def _placed(file: File) -> ReleaseFile:
    size = file.path.stat().st_size
    if file.wheel is None:
        return ReleaseFile(str(file.path), size, "", ())
    return ReleaseFile(str(file.path), size, python_label(file.wheel), platforms_of(file.wheel))
