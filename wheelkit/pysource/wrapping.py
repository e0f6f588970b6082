"""Sends chosen calls and imports of a Python file through a helper module. No line moves."""

import ast
import io
import re
import sys
import tokenize
from collections.abc import Callable
from typing import NamedTuple

from wheelkit.pysource.handlers import running
from wheelkit.pysource.imports import parse


class Call(NamedTuple):
    name: str
    # The function comes from another distribution.
    is_foreign: bool
    # The file calls a function of its own as it is imported, and drops the result.
    is_setup: bool


# The helper's function for a call.
Wrapper = Callable[[Call], str | None]


class _Replacement(NamedTuple):
    start: tuple[int, int]
    end: tuple[int, int]
    text: str


def wrapped(
    source: bytes, helper: str, wrapper: Wrapper, is_chosen: Callable[[str], bool], own: set[str]
) -> bytes:
    """`f(x)` becomes `helper.kind(f)(x)`, and an import of a chosen module an assignment.

    `own` are the wheel's top-level names.
    """
    if (tree := parse(source)) is None:
        return source
    module, foreign, replacements = f"__import__({helper!a})", _foreign_names(tree, own), []
    defined = {each.name for each in ast.walk(tree) if isinstance(each, ast.FunctionDef)}
    setups = {each.value for each in running(tree.body) if isinstance(each, ast.Expr)}
    # Before Python 3.12, positions in an f-string are unreliable.
    quoted = {
        n for each in ast.walk(tree) if isinstance(each, ast.JoinedStr) for n in ast.walk(each)
    }
    for node in (each for each in ast.walk(tree) if each not in quoted):
        if isinstance(node, ast.Call):
            whole = ast.unparse(node.func)
            name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
            is_setup = node in setups and whole in defined
            if kind := wrapper(Call(name, whole.partition(".")[0] in foreign, is_setup)):
                start, end = _extent(node.func)
                opening = _Replacement(start, start, f"{module}.{kind}(")
                replacements += [opening, _Replacement(end, end, ")")]
        elif isinstance(node, ast.Import | ast.ImportFrom) and (
            text := _assignments(node, is_chosen, f"{module}.imported")
        ):
            start, end = _extent(node)
            replacements.append(
                _Replacement(start, end, text[:-1] + "\n" * (end[0] - start[0]) + ")")
            )
    return _replaced(source, replacements) if replacements else source


def _foreign_names(tree: ast.Module, own: set[str]) -> set[str]:
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
            for alias in node.names:
                top = (getattr(node, "module", None) or alias.name).partition(".")[0]
                if top not in own and top not in sys.stdlib_module_names:
                    names.add(alias.asname or alias.name.partition(".")[0])
    return names


def _assignments(
    node: ast.Import | ast.ImportFrom, is_chosen: Callable[[str], bool], call: str
) -> str:
    source = getattr(node, "module", None)
    modules = [source] if source else [alias.name for alias in node.names]
    if getattr(node, "level", 0) or not any(map(is_chosen, modules)) or node.names[0].name == "*":
        return ""
    parts = []
    for alias in node.names:
        whole = f"{source}.{alias.name}" if source else alias.name
        # `import a.b` binds `a`.
        depth = whole.count(".") if source or alias.asname else 0
        parts.append(f"{alias.asname or alias.name.partition('.')[0]} = {call}({whole!a}, {depth})")
    return "; ".join(parts)


def _extent(node: ast.expr | ast.stmt) -> tuple[tuple[int, int], tuple[int, int]]:
    return (node.lineno, node.col_offset), (node.end_lineno or 0, node.end_col_offset or 0)


def _replaced(source: bytes, replacements: list[_Replacement]) -> bytes:
    """Columns count bytes of UTF-8, whatever the file's own encoding."""
    encoding, _ = tokenize.detect_encoding(io.BytesIO(source).readline)
    content = source.decode(encoding).encode()
    starts = [0, 0, *(each.end() for each in re.finditer(rb"\r\n|\r|\n", content))]
    for start, end, text in sorted(replacements, key=lambda each: each.start)[::-1]:
        content = (
            content[: starts[start[0]] + start[1]]
            + text.encode()
            + content[starts[end[0]] + end[1] :]
        )
    return content.decode().encode(encoding)
