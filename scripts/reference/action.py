"""The Action's inputs and outputs, from action.yml."""

from __future__ import annotations

from pathlib import Path

import yaml

from .markdown import code, table

_ACTION = Path(__file__).resolve().parents[2] / "action.yml"


def inputs() -> str:
    return _described("inputs", "Input")


def outputs() -> str:
    return _described("outputs", "Output")


def _described(key: str, heading: str) -> str:
    declared = yaml.safe_load(_ACTION.read_text(encoding="utf-8"))[key]
    rows = ([code(name), each["description"]] for name, each in declared.items())
    return table([heading, "Meaning"], rows)
