"""The imports in one Python file, and whether it copes when they fail."""

import ast
import warnings
from typing import NamedTuple

_CATCH_IMPORT_ERRORS = {"ImportError", "Exception", "BaseException"}
_EXITS = {"exit", "_exit", "quit", "abort"}
# Parsing takes about a hundred times a file's size in memory.
_LARGEST_PARSED = 1 << 20


class Import(NamedTuple):
    module: str
    # In a `try` that survives an ImportError.
    optional: bool
    # 0 inside a function, which may be called at any time.
    line: int
    # A statement of the file itself, which nothing can skip.
    is_certain: bool


def parse(source: bytes) -> ast.Module | None:
    """None if it is too large, or no Python that this one can read."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source) if len(source) <= _LARGEST_PARSED else None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def parse_imports(source: bytes, package: list[str]) -> list[Import]:
    """In the order in which they may run."""
    imports: list[Import] = []
    tree = parse(source) or ast.Module([], [])
    stack: list[tuple[ast.AST, bool, bool]] = [(tree, False, False)]
    while stack:
        node, optional, in_function = stack.pop()
        if isinstance(node, ast.Import | ast.ImportFrom):
            line = 0 if in_function else node.lineno
            is_certain = not node.col_offset
            imports += (
                Import(each, optional, line, is_certain) for each in _modules(node, package)
            )
        elif not isinstance(node, ast.expr):
            guarded = _guarded_statements(node)
            in_function |= isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
            children = reversed(list(ast.iter_child_nodes(node)))
            stack += ((each, optional or each in guarded, in_function) for each in children)
    return sorted(imports, key=lambda each: each.line)


def _modules(node: ast.Import | ast.ImportFrom, package: list[str]) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    parent = package[: len(package) - node.level + 1] if node.level else []
    base = ".".join(filter(None, [*parent, node.module]))
    return [base, *(f"{base}.{alias.name}" for alias in node.names)]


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
