"""Member names that some file systems cannot hold."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator

from wheelkit.analysis import Platform
from wheelkit.archive import Wheel
from wheelkit.core.results import Finding, Severity
from wheelkit.core.wording import listed
from wheelkit.rules import NAME_COLLISION, PATH_TOO_LONG, WINDOWS_NAME

_NOT_ON_WINDOWS = re.compile(
    r'[<>:"|?*]|[. ](/|$)|(^|/)(con|prn|aux|nul|(com|lpt)[1-9¹²³]) *(\.|/|$)', re.I
)
# Windows allows 259 characters, of which the path of site-packages takes about 80.
_LONGEST_PATH = 259 - 80
_LONGEST_PART = 255


def findings(wheel: Wheel, platform: Platform) -> Iterator[Finding]:
    on_windows = platform.has_windows_names
    yield from _collisions(wheel, platform.ignores_case)
    for member in wheel.members:
        if on_windows and _NOT_ON_WINDOWS.search(member):
            yield WINDOWS_NAME.finding(member, f"{member} cannot exist on Windows.", "Rename it.")
        if len(member) > _LONGEST_PATH:
            yield from _length(member, wheel.installed(member).path, on_windows)


def _collisions(wheel: Wheel, ignores_case: bool) -> Iterator[Finding]:
    by_place: dict[tuple[str, str], list[str]] = defaultdict(list)
    for member in wheel.members:
        place = wheel.installed(member)
        by_place[place.scheme, unicodedata.normalize("NFC", place.path).lower()].append(member)
    for members in by_place.values():
        if len(members) < 2:
            continue
        everywhere = len({wheel.installed(member) for member in members}) < len(members)
        severity: Severity = "note"
        if everywhere or ignores_case:
            contents = {(wheel.members[name].size, wheel.members[name].crc) for name in members}
            severity = "error" if len(contents) > 1 else "warning"
        where = "" if everywhere else " where case is ignored"
        message = f"{listed(members)} install to one file{where}."
        yield NAME_COLLISION.finding(members[-1], message, "Rename or drop one.", severity=severity)


def _length(member: str, path: str, on_windows: bool) -> Iterator[Finding]:
    fix = "Shorten the path."
    if max(map(len, path.split("/"))) > _LONGEST_PART:
        message = f"{member} has a part of over {_LONGEST_PART} characters."
        yield PATH_TOO_LONG.finding(member, message, fix, severity="error")
    elif len(path) > _LONGEST_PATH:
        message = (
            f"{member} has {len(path)} characters; Windows has room for about {_LONGEST_PATH}."
        )
        yield PATH_TOO_LONG.finding(
            member, message, fix, severity="warning" if on_windows else "note"
        )
