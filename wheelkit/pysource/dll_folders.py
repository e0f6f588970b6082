"""Works out which folders a Python file adds to the search for DLLs.

Each expression has a set of possible texts, and a list has those of its items. Every branch is
taken, and the file's own functions are followed where it calls them.
"""

import ast
import posixpath
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice, product
from typing import NamedTuple

from wheelkit.archive import PREFIX
from wheelkit.pysource.imports import parse

CALLS = (b"add_dll_directory", b"AddDllDirectory", b"SetDllDirectory")
# No Windows path holds these. They stand for any text, and for a folder of the user's machine.
_UNKNOWN, _OUTSIDE = "?", "<"
_ATTRIBUTES = {"pardir": "..", "sep": "/", "pathsep": ";", "prefix": PREFIX, "exec_prefix": PREFIX}
_JOINS = re.compile(r"join(path)?|(Pure)?(Windows)?Path")
_KEEPS = re.compile(r"(abs|real|norm|fs)path|resolve|absolute|str|list|tuple|set|sorted|filter")
_MOST_TEXTS, _MOST_CALLS = 64, 256
_Names = dict[str, set[str]]


class Added(NamedTuple):
    # A location; it starts with "?" if only its end is known.
    folder: str
    # Of the file's own statement that adds it; 0 if that is up to other code.
    line: int
    # It is put on PATH, which only a plain LoadLibrary call searches.
    on_path: bool = False

    def may_be(self, folder: str) -> bool:
        end = self.folder.rpartition("/")[2]
        is_alike = _UNKNOWN in end or end == posixpath.basename(folder).lower()
        return self.folder == folder.lower() or (_UNKNOWN in self.folder and is_alike)


def added_folders(source: bytes, location: str) -> list[Added]:
    """In lower case, for a file that is installed at `location`."""
    if not any(call in source for call in CALLS):
        return []
    # The start of a file, where patches go, is often readable when the rest is too new.
    cuts = [match.start() for match in re.finditer(rb"^(del _|import |from )", source, re.M)]
    trees = (parse(source[:cut]) for cut in (None, *reversed(cuts[:8])))
    tree, reader = next(filter(None, trees), ast.Module([], [])), _Reader()
    with suppress(RecursionError):
        reader.read(tree, {"__file__": {location}, "__path__": {f"{location}/.."}})
    rest = b"".join(source.splitlines()[tree.body[-1].end_lineno if tree.body else 0 :])
    is_unread = not reader.has_called or any(call in rest for call in CALLS)
    return [*reader.added, *[Added(_UNKNOWN, 0)] * is_unread]


class _Reader:
    def __init__(self) -> None:
        self.added: list[Added] = []
        self.has_called = False
        self._functions: dict[str, ast.FunctionDef] = {}
        self._entered: list[ast.FunctionDef] = []
        self._line = 0

    def read(self, tree: ast.Module, names: _Names) -> None:
        for statement in tree.body:
            self._line = statement.lineno
            self._run([statement], names)
        self._line = 0
        for function in ast.walk(tree):
            if isinstance(function, ast.FunctionDef) and function not in self._entered:
                self._enter(function, [], names)

    def _run(self, statements: Iterable[ast.stmt], names: _Names) -> None:
        """Outside any branch, an assignment replaces what the name held."""
        for statement in statements:
            if isinstance(statement, ast.Assign):
                texts = self._texts(statement.value, names)
                for target in statement.targets:
                    names.pop(ast.unparse(target), None)
                    self._bind(target, texts, names)
            else:
                self._texts(statement, names)

    def _bind(self, target: ast.expr, texts: set[str], names: _Names) -> None:
        name = ast.unparse(target)
        names[name] = {*islice(sorted({*names.get(name, ()), *texts}), _MOST_TEXTS)}
        if name.upper().endswith("ENVIRON['PATH']"):
            self._add((part for text in texts for part in text.split(";")), on_path=True)

    def _add(self, texts: Iterable[str], on_path: bool = False) -> None:
        for text in texts:
            folder = posixpath.normpath(text.replace("\\", "/")).lower()
            if _UNKNOWN in text:
                end = posixpath.basename(folder).strip(".") or _UNKNOWN
                folder = f"{_UNKNOWN}/{end}"
            if not text.startswith(_OUTSIDE):
                self.added.append(Added(folder, self._line, on_path))

    def _texts(self, node: ast.AST, names: _Names) -> set[str]:
        def of(*nodes: ast.AST) -> list[set[str]]:
            return [self._texts(each, names) for each in nodes]

        match node:
            case ast.Constant(value):
                return {value} if isinstance(value, str) else set()
            case ast.Name(name):
                return names.get(name, {_UNKNOWN})
            case ast.Attribute(value, "parent"):
                return _joined("/", [*of(value), {".."}])
            case ast.Attribute(ast.Name(module), "__path__" | "__file__" as name):
                return {f"{_UNKNOWN}/{module}" + "/__init__.py" * (name == "__file__")}
            case ast.Attribute(_, name):
                return {_OUTSIDE if name == "environ" else _ATTRIBUTES.get(name, _UNKNOWN)}
            case ast.Subscript(ast.Attribute(value, "parents"), ast.Constant(int(up))) if up < 16:
                return _joined("/", [*of(value), {"/".join([".."] * (up + 1))}])
            case ast.Subscript(value) | ast.Starred(value) | ast.FormattedValue(value):
                return names.get(ast.unparse(node)) or of(value)[0]
            case ast.BinOp(left, ast.Add() | ast.Div() as operator, right):
                parts, lists = of(left, right), ast.List in (type(left), type(right))
                glue = "/" if isinstance(operator, ast.Div) else ""
                return set().union(*parts) if lists else _joined(glue, parts)
            case ast.JoinedStr(values):
                return _joined("", of(*values))
            case ast.List(items) | ast.Tuple(items) | ast.Set(items) | ast.BoolOp(_, items):
                return set().union(*of(*items))
            case ast.IfExp(_, one, other):
                return set().union(*of(one, other))
            case ast.ListComp(item, loops) | ast.GeneratorExp(item, loops):
                own = dict(names)
                return [self._texts(each, own) for each in (*loops, item)][-1]
            case ast.Call():
                return self._call(node, of(*node.args), names)
            case ast.FunctionDef(name):
                self._functions[name] = node
            case ast.Return(ast.expr() as value):
                names["return"] = {*names.get("return", ()), *of(value)[0]}
            case (
                ast.Assign([target, *_], value)
                | ast.AnnAssign(target, _, ast.expr() as value)
                | ast.AugAssign(target, _, value)
                | ast.NamedExpr(target, value)
                | ast.comprehension(target, value)
                | ast.For(target, value)
            ):
                texts = of(value)[0]
                if isinstance(node, ast.For | ast.comprehension):
                    names.pop(ast.unparse(target), None)
                self._bind(target, texts, names)
                of(*getattr(node, "body", ()))
                return of(target)[0]
            case _:
                of(*ast.iter_child_nodes(node))
        return {_UNKNOWN}

    def _call(self, call: ast.Call, arguments: list[set[str]], names: _Names) -> set[str]:
        name = getattr(call.func, "attr", None) or getattr(call.func, "id", "")
        owner = call.func.value if isinstance(call.func, ast.Attribute) else None
        is_method = owner is not None and ast.unparse(owner) not in ("os", "os.path", "pathlib")
        own = [self._texts(owner, names)] if owner and is_method else []
        if name.encode().startswith(CALLS):
            self.has_called = True
            self._add(arguments[0] if arguments else [_UNKNOWN])
        elif name in ("append", "extend", "add", "insert", "update") and owner:
            self._bind(owner, set().union(*arguments), names)
        elif name == "getenv" or (name == "get" and own == [{_OUTSIDE}]):
            return {_OUTSIDE}.union(*arguments[1:])
        elif name == "dirname" or (name == "split" and not own):
            return _joined("/", [*arguments, {".."}])
        elif name == "join" and own == [{";"}]:
            return set().union(*arguments)
        elif _JOINS.fullmatch(name):
            return _joined("/", [*(own if name == "joinpath" else ()), *arguments])
        elif _KEEPS.fullmatch(name):
            return arguments[-1] if arguments else set().union(*own)
        elif name in self._functions and not owner and len(self._entered) < _MOST_CALLS:
            return self._enter(self._functions[name], arguments, names)
        return {_UNKNOWN}

    def _enter(self, function: ast.FunctionDef, given: list[set[str]], names: _Names) -> set[str]:
        self._entered.append(function)
        parameters = [each.arg for each in function.args.args]
        own = (
            names
            | {each: {_UNKNOWN} for each in parameters}
            | dict(zip(parameters, given, strict=False))
        )
        own.pop("return", None)
        self._run(function.body, own)
        return own.get("return", {_UNKNOWN})


def _joined(glue: str, parts: list[set[str]]) -> set[str]:
    texts = (glue.join(each) for each in islice(product(*map(sorted, parts)), _MOST_TEXTS))
    return {text if len(text) < 1 << 12 else _UNKNOWN for text in texts}
