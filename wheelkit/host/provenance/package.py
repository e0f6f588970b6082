"""What a package manager knows about a file."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

_LICENCE_NAME = re.compile(r"licen[cs]e|copying|copyright|notice|eula", re.I)


class Package(NamedTuple):
    name: str
    version: str
    purl: str
    # As the package states it, which is not always an SPDX expression.
    licence: str = ""
    licence_files: tuple[Path, ...] = ()


def purl(kind: str, namespace: str, name: str, version: str, qualifiers: Mapping[str, str]) -> str:
    path = "/".join(quote(part, safe="") for part in (namespace, name) if part)
    query = "&".join(f"{k}={quote(v, safe='')}" for k, v in sorted(qualifiers.items()) if v)
    return f"pkg:{kind}/{path}@{quote(version, safe=':')}" + (f"?{query}" if query else "")


def named_like_licences(files: Iterable[Path]) -> list[Path]:
    return [file for file in files if _LICENCE_NAME.search(file.name)]


def existing(files: Iterable[Path]) -> tuple[Path, ...]:
    """Container images often leave out files that their package database lists."""
    return tuple(filter(os.path.isfile, sorted(set(files))))


def files_under(folder: Path) -> list[Path]:
    return [Path(parent, name) for parent, _, names in os.walk(folder) for name in names]


def text_of(file: Path) -> str:
    """Empty if it cannot be read: a library is bundled whether or not its origin is known."""
    try:
        return file.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
