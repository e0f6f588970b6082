"""The imports in one Python file, and whether it copes when they fail."""

from __future__ import annotations

import ast
import warnings
from typing import NamedTuple

_CATCH_IMPORT_ERRORS = {"ImportError", "Exception", "BaseException"}
_EXITS = {"exit", "_exit", "quit", "abort"}


class Import(NamedTuple):
    module: str
    # In a `try` that survives an ImportError.
    optional: bool


def parse_imports(source: bytes, package: list[str]) -> list[Import]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    imports: list[Import] = []
    stack: list[tuple[ast.AST, bool]] = [(tree, False)]
    while stack:
        node, optional = stack.pop()
        if isinstance(node, ast.Import):
            imports += (Import(alias.name, optional) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parent = package[: len(package) - node.level + 1] if node.level else []
            base = ".".join(filter(None, [*parent, node.module]))
            names = [base, *(f"{base}.{alias.name}" for alias in node.names)]
            imports += (Import(name, optional) for name in names)
        elif not isinstance(node, ast.expr):
            guarded = _guarded_statements(node)
            stack += ((each, optional or each in guarded) for each in ast.iter_child_nodes(node))
    return imports


def _guarded_statements(node: ast.AST) -> list[ast.stmt]:
    """The body of a `try` or a `with suppress(...)` that survives an ImportError."""
    if isinstance(node, ast.With):
        calls = (item.context_expr for item in node.items)
        if any(
            "suppress" in _names(call) and _names(call) & _CATCH_IMPORT_ERRORS for call in calls
        ):
            return node.body
    if isinstance(node, ast.Try):
        for handler in node.handlers:
            if handler.type is None or _names(handler.type) & _CATCH_IMPORT_ERRORS:
                return [] if _gives_up(handler, node.body) else node.body
    return []


def _gives_up(handler: ast.ExceptHandler, body: list[ast.stmt]) -> bool:
    """Whether it raises, exits, or only retries `from . import ext` as `import ext`."""
    tried = {
        alias.name for each in body if isinstance(each, ast.ImportFrom) for alias in each.names
    }
    return any(
        isinstance(each, ast.Import) and each.names[0].name in tried for each in handler.body
    ) or any(
        isinstance(each, ast.Raise) or (isinstance(each, ast.Call) and _names(each.func) & _EXITS)
        for each in ast.walk(handler)
    )


def _names(expression: ast.expr) -> set[str]:
    parts = [each for each in ast.walk(expression) if isinstance(each, ast.Name | ast.Attribute)]
    return {each.id if isinstance(each, ast.Name) else each.attr for each in parts}
