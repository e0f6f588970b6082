"""The files that are derived whole from the code, such as the JSON report's schema."""

from __future__ import annotations

import dataclasses
import json
import types
import typing
from pathlib import Path
from typing import Any, Literal

from wheelkit.core.release_results import Release
from wheelkit.core.results import SCHEMA_VERSION, WheelReport

from .json_types import json_types
from .keywords import keywords_module
from .rules import rules_page

ROOT = Path(__file__).parents[2]
_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
# A report of an earlier release lacks these fields, and must still be valid.
_ADDED_FIELDS = {
    *("optional", "sizes", "companions", "own_outcome", "kept", "releases", "remedy", "command"),
    *("input_size", "output_size", "oldest_systems", "variant", "environment"),
}


def report_schema() -> str:
    definitions: dict[str, Any] = {}
    properties = {
        "schema_version": {"const": SCHEMA_VERSION},
        "ok": {"type": "boolean"},
        "wheels": _schema_of(tuple[WheelReport, ...], definitions),
        "releases": _schema_of(tuple[Release, ...], definitions),
    }
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "The output of every wheelkit command with --format json",
        "description": "Later releases may add properties without a new schema_version.",
        **_object(properties),
        "$defs": dict(sorted(definitions.items())),
    }
    return json.dumps(schema, indent=2) + "\n"


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    required = [name for name in properties if name not in _ADDED_FIELDS]
    return {"type": "object", "required": required, "properties": properties}


def _schema_of(hint: Any, definitions: dict[str, Any]) -> dict[str, Any]:
    """Returns the schema of a type, and adds each record that it refers to to `definitions`."""
    origin = typing.get_origin(hint)
    arguments = typing.get_args(hint)
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin is tuple:
        return {"type": "array", "items": _schema_of(arguments[0], definitions)}
    if origin in (typing.Union, types.UnionType):
        return {"anyOf": [_schema_of(member, definitions) for member in arguments]}
    if not (isinstance(hint, type) and dataclasses.is_dataclass(hint)):
        return {"type": _SCALARS[hint]}
    properties = {}
    for name, field_type in json_types(hint).items():
        properties[name] = _schema_of(field_type, definitions)
    definitions[hint.__name__] = _object(properties)
    return {"$ref": f"#/$defs/{hint.__name__}"}


FILES = {
    "docs/reference/rules.md": rules_page,
    "wheelkit/report/schema.json": report_schema,
    "wheelkit/config/keywords.py": keywords_module,
}
