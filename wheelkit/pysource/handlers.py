"""What an exception handler does in place of the import, or the load, that failed."""

import ast
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

OPENERS = {"CDLL", "WinDLL", "PyDLL", "LoadLibrary", "dlopen", "load_nvidia_dynamic_lib"}
_EXITS = {"exit", "_exit", "quit", "abort"}
Kind = Literal["replaces", "sets a flag", "defines a stub", "raises", "retries", "goes on"]
# Given `from MODULE import NAME`, that definition if it is in the wheel.
Lookup = Callable[[ast.ImportFrom, str], ast.AST | None]


_LEAVES = (ast.Name, ast.Constant)


class Guard(NamedTuple):
    kind: Kind
    # Of the handler.
    line: int

    @property
    def copes(self) -> bool:
        return self.kind not in ("raises", "retries")


def names_in(expression: ast.AST) -> set[str]:
    names, nodes = set(), [expression]
    for node in nodes:
        if type(node) is ast.Name:
            names.add(node.id)
        elif type(node) is ast.Attribute:
            names.add(node.attr)
            nodes.append(node.value)
        else:
            nodes += children(node)
    return names


def children(node: ast.AST) -> list[ast.AST]:
    """As `ast.iter_child_nodes`, but quicker, and without the nodes for Load and Store."""
    found: list[ast.AST] = []
    if type(node) not in _LEAVES:
        for field in node._fields:
            if type(value := getattr(node, field, None)) is list:
                found += [each for each in value if isinstance(each, ast.AST)]
            elif field != "ctx" and isinstance(value, ast.AST):
                found.append(value)
    return found


def handler_for(node: ast.AST, errors: str) -> ast.ExceptHandler | None:
    """The first that names one of the errors, of a `try` or as `with suppress(...)` is one."""
    catching = {*errors.split(), "Exception", "BaseException"}
    if isinstance(node, ast.With):
        named = [names_in(item.context_expr) for item in node.items]
        if any("suppress" in each and each & catching for each in named):
            return ast.copy_location(ast.ExceptHandler(None, None, []), node)
    handlers = node.handlers if isinstance(node, ast.Try) else []
    return next((h for h in handlers if h.type is None or names_in(h.type) & catching), None)


def gives_up(node: ast.AST) -> bool:
    """Whether it may raise or exit when it runs."""
    return any(
        isinstance(each, ast.Raise) or (isinstance(each, ast.Call) and names_in(each.func) & _EXITS)
        for each in running([node])
    )


def running(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The nodes and all within them, but for the bodies of functions and classes."""
    stack = list(nodes)[::-1]
    while stack:
        yield (node := stack.pop())
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Lambda):
            stack += reversed(children(node))


def classify(
    statement: ast.Try | ast.With, handler: ast.ExceptHandler, tree: ast.Module, lookup: Lookup
) -> Guard:
    tried = [*statement.body, *getattr(statement, "orelse", ())]
    if _retries(handler, tried):
        return Guard("retries", handler.lineno)
    # A last resort that raises, after another import has failed too, leaves that one a replacement.
    if any(gives_up(each) for each in handler.body if not isinstance(each, ast.Try)):
        return Guard("raises", handler.lineno)
    bound, supplied = dict(_bindings(tried)), dict(reversed(list(_bindings(handler.body))))
    imported = {
        name
        for name, value in bound.items()
        if isinstance(value, ast.Import | ast.ImportFrom)
        or names_in(value) & {"import_module", *OPENERS}
    }
    wanted = imported | {name for name, value in bound.items() if imported & names_in(value)}
    # A name may have had its fallback, or its flag, from the start.
    for name, value in dict(_bindings(_before(statement, tree))).items():
        if name in imported or isinstance(bound.get(name), ast.Name | ast.Attribute | ast.Constant):
            supplied.setdefault(name, value)
    definitions = dict(_bindings(tree.body)) | supplied
    is_open = "*" in wanted | supplied.keys()
    kinds = {
        name: _worth(name, value, definitions, lookup)
        for name, value in supplied.items()
        if name in wanted or is_open
    }
    order: tuple[Kind, ...] = ("replaces", "sets a flag", "defines a stub")
    # A flag may be a name of the handler's alone.
    flags = {"sets a flag" for value in supplied.values() if isinstance(value, ast.Constant)}
    return Guard(
        next((k for k in order if k in {*kinds.values(), *flags}), "goes on"), handler.lineno
    )


def _retries(handler: ast.ExceptHandler, tried: Sequence[ast.stmt]) -> bool:
    """As with `import ext` after `from . import ext`, or the same line after a change of path."""

    def imported(body: Sequence[ast.stmt]) -> set[str]:
        statements = (n for n in running(body) if isinstance(n, ast.Import | ast.ImportFrom))
        return {
            f".{getattr(node, 'module', None) or ''}.{alias.name}".replace("..", ".")
            for node in statements
            for alias in node.names
        }

    # `from _gpu import call` repeats `from ._gpu import call`, and so does `from pkg._gpu`.
    first, second = imported(tried), imported(handler.body)
    return any(one.endswith(other) or other.endswith(one) for one in first for other in second)


def _before(statement: ast.stmt, tree: ast.Module) -> list[ast.stmt]:
    for parent in ast.walk(tree):
        if isinstance(body := getattr(parent, "body", None), list) and statement in body:
            return body[: body.index(statement)]
    return []


def _bindings(body: Sequence[ast.stmt]) -> Iterator[tuple[str, ast.AST]]:
    """Each name with what gives it its value. A function's result is called "return"."""
    for node in running(body):
        match node:
            case ast.Import(aliases) | ast.ImportFrom(_, aliases):
                yield from ((each.asname or each.name.partition(".")[0], node) for each in aliases)
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                yield name, node
            case ast.Assign(targets, value):
                for target in targets:
                    if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
                        yield from zip(map(ast.unparse, target.elts), value.elts, strict=False)
                    else:
                        yield ast.unparse(target), value
            case ast.AnnAssign(target, _, ast.expr() as value):
                yield ast.unparse(target), value
            case ast.Return(value):
                yield "return", value or ast.Constant(None)


def _worth(name: str, value: ast.AST, known: dict[str, ast.AST], lookup: Lookup) -> Kind:
    rest = {other: each for other, each in known.items() if each is not value}
    match value:
        case ast.ImportFrom(_, aliases):
            real = next((a.name for a in aliases if name in (a.asname, a.name)), name)
            found = lookup(value, real)
            return _worth(real, found, {}, lambda *_: None) if found else "replaces"
        case ast.Import():
            return "replaces"
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() | ast.Lambda():
            return "defines a stub" if _is_stub(value) else "replaces"
        case ast.Name(other) if other in rest:
            return _worth(other, rest[other], rest, lookup)
        case ast.Name() | ast.Attribute():
            # Such as `object`, or the exception that is kept for later.
            return "replaces" if isinstance(value, ast.Attribute) else "defines a stub"
        case ast.Call(function):
            called = ast.unparse(function)
            if called in rest and isinstance(rest[called], ast.FunctionDef | ast.ClassDef):
                raises = any(isinstance(each, ast.Raise) for each in ast.walk(rest[called]))
                return "defines a stub" if raises or _is_stub(rest[called]) else "replaces"
            words = ("mock", "stub", "dummy", "missing", "unavailable", "placeholder", "error")
            is_stub = called in ("str", "repr", "type", "object") or any(
                w in called.lower() for w in words
            )
            return "defines a stub" if is_stub else "replaces"
    is_literal = isinstance(value, ast.Constant | ast.JoinedStr | ast.List | ast.Dict | ast.Tuple)
    return "sets a flag" if is_literal else "replaces"


def _is_stub(node: ast.AST) -> bool:
    """It only raises, or does nothing."""
    if isinstance(node, ast.Lambda):
        return _is_nothing(node.body) or "throw" in names_in(node.body)
    body = [each for each in getattr(node, "body", ()) if not _is_nothing(each)]
    if isinstance(node, ast.ClassDef):
        methods = [each for each in body if isinstance(each, ast.FunctionDef)]
        refuses = any(
            each.name in ("__init__", "__new__", "__getattr__")
            and isinstance(each.body[-1], ast.Raise)
            for each in methods
        )
        return refuses or (all(map(_is_stub, methods)) and (bool(methods) or not node.bases))
    returns = any(isinstance(each, ast.Return) for each in running(body))
    return not body or (isinstance(body[-1], ast.Raise) and not returns)


def _is_nothing(node: ast.AST) -> bool:
    match node:
        case ast.Pass() | ast.Return(None) | ast.Expr(ast.Constant()) | ast.Name("NotImplemented"):
            return True
        case ast.Constant(value):
            return value is None or value is False
        case ast.Return(ast.expr() as value):
            return _is_nothing(value)
        case ast.Expr(ast.Call(function)):
            return bool(names_in(function) & {"warn", "warning", "print"})
    return False
