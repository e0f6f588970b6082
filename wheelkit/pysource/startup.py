"""What a Python file is likely to do while it is imported, and cannot do without.

The file's own functions are followed where it calls them. Left out is all that a handler
survives, that is for another system, or that first looks whether a file is there.
"""

import ast
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import NamedTuple

from wheelkit.pysource.handlers import OPENERS, children, gives_up, handler_for, names_in, running
from wheelkit.pysource.imports import inner_statements

_IMPORTERS = {"__import__", "import_module"}
_METADATA = {"distribution", "version", "files", "metadata", "get_distribution"}
_KNOWN_CALLS = {*OPENERS, *_IMPORTERS, *_METADATA, "add_dll_directory"}
_LOOKS_FIRST = {
    *("exists", "isfile", "isdir", "is_file", "is_dir", "find_library", "find_spec", "which"),
    *("glob", "rglob", "iglob", "listdir", "iterdir", "scandir", "walk"),
}


class Step(NamedTuple):
    """An "open" of a library or a "use" of it; a "folder", "import", "metadata" or "call"."""

    kind: str
    line: int
    # What is called or imported, or the texts that the argument may hold.
    texts: tuple[str, ...]


def startup_steps(
    tree: ast.Module,
    called: Iterable[str] | None,
    markers: Mapping[str, str],
    settings: Sequence[str],
) -> list[Step]:
    """`called` are the file's functions that other files call as they are imported. None
    gives all that any such calls could lead to.

    `settings` are texts from other files, which a computed argument may hold.
    """
    walk = _Walk(tree, markers, settings)
    with suppress(RecursionError):
        walk.block(tree.body, ())
        for name in called or ():
            walk.enter(name, ())
        for function in _functions(tree) if called is None else ():
            walk.forget_searches()
            walk.block(function.body, ())
    return walk.steps


def leading_to(tree: ast.Module, lines: Collection[int]) -> set[str]:
    """The functions that hold one of the lines, or name such a function."""
    functions = _functions(tree)
    found = {f.name for f in functions if any(f.lineno <= n <= (f.end_lineno or 0) for n in lines)}
    named = {each.name: names_in(each) for each in functions} if found else {}
    while callers := {name for name, used in named.items() if used & found} - found:
        found |= callers
    return found


def _functions(tree: ast.Module) -> list[ast.FunctionDef]:
    """Nested ones too, the outermost first."""
    statements: list[ast.AST] = [tree]
    for statement in statements:
        statements += inner_statements(statement)
    return [each for each in statements if isinstance(each, ast.FunctionDef)]


class _Walk:
    def __init__(
        self, tree: ast.Module, markers: Mapping[str, str], settings: Sequence[str]
    ) -> None:
        self.steps: list[Step] = []
        self._functions = {each.name: each for each in _functions(tree)}
        self._values = {
            "sys.platform": markers.get("sys_platform"),
            "os.name": markers.get("os_name"),
            "platform.system()": markers.get("platform_system"),
            "__name__": "imported",
        }
        self._tree, self._settings = tree, settings
        # Names that hold the result of a search.
        self._found: set[str] = set()
        # What each name that holds a library may have opened.
        self._handles: dict[str, list[str]] = {}

    @cached_property
    def _anything(self) -> list[str]:
        return [*texts_in(self._tree), *self._settings]

    def forget_searches(self) -> None:
        self._found.clear()

    def enter(self, name: str, around: Sequence[ast.stmt]) -> None:
        if function := self._functions.pop(name, None):
            self.block(function.body, around)

    def block(self, body: Sequence[ast.stmt], around: Sequence[ast.stmt]) -> None:
        for statement in body:
            match statement:
                case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                    pass
                case ast.If(test, then, otherwise):
                    holds, looks = self._holds(test), self._looks(test)
                    if looks and isinstance(then[-1], ast.Raise) and _is_unanswered(test):
                        self._add(
                            "open", "ImportError RuntimeError OSError", texts_in(test), test, around
                        )
                    if not looks:
                        self.block(then if holds is not False else [], around)
                        self.block(otherwise if holds is not True else [], around)
                    if isinstance(then[-1], ast.Return | ast.Continue) and (looks or holds):
                        return
                case ast.For(_, items, inner):
                    self.block([] if self._looks(items) else inner, around)
                case ast.Try() | ast.With():
                    self.block(statement.body, (*around, statement))
                case _:
                    if isinstance(statement, ast.Assign) and self._looks(statement.value):
                        self._found.update(*map(names_in, statement.targets))
                    for node in running([statement]):
                        self._note(node, around)
                    if isinstance(statement, ast.Assign) and (
                        opened := self._opened(statement.value)
                    ):
                        self._handles[ast.unparse(statement.targets[0])] = opened

    def _add(
        self, kind: str, error: str, texts: Iterable[str], node: ast.AST, around: Sequence[ast.stmt]
    ) -> None:
        if all(map(gives_up, filter(None, (handler_for(each, error) for each in around)))):
            self.steps.append(Step(kind, getattr(node, "lineno", 0), tuple(texts)))

    def _opened(self, value: ast.expr) -> list[str]:
        """Also if `--defer-preloads` has wrapped the call."""
        if not (isinstance(value, ast.Call) and names_in(value.func) & OPENERS and value.args):
            return []
        is_constant = isinstance(value.args[0], ast.Constant)
        return [*texts_in(value.args[0]), *(() if is_constant else self._anything)]

    def _note(self, node: ast.AST, around: Sequence[ast.stmt]) -> None:
        add = partial(self._add, node=node, around=around)

        if isinstance(node, ast.Import):
            add("import", "ModuleNotFoundError ImportError", (alias.name for alias in node.names))
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            add("import", "ModuleNotFoundError ImportError", [node.module])
        elif isinstance(node, ast.Call):
            name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
            own = texts_in(node.args[0]) if node.args and name in _KNOWN_CALLS else []
            is_constant = bool(node.args) and isinstance(node.args[0], ast.Constant)
            if opened := self._handles and self._handles.get(
                ast.unparse(getattr(node.func, "value", node))
            ):
                add("use", "OSError", opened)
            elif name in OPENERS:
                add(
                    "open",
                    "OSError FileNotFoundError RuntimeError DynamicLibNotFoundError",
                    own if is_constant else [*own, *self._anything],
                )
            elif name == "add_dll_directory":
                add("folder", "OSError FileNotFoundError", own)
                for text in () if is_constant else self._settings:
                    add("folder", "OSError FileNotFoundError", [text])
            elif name in _IMPORTERS:
                add("import", "ModuleNotFoundError ImportError", own[:1])
            elif name in _METADATA and node.args:
                add(
                    "metadata",
                    "PackageNotFoundError ImportError",
                    own if is_constant else [*own, *self._anything],
                )
            else:
                add("call", "RuntimeError OSError", names_in(node.func))
                self.enter(name, around)

    def _looks(self, expression: ast.expr) -> bool:
        return bool(names_in(expression) & (_LOOKS_FIRST | self._found))

    def _holds(self, test: ast.expr) -> bool | None:
        """None unless the system alone decides."""
        match test:
            case ast.Name("TYPE_CHECKING") | ast.Attribute(_, "TYPE_CHECKING"):
                return False
            case ast.UnaryOp(ast.Not(), operand):
                return None if (inner := self._holds(operand)) is None else not inner
            case ast.BoolOp(operator, operands):
                parts, decisive = set(map(self._holds, operands)), isinstance(operator, ast.Or)
                return decisive if decisive in parts else None if None in parts else not decisive
            case ast.Compare(left, [ast.Eq() | ast.NotEq() as operator], [ast.Constant(other)]):
                if value := self._values.get(ast.unparse(left)):
                    return (value == other) == isinstance(operator, ast.Eq)
            case ast.Call(ast.Attribute(left, "startswith"), [ast.Constant(str(start))]):
                if value := self._values.get(ast.unparse(left)):
                    return value.startswith(start)
        return None


def _is_unanswered(test: ast.expr) -> bool:
    """As in `not find_library("cudart")`, unless `--defer-preloads` answers it."""
    is_negative = re.match(r"not |.* is None$", text := ast.unparse(test))
    return bool(is_negative) and "find_library" in text and "__import__" not in text


def texts_in(node: ast.AST) -> list[str]:
    nodes = [node]
    for each in nodes:
        nodes += children(each)
    constants = sorted(
        (each for each in nodes if isinstance(each, ast.Constant)),
        key=lambda each: (each.lineno, each.col_offset),
    )
    texts = [each.value for each in constants if isinstance(each.value, str)]
    templates = (each.values for each in nodes if isinstance(each, ast.JoinedStr))
    # A file's name may have its version filled in, which a glob stands for.
    filled = (
        "".join(str(p.value) if isinstance(p, ast.Constant) else "*" for p in parts)
        for parts in templates
    )
    return [*texts, *(each for each in filled if each not in texts and "." in each)]
