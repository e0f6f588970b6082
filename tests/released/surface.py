"""What a program can be written against, as one fact to a line."""

import argparse
import dataclasses
import importlib.resources
import inspect
import json
import re
from pathlib import Path

import yaml

import wheelkit
from wheelkit.cli.parser import build_parser
from wheelkit.config.check_options import CheckOptions
from wheelkit.config.options import Options, specs_of

ROOT = Path(__file__).parents[2]


def schema() -> dict:
    return json.loads((importlib.resources.files("wheelkit.report") / "schema.json").read_text())


def surface() -> list[str]:
    return sorted({*_flags(), *_config(), *_rules(), *_json(), *_action(), *_api()})


def _flags():
    top = build_parser()
    (commands,) = (each for each in top._actions if isinstance(each, argparse._SubParsersAction))
    for command, parser in {"wheelkit": top, **commands.choices}.items():
        for action in parser._actions:
            shape = "switch" if action.nargs == 0 else "value"
            shape = "repeats" if isinstance(action, argparse._AppendAction) else shape
            for flag in action.option_strings:
                yield f"flag {command} {flag} {shape}"
                yield from (f"flag {command} {flag} takes {c}" for c in action.choices or ())


def _config():
    for table, options in (("tool.wheelkit", Options), ("tool.wheelkit.check", CheckOptions)):
        for name, spec in specs_of(options).items():
            yield f"config {table} {name.replace('_', '-')}"
            if spec.variable:
                yield f"variable {spec.variable}"


def _rules():
    """Another test holds the page to the code."""
    (page,) = (ROOT / "docs").rglob("rules.md")
    return (f"rule {each}" for each in re.findall(r"^### (\S+)$", page.read_text("utf-8"), re.M))


def _json():
    document = schema()
    for record, definition in {"Report": document, **document["$defs"]}.items():
        for name, kind in definition["properties"].items():
            kinds = [{"const": each} for each in kind.get("enum", ())] or [kind]
            yield from (f"json {record}.{name} {json.dumps(each)}" for each in kinds)


def _action():
    action = yaml.safe_load((ROOT / "action.yml").read_text("utf-8"))
    for name, details in action["inputs"].items():
        yield f"action input {name} default {details.get('default', '')!r}"
    yield from (f"action output {name}" for name in action["outputs"])


def _api():
    for name in wheelkit.__all__:
        value = getattr(wheelkit, name)
        yield f"api {name}"
        if inspect.isfunction(value) or dataclasses.is_dataclass(value):
            for position, each in enumerate(inspect.signature(value).parameters.values()):
                place = position if each.kind is each.POSITIONAL_OR_KEYWORD else each.kind.name
                default = "" if each.default is each.empty else f" = {each.default!r}"
                yield f"api {name} parameter {place} {each.name}{default}"
        if inspect.isclass(value):
            yield from (f"api {name}.{each}" for each in vars(value) if not each.startswith("_"))
