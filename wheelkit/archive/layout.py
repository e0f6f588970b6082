"""Which names a wheel may hold, and where an installer puts each."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from wheelkit.archive.filename import WheelName, normalized
from wheelkit.archive.problems import ProblemKind, archive_error, member_error

Scheme = Literal["site", "scripts", "data", "headers"]

_SCHEMES: dict[str, Scheme] = {
    "purelib": "site",
    "platlib": "site",
    "scripts": "scripts",
    "data": "data",
    "headers": "headers",
}
_LONGEST_NAME = 4096
_NAME_FAULTS = {
    "is an absolute path": r"^/|^[A-Za-z]:",
    "climbs out of the folder it is installed in": r"(?:^|/)\.\.(?:/|$)",
    "has an empty or '.' part in its path": r"(?:^|/)\.?(?:/|$)",
    "has a control character or backslash in its name": r"[\x00-\x1f\x7f\\]",
    "has a name that is not valid Unicode": r"[\ud800-\udfff]",
}
_ANY_NAME_FAULT = re.compile("|".join(f"({pattern})" for pattern in _NAME_FAULTS.values()))


@dataclass(frozen=True)
class InstalledPath:
    """`path` is relative to the scheme's folder and uses forward slashes."""

    scheme: Scheme
    path: str


def installed_path(name: str) -> InstalledPath:
    top, slash, rest = name.partition("/")
    # Like pip, take any top-level *.data folder, however the project's name is spelled in it.
    if not (slash and top.endswith(".data")):
        return InstalledPath("site", name)
    key, _, path = rest.partition("/")
    if key not in _SCHEMES or not path:
        raise member_error(
            ProblemKind.LAYOUT, name, f"is in none of {top}'s folders ({', '.join(_SCHEMES)})"
        )
    return InstalledPath(_SCHEMES[key], path)


def check_names(names: Collection[str]) -> None:
    """Refuse file names that cannot be installed, alone or together."""
    folders: set[str] = set()
    for name in names:
        check_name(name)
        if ".data/" in name:
            installed_path(name)
        folder = name
        while (folder := folder.rpartition("/")[0]) and folder not in folders:
            if folder in names:
                raise member_error(ProblemKind.BAD_NAME, folder, "is both a file and a folder")
            folders.add(folder)


def check_name(name: str) -> None:
    if len(name) > _LONGEST_NAME:
        raise member_error(
            ProblemKind.BAD_NAME, name[:80], f"starts a name of over {_LONGEST_NAME} characters"
        )
    if match := _ANY_NAME_FAULT.search(name):
        fault = next(
            fault
            for fault, found in zip(_NAME_FAULTS, match.groups(), strict=True)
            if found is not None
        )
        raise member_error(ProblemKind.BAD_NAME, name, fault)


def find_dist_info(names: Collection[str], filename: WheelName) -> str:
    """The one .dist-info folder, which must hold WHEEL, METADATA and RECORD."""
    tops = {name.partition("/")[0] for name in names if ".dist-info/" in name}
    found = sorted(top for top in tops if top.endswith(".dist-info"))
    if len(found) != 1:
        held = " and ".join(found) or "none"
        raise archive_error(
            ProblemKind.LAYOUT, f"A wheel has one .dist-info folder, but this has {held}."
        )
    (folder,) = found
    if not normalized(folder).startswith(normalized(filename.distribution) + "-"):
        raise member_error(
            ProblemKind.LAYOUT, folder, f"is not the .dist-info of {filename.distribution}"
        )
    for required in ("WHEEL", "METADATA", "RECORD"):
        if f"{folder}/{required}" not in names:
            raise member_error(ProblemKind.LAYOUT, f"{folder}/{required}", "is missing")
    return folder
