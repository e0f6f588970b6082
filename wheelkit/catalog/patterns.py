"""Globs over file and symbol names."""

import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cache
from typing import Generic, TypeVar

Value = TypeVar("Value")

_WILDCARD = re.compile(r"[*?\[]")
_CHARACTER_CLASS = re.compile(r"\[[^]]+\]")


@cache
def literal_prefix(glob: str) -> str:
    return _WILDCARD.split(glob, maxsplit=1)[0]


def is_glob(pattern: str) -> bool:
    return literal_prefix(pattern) != pattern


def matches(name: str, glob: str) -> bool:
    # Compiling every glob of the catalog would take longer than loading it.
    return name.startswith(literal_prefix(glob)) and fnmatchcase(name, glob)


def selects(name: str, globs: Iterable[str]) -> bool:
    """Whether a glob matches `name`, and none that starts with `!` does."""
    hits = [glob for glob in globs if matches(name, glob.removeprefix("!"))]
    return bool(hits) and not any(glob.startswith("!") for glob in hits)


def specificity(glob: str) -> int:
    """How many characters the glob fixes; a class such as `[A-Z]` counts as one."""
    return len(_CHARACTER_CLASS.sub(".", glob).replace("*", "").replace("?", ""))


class PatternTable(Generic[Value]):
    """Values by name. An exact name wins, then the more specific glob, then the later one."""

    def __init__(self, values: Mapping[str, Value]) -> None:
        self.values = values
        self._globs = sorted(filter(is_glob, values), key=specificity)[::-1]

    def get(self, name: str) -> Value | None:
        if name in self.values:
            return self.values[name]
        return next((self.values[glob] for glob in self._globs if matches(name, glob)), None)
