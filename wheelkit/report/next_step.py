"""The command that a person most likely wants to run next. It works as it is printed."""

from __future__ import annotations

import re
import shlex
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from wheelkit.archive.filename import WheelName
from wheelkit.core.results import Finding, Report, WheelReport
from wheelkit.report import grid
from wheelkit.report.causes import causes
from wheelkit.rules import (
    OVER_MAX_SIZE,
    SIZE_GROWTH,
    STILL_FAILS,
    WHEEL_TOO_LARGE,
)

if TYPE_CHECKING:
    from wheelkit.core.release_results import Release

_ABOUT_SIZE = (OVER_MAX_SIZE.id, SIZE_GROWTH.id, WHEEL_TOO_LARGE.id)
# A word of a remedy that the user has to replace, such as DIR or libacme.so=FOLDER.
_PLACEHOLDER = re.compile(r"(.*=)?[A-Z]+")


def command(*words: str, paths: Sequence[str] = ()) -> str:
    """Returns a wheelkit command line, quoted for this machine's shell."""
    # A path that starts with a dash would be read as an option.
    safe_paths = [f"./{path}" if path.startswith("-") else path for path in paths]
    words = ("wheelkit", *words, *safe_paths)
    if sys.platform != "win32":
        return shlex.join(words)
    import subprocess

    return subprocess.list2cmdline(words)


def for_findings(
    findings: Iterable[Finding], paths: Sequence[str], config: Path | None = None
) -> str | None:
    """The command for the gravest finding, if there is an error or a warning."""
    found = [cause.first for cause in causes(findings) if cause.first.severity != "note"]
    if not found:
        return None
    explain = command("check", "--explain", found[0].rule)
    if not paths:
        return explain
    gravest = [finding for finding in found if finding.severity == found[0].severity]
    for finding in gravest:
        if finding.remedy is not None and _is_complete(finding.remedy):
            return command("repair", *_naming(config), *finding.remedy, paths=paths)
        if finding.rule in _ABOUT_SIZE:
            return command("show", "--sizes", *_naming(config), paths=paths)
    return explain


def after_repair(wheel: WheelReport, options: Sequence[str], config: Path | None) -> str | None:
    """Another repair of the input if the output would still not import, and otherwise a check.

    `options` are those of the repair that has just run, which a remedy adds to.
    """
    # The input of `build` is a project, which `repair` does not take.
    is_from_wheel = wheel.path.endswith(".whl")
    for finding in wheel.findings:
        remedy = finding.remedy
        if finding.rule == STILL_FAILS.id and remedy and _is_complete(remedy) and is_from_wheel:
            return command("repair", *options, *remedy, paths=[wheel.path])
    if wheel.output is None:
        # This was a dry run.
        return command("repair", *options, paths=[wheel.path])
    return command("check", *_naming(config), paths=[wheel.output])


def after_check(wheel: WheelReport, config: Path | None) -> str | None:
    path = wheel.output or wheel.path
    if wheel.exit_code:
        return for_findings(wheel.findings, [path], config)
    has_modules = any(binary.role == "module" for binary in wheel.binaries)
    if wheel.execution is None and has_modules and _installs_here(path):
        return command("check", "--run", *_naming(config), paths=[path])
    if wheel.execution and (for_warnings := for_findings(wheel.findings, [path], config)):
        return for_warnings
    return check_of_release([path], config)


def check_of_release(paths: Iterable[str], config: Path | None) -> str:
    """The check of all the files that lie beside these wheels."""
    folders = dict.fromkeys(str(PurePath(path).parent) for path in paths)
    return command("check", "--release", *_naming(config), paths=list(folders))


def after_refusal(
    wheel: WheelReport, options: Sequence[str] = (), batch: Sequence[str] = ()
) -> str | None:
    """Another repair with `options` and a remedy, or else an explanation of the rule.

    `batch` has all the inputs of the command that failed.
    """
    source = wheel.kept or wheel.path
    for finding in wheel.findings:
        remedy = finding.remedy
        is_curable = finding.severity == "error" and remedy and _is_complete(remedy)
        if remedy and is_curable and source.endswith(".whl"):
            # A release's wheels must be split together, so that they get the same requirements.
            paths = batch if batch and "--split" in (*options, *remedy) else [source]
            return command("repair", *options, *remedy, paths=paths)
    return None if wheel.exit_code > 1 else for_findings(wheel.findings, ())


def after_release(release: Release, report: Report, config: Path | None) -> str | None:
    """The command for the first failed wheel, unless the release as a whole has an error."""
    failed = [wheel for wheel in grid.wheels_of(release, report) if wheel.exit_code]
    if failed and not any(finding.severity == "error" for finding in release.findings):
        return for_findings(failed[0].findings, [failed[0].path], config)
    return for_findings(grid.findings_of(release, report), ())


def _is_complete(remedy: Sequence[str]) -> bool:
    return not any(_PLACEHOLDER.fullmatch(word) for word in remedy)


def _installs_here(path: str) -> bool:
    """Returns whether the Python that runs wheelkit can install the wheel, and so run it."""
    from packaging.tags import parse_tag, sys_tags

    tags = parse_tag(WheelName.parse(PurePath(path).name).joined_tags)
    return not tags.isdisjoint(sys_tags())


def _naming(config: Path | None) -> list[str]:
    return [f"--config={config}"] if config else []
