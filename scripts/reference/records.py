"""The JSON report and the manifest. Names and types come from the code, meanings from a file."""

from __future__ import annotations

import json
from dataclasses import is_dataclass
from pathlib import Path
from types import NoneType
from typing import Any, Literal, get_args, get_origin

import tomli

from wheelkit.analysis.manifest import Manifest
from wheelkit.core.results import Report

from .json_types import json_types, type_hints
from .markdown import code, table

MEANINGS = Path(__file__).with_name("meanings.toml")
_JSON_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", NoneType: "null"}


def report() -> str:
    top = {name: type(value) for name, value in Report(()).to_json().items()}
    records: dict[str, dict[str, Any]] = {"Report": top | type_hints(Report)}

    def describe(hint: Any) -> str:
        """Returns a type in words, and adds each record that it meets to `records`."""
        if isinstance(hint, type) and is_dataclass(hint):
            records.setdefault(hint.__name__, json_types(hint))
            return f"[{hint.__name__}](#{hint.__name__.lower()})"
        if get_origin(hint) is tuple:
            return f"list of {describe(get_args(hint)[0])}"
        if get_origin(hint) is Literal:
            return code(*get_args(hint))
        return " or ".join(map(describe, get_args(hint))) or _JSON_TYPES[hint]

    sections: list[str] = []
    # Describing one record can add others to the end.
    while len(sections) < len(records):
        name, hints = list(records.items())[len(sections)]
        meanings = _meanings(name, list(hints))
        rows = [[code(field), describe(hint), meanings[field]] for field, hint in hints.items()]
        sections.append(f"### {name}\n\n" + table(["Field", "Type", "Meaning"], rows))
    return "\n".join(sections)


def manifest() -> str:
    keys = list(json.loads(Manifest().to_bytes()))
    meanings = _meanings("Manifest", keys)
    return table(["Key", "Meaning"], ([code(key), meanings[key]] for key in keys))


def _meanings(record: str, names: list[str]) -> dict[str, str]:
    meanings: dict[str, str] = tomli.loads(MEANINGS.read_text(encoding="utf-8")).get(record, {})
    if different := sorted(meanings.keys() ^ set(names)):
        raise LookupError(f"[{record}] in {MEANINGS} and the code disagree about {different}.")
    return meanings
