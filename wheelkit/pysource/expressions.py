"""Walks one statement's expressions, notes their events and gives their possible texts."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, MutableMapping
from typing import NamedTuple

from wheelkit.pysource import events, texts
from wheelkit.pysource.events import Event, Handler, Kind, Mark
from wheelkit.pysource.handlers import last_name
from wheelkit.pysource.statements import Parsed
from wheelkit.pysource.texts import (
    ANYTHING,
    FUNCTION,
    HANDLE,
    NOTHING,
    SEARCHED,
    UNKNOWN,
    Texts,
    joined,
    union,
)

Names = MutableMapping[str, Texts]
# The module through which `repair` sends a package's preloads.
PRELOADS_MODULE = "__wheelkit_preloads_"

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(events.OPENERS, "open"),
    **dict.fromkeys(events.IMPORTERS, "import"),
    **dict.fromkeys(events.FOLDER_ADDERS, "folder"),
    **dict.fromkeys(events.LOOKUPS, "lookup"),
    **dict.fromkeys(events.LISTINGS, "listing"),
    **dict.fromkeys(events.QUESTIONS, "question"),
}
# Such as `cdll["libfoo.so"]`, with the function that does the same.
_SUBSCRIPTS: dict[str, tuple[Kind, str]] = {
    "environ": ("variable", "getenv"),
    "cdll": ("open", "CDLL"),
    "windll": ("open", "WinDLL"),
}
_ADDS_TO_OWNER = ("append", "extend", "add", "insert", "update")
_PATH_MODULES = ("os", "path", "pathlib", "glob")


class Context(NamedTuple):
    """Where the walk is."""

    names: Names
    # Every event here starts as a copy of this one.
    model: Event
    # A branch may leave a name as it was, so an assignment adds to its texts.
    is_in_branch: bool = False

    def guarded_by(self, handlers: tuple[Handler, ...]) -> Context:
        if not handlers:
            return self
        return self.where(handlers=(handlers, *self.model.handlers))

    def marked(self, mark: Mark) -> Context:
        return self.where(marks=self.model.marks | {mark})

    def in_branch(self) -> Context:
        return self.where(is_certain=False)._replace(is_in_branch=True)

    def where(self, **fields: object) -> Context:
        return self._replace(model=self.model._replace(**fields))  # type: ignore[arg-type]

    def bind(self, name: str, values: Texts) -> None:
        self.names[name] = union([values, self.names.get(name, ()) if self.is_in_branch else ()])


class Evaluator:
    """For one parsed statement. `enter` walks a function of the file, if the call is to one."""

    def __init__(
        self,
        parsed: Parsed,
        context: Context,
        found: list[Event],
        enter: Callable[[Event, Context], Texts | None],
    ) -> None:
        self._parsed, self._context = parsed, context
        self._found, self._enter = found, enter
        # Before Python 3.12, positions inside an f-string are unreliable.
        self._f_string_depth = 0

    def note(self, kind: Kind, node: ast.expr | ast.stmt, about: Iterable[str]) -> Event:
        span = None if self._f_string_depth else self._parsed.span_of(node)
        model = self._context.model
        line = model.line + node.lineno - 1
        return model._replace(kind=kind, line=line, texts=tuple(sorted(about)), span=span)

    def assign(self, target: ast.expr, values: Texts) -> None:
        match target:
            case ast.Tuple(items) | ast.List(items):
                for item in items:
                    self.assign(item, values)
            case ast.Subscript(owner, ast.Constant("PATH")) if last_name(owner) == "environ":
                folders = [folder for text in values for folder in text.split(";")]
                self._found.append(self.note("path", target, folders))
            case ast.Subscript(owner):
                self._add_to(owner, values)
            case _:
                self._context.bind(_variable(target), values)

    def texts_of(self, node: ast.AST | None) -> Texts:
        match node:
            case ast.Constant(str(text)):
                return frozenset({text})
            case None | ast.Constant():
                return NOTHING
            case ast.Name(name):
                return self._context.names.get(name, ANYTHING)
            case ast.Attribute():
                return self._attribute(node)
            case ast.Call():
                return self._call(node)
            case ast.BinOp():
                return self._operation(node)
            case ast.JoinedStr(parts):
                self._f_string_depth += 1
                result = joined("", self._each(parts))
                self._f_string_depth -= 1
                return result
            case ast.Subscript(ast.Attribute(path, "parents"), ast.Constant(int(up))) if up < 16:
                return joined("/", [self.texts_of(path), frozenset({"/".join([".."] * (up + 1))})])
            case ast.Subscript(owner, key) if last_name(owner) in _SUBSCRIPTS:
                (kind, name), about = _SUBSCRIPTS[last_name(owner)], self.texts_of(key)
                self._found.append(self.note(kind, node, about)._replace(span=None, name=name))
                return self.texts_of(owner)
            case ast.Subscript(ast.Dict(keys, values), ast.Constant(key)):
                pairs = zip(keys, values, strict=True)
                return union(self.texts_of(v) for k, v in pairs if getattr(k, "value", key) == key)
            case ast.Subscript(value) | ast.Starred(value) | ast.FormattedValue(value):
                return self.texts_of(value)
            case ast.List(items) | ast.Tuple(items) | ast.Set(items) | ast.BoolOp(_, items):
                return union(self._each(items))
            case ast.Dict(keys, values):
                return union(self._each([*keys, *values]))
            case ast.IfExp(test, one, other):
                return union(self._each([test, one, other])[1:])
            case ast.NamedExpr(target, value):
                self.assign(target, result := self.texts_of(value))
                return result
            case ast.ListComp(item, loops) | ast.GeneratorExp(item, loops):
                for loop in loops:
                    self.assign(loop.target, self.texts_of(loop.iter))
                    self._each(loop.ifs)
                return self.texts_of(item)
            case ast.Lambda(_, body):
                self._unknown_caller(node).texts_of(body)
                return ANYTHING
        # The outcome of a search, or a variable, stays one under `not`, `is None` and the like.
        inner = union(self._each(ast.iter_child_nodes(node))) if node else NOTHING
        return ANYTHING | (inner & {SEARCHED, texts.OUTSIDE})

    def pass_on(self, functions: Texts, taker: str, node: ast.expr) -> None:
        """Code that is given a function may call it at any time, and survive its failure."""
        if events.is_harmless_taker(taker):
            return
        for name in _function_names(functions):
            event = self._unknown_caller(node).note("call", node, ())
            self._found.append(event._replace(name=name, span=None, marks=frozenset({"passed"})))

    def _unknown_caller(self, node: ast.expr) -> Evaluator:
        line = self._context.model.line + node.lineno - 1
        context = self._context.in_branch().guarded_by((Handler(line),))
        return Evaluator(self._parsed, context, self._found, self._enter)

    def _each(self, nodes: Iterable[ast.AST | None]) -> list[Texts]:
        return [self.texts_of(node) for node in nodes]

    def _add_to(self, owner: ast.expr, values: Texts) -> None:
        self._context.in_branch().bind(_variable(owner), values)

    def _attribute(self, node: ast.Attribute) -> Texts:
        owner, name = self.texts_of(node.value), node.attr
        if known := self._context.names.get(_variable(node)):
            return known
        if name == "parent":
            return joined("/", [owner, frozenset({".."})])
        if name in ("__path__", "__file__"):
            folder = f"{UNKNOWN}/{last_name(node.value)}"
            return frozenset({f"{folder}/__init__.py" if name == "__file__" else folder})
        if name in texts.ATTRIBUTES:
            return frozenset({texts.ATTRIBUTES[name]})
        if name == "RTLD_GLOBAL":
            return frozenset({name})
        return owner if name in ("loader", "origin") else frozenset({FUNCTION + name})

    def _operation(self, node: ast.BinOp) -> Texts:
        left, right = self._each([node.left, node.right])
        has_list = any(isinstance(side, ast.List | ast.Tuple) for side in (node.left, node.right))
        if isinstance(node.op, ast.Mod):
            return texts.formatted(left, right)
        if isinstance(node.op, ast.Div):
            return joined("/", [left, right])
        if isinstance(node.op, ast.Add) and not has_list:
            # Two names may hold texts, or lists of them.
            are_names = isinstance(node.left, ast.Name) and isinstance(node.right, ast.Name)
            are_several = are_names and len(left) + len(right) > 2
            return joined("", [left, right]) | (left | right if are_several else NOTHING)
        return union([left, right])

    def _call(self, call: ast.Call) -> Texts:
        function, marks = _unwrapped(call.func)
        arguments: dict[int | str, Texts] = dict(enumerate(self._each(call.args)))
        for keyword in call.keywords:
            arguments[keyword.arg or ""] = self.texts_of(keyword.value)
        owner = None
        if isinstance(function, ast.Attribute):
            names = [function.attr]
            if last_name(function.value) not in _PATH_MODULES or function.attr in _ADDS_TO_OWNER:
                owner = self.texts_of(function.value)
            if function.attr in _ADDS_TO_OWNER:
                self._add_to(function.value, union(arguments.values()))
            if last_name(function.value) not in ("self", "cls"):
                marks |= {"attribute"}
        else:
            names = _function_names(self.texts_of(function)) or [last_name(function)]
        if any("RTLD_GLOBAL" in values for values in arguments.values()):
            marks |= {"global"}
        event = self.note("call", call.func, ())
        event = event._replace(arguments=arguments, marks=event.marks | marks)
        return union(self._call_of(event._replace(name=name), call, owner) for name in names)

    def _call_of(self, event: Event, call: ast.Call, owner: Texts | None) -> Texts:
        name, arguments = event.name, list(event.arguments.values())
        if opened := [text[1:] for text in owner or () if text.startswith(HANDLE)]:
            self._found.append(event._replace(kind="use", texts=tuple(opened)))
            return ANYTHING
        if (result := self._enter(event, self._context)) is not None:
            return result
        kind = _KINDS.get(name, "call")
        needs_no_argument = kind in ("question", "listing") or name == "load_module"
        if kind == "call" or not (arguments or needs_no_argument):
            self._found.append(event._replace(texts=_dotted_parts(call.func)))
            self.pass_on(union(arguments), name, call)
            return texts.result_of_call(name, owner, arguments)

        about = arguments[-1 if name == "load_dynamic" else 0] if arguments else owner or ANYTHING
        if kind == "import":
            about = self._imported(event, about)
        self._found.append(event._replace(kind=kind, texts=tuple(sorted(about - {SEARCHED}))))
        if name in events.CTYPES_OPENERS:
            return frozenset(HANDLE + text for text in about)
        if kind in ("question", "listing") and "forgiven" not in event.marks:
            return texts.result_of_call(name, owner, arguments) | {SEARCHED}
        return about if kind == "open" else texts.result_of_call(name, owner, arguments)

    def _imported(self, event: Event, modules: Texts) -> Texts:
        """The absolute names that a call of `import_module` or `__import__` may import."""
        given, own = event.arguments, self._context.names["__package__"]
        if event.name == "__import__":
            if 4 in given or "level" in given:
                modules |= joined(".", [own, modules])
            listed = given.get(3) or given.get("fromlist")
            return modules | (joined(".", [modules, listed]) if listed else NOTHING)
        packages = given.get(1) or given.get("package")
        names = set()
        for module in modules:
            if module.startswith("."):
                level = len(module) - len(module.lstrip("."))
                names |= {absolute(texts.plain(p), level, module[level:]) for p in packages or own}
            else:
                names.add(module)
        return frozenset(names)


def absolute(package: str, level: int, name: str | None) -> str:
    """The module that a relative import in this package means."""
    parts = package.split(".")
    parent = parts[: max(len(parts) - level + 1, 0)] if level else []
    return ".".join(filter(None, [*parent, name]))


def _variable(target: ast.expr) -> str:
    """`self.path` is a variable too, whatever the object."""
    return f".{target.attr}" if isinstance(target, ast.Attribute) else last_name(target)


def _function_names(values: Texts) -> list[str]:
    return sorted(text[1:] for text in values if text.startswith(FUNCTION))


def _dotted_parts(expression: ast.expr) -> tuple[str, ...]:
    parts = []
    while isinstance(expression, ast.Attribute):
        parts.append(expression.attr)
        expression = expression.value
    return (last_name(expression), *reversed(parts))


def _unwrapped(function: ast.expr) -> tuple[ast.expr, frozenset[Mark]]:
    """A call that `repair` has edited is marked "wrapped", and "forgiven" if it no longer fails."""
    match function:
        case ast.Call(
            ast.Attribute(ast.Call(ast.Name("__import__"), [ast.Constant(str(module))])),
            [original],
            keywords,
        ) if module.startswith(PRELOADS_MODULE):
            return original, frozenset({"wrapped"} if keywords else {"wrapped", "forgiven"})
    return function, frozenset()
