"""The command that a person most likely wants to run next."""

import shlex
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath

from wheelkit.core.results import Finding, WheelReport
from wheelkit.formats import FORMATS
from wheelkit.report.causes import causes
from wheelkit.rules import (
    OVER_MAX_SIZE,
    SIZE_GROWTH,
    STILL_FAILS,
    WHEEL_TOO_LARGE,
)

_ABOUT_SIZE = (OVER_MAX_SIZE.id, SIZE_GROWTH.id, WHEEL_TOO_LARGE.id)

_HOST = {"darwin": "macos", "win32": "windows"}.get(sys.platform, "linux")


def command(*words: str, paths: Sequence[str] = ()) -> str:
    """Returns a wheelkit command line, quoted for this machine's shell."""
    # A path that starts with a dash would be read as an option.
    safe_paths = [f"./{path}" if path.startswith("-") else path for path in paths]
    words = ("wheelkit", *words, *safe_paths)
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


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
        if finding.remedy is not None:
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
        if finding.rule == STILL_FAILS.id and finding.remedy and is_from_wheel:
            return command("repair", *options, *finding.remedy, paths=[wheel.path])
    return command("check", *_naming(config), paths=[wheel.output]) if wheel.output else None


def after_check(wheel: WheelReport, config: Path | None) -> str | None:
    path = wheel.output or wheel.path
    if wheel.exit_code or wheel.execution:
        return for_findings(wheel.findings, [path], config)
    if all(FORMATS[binary.format].system == _HOST for binary in wheel.binaries):
        return command("check", "--run", *_naming(config), paths=[path])
    return command("check", "--release", *_naming(config), paths=[str(PurePath(path).parent)])


def after_refusal(wheel: WheelReport, options: Sequence[str] = ()) -> str | None:
    """Another repair with `options` and a remedy, or else an explanation of the rule."""
    errors = (finding for finding in wheel.findings if finding.severity == "error")
    remedy = next((finding.remedy for finding in errors if finding.remedy), ())
    if wheel.kept:
        return command("repair", *options, *remedy, paths=[wheel.kept])
    if remedy and wheel.path.endswith(".whl"):
        return command("repair", *options, *remedy, paths=[wheel.path])
    return None if wheel.exit_code > 1 else for_findings(wheel.findings, ())


def _naming(config: Path | None) -> list[str]:
    return [f"--config={config}"] if config else []
