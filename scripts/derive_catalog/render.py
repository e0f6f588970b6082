"""Writing a function table as TOML."""

from __future__ import annotations

import json
import re
from typing import Any

from .api import Api
from .rules import Rules
from .sources import sources


def render_names(api: Api) -> str:
    return "".join(f"{name}\n" for name in sorted({each.symbol for each in api.functions}))


def render_table(table: dict[str, Any], rules: Rules) -> str:
    lines = ["# Written by scripts/derive_catalog. To change it, edit rules.toml there."]
    lines += [f"# From {name} {sources()[name].version}." for name in rules.sources]
    if rules.error:
        lines.append(f"# The usual error is {rules.error}.")
    if variables := table.get("variables"):
        lines += ["", "variables = [", *(f"  {_value(name)}," for name in variables), "]"]
    for heading, rows in table.items():
        if heading != "variables":
            lines += ["", f"[{heading}]", *(_pair(key, value) for key, value in rows.items())]
    return "\n".join(lines) + "\n"


def _pair(key: str, value: object) -> str:
    is_bare = re.fullmatch(r"[\w-]+", key)
    return f"{key if is_bare else json.dumps(key)} = {_value(value)}"


def _value(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(_pair(key, each) for key, each in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_value, value)) + "]"
    return json.dumps(value)
