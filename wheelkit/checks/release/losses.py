"""Who had a wheel in the previous release and has none in this one."""

from collections.abc import Iterator, Sequence

from wheelkit.checks.release.agreement import of_main_version
from wheelkit.checks.release.files import File
from wheelkit.core.results import Finding
from wheelkit.core.wording import listed
from wheelkit.inspection.wheel_tags import Python, machines_of, named_pythons, serves
from wheelkit.requirements.python_versions import CURRENT, allows
from wheelkit.rules import PLATFORM_DROPPED, PYTHON_DROPPED

# What a wheel for many Pythons is taken to serve, beside those that some file names.
_CURRENT = {Python("cp", False, minor) for minor in CURRENT}
_FIX = "See whether a build job failed. If it is meant, say so in the release notes."


def findings(previous: Sequence[File], files: Sequence[File]) -> Iterator[Finding]:
    if not previous:
        return
    old = of_main_version(previous)
    version = old[0].version
    pythons = _CURRENT | named_pythons(each.wheel for each in (*old, *files) if each.wheel)
    before, after = _served(old, pythons), _served(files, pythons)
    lost: dict[Python, list[str]] = {}
    for platform, had in before.items():
        # A pure wheel is a successor to a native one, unless it was only its fallback.
        has = after.get(platform, set()) | (
            after.get("any", set()) if "any" not in before else set()
        )
        if platform not in after and not has:
            what = "every other platform" if platform == "any" else platform
            message = f"{version} had a wheel for {what}, and this release has none."
            yield PLATFORM_DROPPED.finding(None, message, _FIX)
            continue
        for python in had - has:
            lost.setdefault(python, []).append(platform)
    by_platforms: dict[str, list[Python]] = {}
    for python, platforms in sorted(lost.items()):
        is_gone = not any(python in each for each in after.values())
        by_platforms.setdefault("" if is_gone else f" on {listed(platforms)}", []).append(python)
    for where, gone in by_platforms.items():
        message = f"{version} had a wheel for {listed(gone)}{where}, and this release has none."
        yield PYTHON_DROPPED.finding(None, message, _FIX)
    if not all(each.wheel for each in old) and all(each.wheel for each in files):
        message = f"{version} had an sdist for every other platform, and this release has none."
        yield PLATFORM_DROPPED.finding(None, message, _FIX)


def _served(files: Sequence[File], pythons: set[Python]) -> dict[str, set[Python]]:
    served: dict[str, set[Python]] = {}
    for file in files:
        if file.wheel:
            required = (file.fields or {}).get("requires-python", ())
            own = {p for p in pythons if serves(file.wheel, p) and allows(required, p.minor)}
            for platform in machines_of(file.wheel):
                served.setdefault(platform, set()).update(own)
    return served
