"""The imports in one Python file, and whether it copes when they fail."""

import ast
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from wheelkit.pysource.handlers import (
    Guard,
    Lookup,
    children,
    classify,
    gives_up,
    handler_for,
    names_in,
)

# Parsing takes about a hundred times a file's size in memory.
_LARGEST_PARSED = 1 << 20
_BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")


class Import(NamedTuple):
    module: str
    # The innermost handler of an ImportError around it, or an outer one if that raises.
    guard: Guard | None
    # 0 inside a function, which may be called at any time.
    line: int
    # A statement of the file itself, which nothing can skip.
    is_certain: bool

    @property
    def optional(self) -> bool:
        return self.guard is not None and self.guard.copes


def parse(source: bytes) -> ast.Module | None:
    """None if it is too large, or no Python that this one can read."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source) if len(source) <= _LARGEST_PARSED else None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def inner_statements(node: ast.AST) -> list[ast.AST]:
    """Its children but for expressions, which are most of a tree."""
    return [each for field in _BLOCKS for each in getattr(node, field, ())]


def parse_imports(source: bytes, package: list[str], lookup: Lookup) -> list[Import]:
    """In the order in which they may run."""
    imports: list[Import] = []
    tree, has_calls = parse(source) or ast.Module([], []), b"import_module" in source
    stack: list[tuple[ast.AST, tuple[ast.AST, ...], bool]] = [(tree, (), False)]
    while stack:
        node, around, in_function = stack.pop()
        may_import = isinstance(node, ast.Import | ast.ImportFrom | ast.Call)
        if may_import and (modules := list(modules_of(node, package))):
            assert isinstance(node, ast.stmt | ast.expr)
            guard, line = _guard(around, tree, lookup), 0 if in_function else node.lineno
            imports += (Import(each, guard, line, not node.col_offset) for each in modules)
        elif isinstance(node, ast.For) and (tried := list(_tried_in_turn(node, package))):
            imports += (each._replace(line=0 if in_function else each.line) for each in tried)
        elif isinstance(node, ast.If) and names_in(node.test) & {"TYPE_CHECKING"}:
            stack += ((each, around, in_function) for each in reversed(node.orelse))
        elif inner := children(node) if has_calls else inner_statements(node):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                in_function, around = True, ()
            guarded = getattr(node, "body", ()) if handler_for(node, "ImportError") else ()
            for each in reversed(inner):
                stack.append((each, (node, *around) if each in guarded else around, in_function))
    return sorted(imports, key=lambda each: each.line)


def _tried_in_turn(loop: ast.For, package: list[str]) -> Iterator[Import]:
    """`for name in ("._gpu", "._cpu")`, which keeps the first module that imports."""
    names: list[ast.expr] = getattr(loop.iter, "elts", [])
    for each in (statement for statement in loop.body if isinstance(statement, ast.Try)):
        handler, inside = handler_for(each, "ImportError"), list(ast.walk(each))
        calls = (n for n in inside if isinstance(n, ast.Call) and n.args)
        call = next((n for n in calls if names_in(n.args[0]) == names_in(loop.target)), None)
        stops = any(isinstance(n, ast.Break | ast.Return) for n in ast.walk(loop))
        for name in names if call and handler and stops and not gives_up(handler) else ():
            assert call is not None
            guard = Guard("goes on" if name is names[-1] else "replaces", each.handlers[0].lineno)
            for module in modules_of(ast.Call(call.func, [name], []), package):
                yield Import(module, guard, call.lineno, False)


def modules_of(node: ast.AST, package: list[str]) -> Iterator[str]:
    """What a statement, or a call of `import_module` with a constant, may import."""

    def absolute(level: int, name: str | None) -> str:
        parent = package[: len(package) - level + 1] if level else []
        return ".".join(filter(None, [*parent, name]))

    match node:
        case ast.Import(aliases):
            yield from (alias.name for alias in aliases)
        case ast.ImportFrom(name, aliases, level):
            yield (base := absolute(level, name))
            yield from (f"{base}.{alias.name}" for alias in aliases)
        case ast.Call(function, [ast.Constant(str(name)), *_]) if "import_module" in names_in(
            function
        ):
            yield absolute(len(name) - len(name.lstrip(".")), name.lstrip("."))


def _guard(around: tuple[ast.AST, ...], tree: ast.Module, lookup: Lookup) -> Guard | None:
    guards = [
        classify(each, handler, tree, lookup)
        for each in around
        if isinstance(each, ast.Try | ast.With) and (handler := handler_for(each, "ImportError"))
    ]
    return next((each for each in guards if each.copes), guards[0] if guards else None)
