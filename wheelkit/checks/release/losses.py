"""Who had a wheel in the previous release and has none in this one."""

from collections.abc import Iterator, Sequence

from wheelkit.checks.release.agreement import of_main_version
from wheelkit.checks.release.files import File
from wheelkit.core.results import Finding
from wheelkit.core.wording import listed
from wheelkit.inspection.wheel_tags import Python, machines_of, named_pythons, serves
from wheelkit.requirements.python_versions import CURRENT, allows
from wheelkit.rules import PLATFORM_DROPPED, PYTHON_DROPPED

# The Pythons that a tag such as py3 is taken to serve, beside those that other tags name.
_CURRENT = {Python("cp", False, minor) for minor in CURRENT}
_FIX = "See whether a build job failed. If it is meant, say so in the release notes."


def findings(previous: Sequence[File], files: Sequence[File]) -> Iterator[Finding]:
    if not previous:
        return
    old = of_main_version(previous)
    version = old[0].version
    pythons = _CURRENT | named_pythons(file.wheel for file in (*old, *files) if file.wheel)
    yield from _lost_wheels(version, _served(old, pythons), _served(files, pythons))
    if _has_sdist(old) and not _has_sdist(files):
        message = f"{version} had an sdist for every other platform, and this release has none."
        yield PLATFORM_DROPPED.finding(None, message, _FIX)


def _has_sdist(files: Sequence[File]) -> bool:
    return any(file.wheel is None for file in files)


def _lost_wheels(
    version: str, before: dict[str, set[Python]], after: dict[str, set[Python]]
) -> Iterator[Finding]:
    # A new pure wheel makes up for lost native ones. One that the previous release had too does
    # not, as it was only their fallback.
    newly_pure = set() if "any" in before else after.get("any", set())
    lost: dict[Python, list[str]] = {}
    for platform, had in before.items():
        if platform not in after and not newly_pure:
            what = "every other platform" if platform == "any" else platform
            message = f"{version} had a wheel for {what}, and this release has none."
            yield PLATFORM_DROPPED.finding(None, message, _FIX)
            continue
        for python in had - after.get(platform, set()) - newly_pure:
            lost.setdefault(python, []).append(platform)
    yield from _lost_pythons(version, lost, set().union(*after.values()))


def _lost_pythons(
    version: str, lost: dict[Python, list[str]], still_served: set[Python]
) -> Iterator[Finding]:
    """Yields one finding for all the Pythons that have lost the same platforms."""
    by_platforms: dict[str, list[Python]] = {}
    for python, platforms in sorted(lost.items()):
        where = f" on {listed(platforms)}" if python in still_served else ""
        by_platforms.setdefault(where, []).append(python)
    for where, gone in by_platforms.items():
        message = f"{version} had a wheel for {listed(gone)}{where}, and this release has none."
        yield PYTHON_DROPPED.finding(None, message, _FIX)


def _served(files: Sequence[File], pythons: set[Python]) -> dict[str, set[Python]]:
    """Returns, for each platform, those of the Pythons that have a wheel there."""
    served: dict[str, set[Python]] = {}
    for file in files:
        if file.wheel:
            required = (file.fields or {}).get("requires-python", ())
            own = {
                python
                for python in pythons
                if serves(file.wheel, python) and allows(required, python.minor)
            }
            for platform in machines_of(file.wheel):
                served.setdefault(platform, set()).update(own)
    return served
