"""Judges the files of a release together. Each is a `File`, known by its name and its metadata."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from wheelkit.checks.installing import sdists as sdist_installing
from wheelkit.checks.release import agreement, losses, sdist_upload, sdists
from wheelkit.checks.release.files import File, read_files
from wheelkit.core.release_results import Release, ReleaseFile
from wheelkit.core.results import Finding
from wheelkit.inspection.wheel_tags import oldest_systems, python_label


def judge_releases(
    paths: Iterable[Path], previous: Iterable[Path], max_size: int | None
) -> Iterator[Release]:
    """Yields a judged release for each project that has files among `paths`.

    `max_size` is the limit on a file's size that the project states.
    """
    earlier = _by_project(read_files(previous, whole=False))
    for project, files in _by_project(read_files(paths, whole=True)).items():
        current = agreement.of_main_version(files)
        findings = tuple(_findings(files, current, earlier.get(project, []), max_size))
        yield Release(project, current[0].version, tuple(map(_placed, files)), findings)


def _findings(
    files: list[File], current: list[File], earlier: list[File], max_size: int | None
) -> Iterator[Finding]:
    for file in files:
        if file.fault:
            yield file.fault
    yield from agreement.mixed_versions(files, current)
    yield from agreement.duplicates(current)
    yield from agreement.metadata(current)
    for file in current:
        yield from sdists.findings(file, current)
        yield from sdist_upload.findings(file, max_size)
        if file.sdist:
            yield from sdist_installing.findings(file.name, file.sdist)
    yield from losses.findings(earlier, current)


def _by_project(files: Iterable[File]) -> dict[str, list[File]]:
    projects = defaultdict(list)
    for file in files:
        projects[file.project].append(file)
    return dict(sorted(projects.items()))


def _placed(file: File) -> ReleaseFile:
    """Returns the file's record, with its place in the grid of Pythons and platforms."""
    size = file.path.stat().st_size
    if file.wheel is None:
        return ReleaseFile(str(file.path), size, "", ())
    systems = oldest_systems(file.wheel)
    return ReleaseFile(
        str(file.path),
        size,
        python_label(file.wheel),
        platforms=tuple(systems),
        oldest_systems=tuple(str(system or "") for system in systems.values()),
        variant=file.wheel.variant,
    )
