"""Sends chosen calls and imports of a Python file through a helper module. No line moves."""

import ast
import re
from collections.abc import Iterable
from typing import NamedTuple

from wheelkit.pysource.statements import Span
from wheelkit.pysource.walk import PythonFile

_NEWLINE = re.compile(r"\r\n|\r|\n")
IMPORT_STATEMENT = "imported"


class Wrap(NamedTuple):
    # A call's function, or a whole import statement.
    span: Span
    # The helper's function, or `IMPORT_STATEMENT`.
    wrapper: str
    # Whether the helper is to forgive a missing library.
    forgives: bool


def wrapped(file: PythonFile, helper: str, wraps: Iterable[Wrap]) -> bytes:
    """`f(x)` becomes `helper.wrapper(f)(x)`, and an import statement becomes assignments."""
    module, text = f"__import__({helper!a})", file.text
    insertions: list[tuple[Span, str]] = []
    for (start, end), wrapper, forgives in wraps:
        closing = ")" if forgives else ", forgives=False)"
        if wrapper == IMPORT_STATEMENT:
            statement = text[start:end]
            assignments = _assignments(statement, f"{module}.{wrapper}", closing)
            newlines = "".join(_NEWLINE.findall(statement))
            insertions.append((Span(start, end), f"{assignments[:-1]}{newlines})"))
        else:
            insertions.append((Span(start, start), f"{module}.{wrapper}("))
            insertions.append((Span(end, end), closing))
    pieces, position = [], 0
    for (start, end), new in sorted(insertions, key=lambda insertion: insertion[0]):
        pieces += [text[position:start], new]
        position = end
    # A freezer follows import statements, even one that never runs.
    pieces += [text[position:], f"\nif not __name__: import {helper}\n"]
    return "".join(pieces).encode(file.encoding, "surrogateescape")


def _assignments(statement: str, call: str, closing: str) -> str:
    node = ast.parse(statement.encode(errors="replace")).body[0]
    assert isinstance(node, ast.Import | ast.ImportFrom)
    source = node.module if isinstance(node, ast.ImportFrom) else None
    parts = []
    for alias in node.names:
        whole = f"{source}.{alias.name}" if source else alias.name
        # `import a.b` binds `a`.
        depth = whole.count(".") if source or alias.asname else 0
        name = alias.asname or alias.name.partition(".")[0]
        parts.append(f"{name} = {call}({whole!a}, {depth}{closing}")
    return "; ".join(parts)
