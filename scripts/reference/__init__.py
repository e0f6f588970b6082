"""Fills the generated parts of the manual from the code. Run `python -m scripts.reference`."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path

from . import action, options, records

DOCS = Path(__file__).resolve().parents[2] / "docs"
PAGES = (DOCS / "reference.md", DOCS / "how-to/action.md")

_PARTS: dict[str, Callable[[], str]] = {
    "commands": options.commands,
    "options": options.options,
    "option variables": options.variables,
    "report": records.report,
    "manifest": records.manifest,
    "action inputs": action.inputs,
    "action outputs": action.outputs,
}
_PART = re.compile(r"(<!-- generated: ([a-z ]+) -->\n).*?(<!-- end -->)", re.DOTALL)


def regenerated(page: str) -> str:
    return _PART.sub(lambda match: f"{match[1]}\n{_PARTS[match[2]]()}\n{match[3]}", page)
