"""Markdown tables."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"

    return line(headings) + "|---" * len(headings) + "|\n" + "".join(map(line, rows))


def code(*names: str) -> str:
    return ", ".join(f"`{name}`" for name in names)


def from_help(text: str) -> str:
    """Turns the plain text of --help into Markdown, with flags and `__init__.py` as code."""
    return re.sub(r"(?<!\S)--?[a-z][\w-]*|__\w+__\.py", r"`\g<0>`", text.replace("*", "\\*"))
