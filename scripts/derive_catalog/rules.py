"""The judgments in rules.toml, which say how to read each API's headers."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from . import read_toml


@dataclass(frozen=True)
class Rules:
    """One library's rules; the top of rules.toml explains each."""

    sources: list[str] = field(default_factory=list)
    binaries: list[str] = field(default_factory=list)
    headers: list[str] = field(default_factory=list)
    separate_headers: list[str] = field(default_factory=list)
    defines: list[str] = field(default_factory=list)
    variants: list[str] = field(default_factory=list)
    windows_only: bool = False
    errors: dict[str, str] = field(default_factory=dict)
    default: list[str] = field(default_factory=list)
    void_is_silent: bool = False
    returns: dict[str, str | int] = field(default_factory=dict)
    clears: list[str] = field(default_factory=list)
    documented_error: str = ""
    documented: dict[str, Any] = field(default_factory=dict)

    @property
    def error(self) -> str:
        """The name of the error that most of the API's functions give."""
        return next(iter(self.errors.values()), self.documented_error)

    @property
    def constants(self) -> list[str]:
        named = [value for value in self.returns.values() if isinstance(value, str)]
        return list(dict.fromkeys([*self.errors.values(), *named]))


@cache
def all_rules() -> dict[str, Rules]:
    tables = read_toml(Path(__file__).with_name("rules.toml"))
    for name, table in tables.items():
        tables[name] = {**tables.get(table.pop("like", None), {}), **table}
    return {
        name: Rules(**{key.replace("-", "_"): value for key, value in table.items()})
        for name, table in tables.items()
    }
