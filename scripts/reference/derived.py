"""The files that are derived whole from the code: the rules page and the JSON report's schema."""

from __future__ import annotations

import dataclasses
import itertools
import json
import textwrap
import types
import typing
from pathlib import Path
from typing import Any, Literal

from wheelkit.core.results import SCHEMA_VERSION, Release, WheelReport
from wheelkit.rules.registry import RULES, explanations

from .json_types import json_types

ROOT = Path(__file__).parents[2]
_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
_RULES_HEAD = """\
# Rules

<!-- Written by `python -m scripts.reference` from wheelkit/rules/. -->

Every finding names one of these rules. The severity is the worst that the rule reports.
`wheelkit check --explain RULE` prints a rule's entry, and [Checking](checking.md) has the options.

A rule about a binary that cannot load is an error only if that breaks an import. It is a warning
for a plugin, a helper program, test data, or a module that the package always imports inside
`try`. `--private-index` skips the rules marked "PyPI only".
"""


def rules_page() -> str:
    blocks = [_RULES_HEAD.rstrip()]
    for family, group in itertools.groupby(explanations().items(), lambda each: each[1].family):
        told = dict(group)
        rows = [
            f"| [{id}](#{id}) | {RULES[id].severity_label} | {told[id].summary} |" for id in told
        ]
        table = "\n".join(["| Rule | Severity | Means |", "|---|---|---|", *rows])
        blocks += [f"## {family}", table]
        for id, each in told.items():
            blocks += [f"### {id}", *map(_wrapped, f"{each.summary}. {each.text}".split("\n\n"))]
    return "\n\n".join(blocks) + "\n"


def _wrapped(text: str) -> str:
    return textwrap.fill(text, 100, break_on_hyphens=False, break_long_words=False)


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
    # A report of an earlier release lacks these, and must still be valid.
    required = [
        name
        for name in properties
        if name
        not in {"optional", "sizes", "companions", "own_outcome", "kept", "releases", "remedy"}
    ]
    return {"type": "object", "required": required, "properties": properties}


def _schema_of(hint: Any, definitions: dict[str, Any]) -> dict[str, Any]:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin is tuple:
        return {"type": "array", "items": _schema_of(arguments[0], definitions)}
    if origin in (typing.Union, types.UnionType):
        return {"anyOf": [_schema_of(each, definitions) for each in arguments]}
    if not (isinstance(hint, type) and dataclasses.is_dataclass(hint)):
        return {"type": _SCALARS[hint]}
    hints = json_types(hint)
    definitions[hint.__name__] = _object(
        {name: _schema_of(each, definitions) for name, each in hints.items()}
    )
    return {"$ref": f"#/$defs/{hint.__name__}"}


FILES = {"docs/rules.md": rules_page, "wheelkit/report/schema.json": report_schema}
