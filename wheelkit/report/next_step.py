"""The command that a person most likely wants to run next."""

import re
import shlex
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import PurePath

from wheelkit.core.results import Finding, WheelReport
from wheelkit.formats import FORMATS
from wheelkit.report.causes import causes
from wheelkit.rules import MISSING_LIBRARY

# A fix may quote a name from the wheel, so only plain words are taken from it.
_COMMAND_IN_FIX = re.compile(r"`wheelkit ((?:repair|show)(?: [\w.=-]+)*)`", re.ASCII)


_HOST = {"darwin": "macos", "win32": "windows"}.get(sys.platform, "linux")


def command(*words: str, paths: Sequence[str] = ()) -> str:
    words = ("wheelkit", *words, *(f"./{p}" if p.startswith("-") else p for p in paths))
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def remedy(findings: Iterable[Finding], paths: Sequence[str]) -> str | None:
    """For the gravest finding, if there is an error or a warning."""
    found = [cause.first for cause in causes(findings) if cause.first.severity != "note"]
    for each in found:
        if (
            paths
            and each.severity == found[0].severity
            and (named := _COMMAND_IN_FIX.search(each.fix))
        ):
            return command(*named[1].split(), paths=paths)
    return command("check", "--explain", found[0].rule) if found else None


def after_check(wheel: WheelReport) -> str | None:
    path = wheel.output or wheel.path
    if wheel.exit_code or wheel.execution:
        return remedy(wheel.findings, [path])
    if all(FORMATS[each.format].system == _HOST for each in wheel.binaries):
        return command("check", "--run", paths=[path])
    return command("check", "--release", paths=[str(PurePath(path).parent)])


def after_refusal(wheel: WheelReport, options: Sequence[str] = ()) -> str | None:
    """`options` are those with which a kept wheel was to be repaired."""
    if wheel.kept:
        lacks_library = any(each.rule == MISSING_LIBRARY.id for each in wheel.findings)
        return command(
            "repair", *options, *["--add-path", "DIR"] * lacks_library, paths=[wheel.kept]
        )
    return None if wheel.exit_code > 1 else remedy(wheel.findings, ())
