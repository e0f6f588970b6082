"""Converters from what a user wrote to an option's value. Each raises ValueError with the cause."""

from __future__ import annotations

import keyword
import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path, PurePosixPath


def flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("it must be true or false")
    return value


def text(value: object) -> str:
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if not isinstance(value, str) or not value.strip():
        raise ValueError("it must be a text that is not empty")
    return value.strip()


def texts(value: object) -> tuple[str, ...]:
    if isinstance(value, str | os.PathLike):
        return (text(value),)
    if isinstance(value, Mapping) or not isinstance(value, Iterable):
        raise ValueError("it must be a text or a list of texts")
    return tuple(map(text, value))


def library_patterns(value: object) -> tuple[str, ...]:
    """No library's name holds either host's list separator, so both split on every host."""
    parts = (part.strip() for item in texts(value) for part in re.split(r"[;:](?![\\/])", item))
    return tuple(filter(None, parts))


def folders(value: object) -> tuple[Path, ...]:
    parts = (part for item in texts(value) for part in item.split(os.pathsep))
    return tuple(Path(part).expanduser() for part in parts if part)


def integer_in(lowest: int, highest: int) -> Callable[[object], int]:
    def convert(value: object) -> int:
        if isinstance(value, str) and value.strip().isdecimal():
            value = int(value)
        if isinstance(value, bool) or not isinstance(value, int) or not lowest <= value <= highest:
            raise ValueError(f"it must be a whole number from {lowest} to {highest}")
        return value

    return convert


def extra_name(value: object) -> str:
    name = text(value)
    if not re.fullmatch(r"[A-Za-z0-9]+([-_.]+[A-Za-z0-9]+)*", name):
        raise ValueError("an extra's name holds letters and digits, joined by '-'")
    return re.sub(r"[-_.]+", "-", name).lower()


def module_name(value: object) -> str:
    name = text(value)
    if not all(part.isidentifier() and not keyword.iskeyword(part) for part in name.split(".")):
        raise ValueError("it must be a module's import name, such as mypkg.gpu")
    return name


def providers(value: object) -> tuple[tuple[str, str], ...]:
    """LIB=FOLDER texts, or a table from LIB to FOLDER."""
    if isinstance(value, Mapping):
        value = [f"{library}={text(folder)}" for library, folder in value.items()]
    pairs = []
    for item in texts(value):
        library, _, folder = (part.strip() for part in item.partition("="))
        path = PurePosixPath(folder.replace("\\", "/"))
        if not (library and folder) or path.is_absolute() or ".." in path.parts or ":" in folder:
            raise ValueError("it must be LIB=FOLDER, with a folder under site-packages")
        pairs.append((library, str(path)))
    return tuple(pairs)
