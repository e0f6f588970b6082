"""Walks a Python file into events. Every branch that the platform allows is taken.

The file's own functions are followed where it calls them. Each function can also be walked alone,
as other files would call it. Nothing is walked until it is asked for, and then only once.
"""

from __future__ import annotations

import ast
import re
from collections import ChainMap, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from wheelkit.pysource import events
from wheelkit.pysource.conditions import holds
from wheelkit.pysource.events import Event, Handler
from wheelkit.pysource.expressions import Context, Evaluator, absolute
from wheelkit.pysource.handlers import ends_in_raise, handlers_of_try, handlers_of_with, last_name
from wheelkit.pysource.statements import Parsed, Statement, decode, statements
from wheelkit.pysource.texts import (
    ANYTHING,
    FIRST_PARAMETER,
    FUNCTION,
    OUTSIDE,
    SEARCHED,
    Texts,
    joined,
    union,
)

# docs/archives.md states these limits. What lies past one counts as unread.
LARGEST_FILE = 16 << 20
DEEPEST_BLOCK = 60
# Following calls may cost this many times the file's size, and a little more.
_CALL_ALLOWANCE, _SMALL_FILE = 4, 1 << 17

_CONTINUES = {
    "if": ("elif", "else"),
    "for": ("else",),
    "while": ("else",),
    "try": ("except", "else", "finally"),
}
_WORD = re.compile(r"\w+")
_CALLED_WORD = re.compile(r"\b(\w+)\s*\(")
_LOADING_WORDS = {"import", "except", *events.IMPORTERS, *events.OPENERS, *events.FOLDER_ADDERS}
_ABOUT_LOADING = re.compile(r"(?i)import|except|suppress|load|dll|dlopen|path|__file__|\.so\b")
_SHORT_FUNCTION = 300
_LEAVES = re.compile(r"(?:^|[:;])\s*(return|continue|break)\b", re.M)
_IS_NEGATIVE = re.compile(r"if\s+(not\b|.*\bis None$)", re.S)
_RESULT = "return"


class _Test(NamedTuple):
    """What is known of the condition of an `if`."""

    # None unless the platform decides it.
    verdict: bool | None
    # It depends on whether a file is there.
    is_search: bool
    # The block raises because an earlier search, or a variable, gave nothing.
    is_demand: bool


@dataclass(eq=False)
class Function:
    statement: Statement
    # The class of a method.
    owner: str
    decorators: list[Statement] = field(default_factory=list)

    @property
    def name(self) -> str:
        """By which other code calls it."""
        is_constructor = self.statement.name in ("__init__", "__new__")
        return self.owner if self.owner and is_constructor else self.statement.name

    @property
    def is_called_unseen(self) -> bool:
        """Whether Python may call it without its name being written, as it does for a property."""
        is_property = any("property" in decorator.text for decorator in self.decorators)
        return is_property or self.statement.name.startswith("__")

    @cached_property
    def is_worth_following(self) -> bool:
        """A short one may only pass its arguments on. Any other must load, or work out a path."""
        text = self.statement.whole_text
        return len(text) <= _SHORT_FUNCTION or bool(_ABOUT_LOADING.search(text))

    @cached_property
    def parameters(self) -> dict[str, int | None]:
        """Each with its position in a call, if it has one."""
        parsed = self.statement.parse()
        definition = parsed and parsed.nodes[0]
        if not isinstance(definition, ast.FunctionDef | ast.AsyncFunctionDef):
            return {}
        declared = definition.args
        names = [parameter.arg for parameter in (*declared.posonlyargs, *declared.args)]
        if self.owner and not any("staticmethod" in each.text for each in self.decorators):
            del names[:1]
        others = (declared.vararg, declared.kwarg, *declared.kwonlyargs)
        return {
            **{name: position for position, name in enumerate(names)},
            **{parameter.arg: None for parameter in others if parameter},
        }

    def given(self, call: Event) -> dict[str, Texts]:
        """The texts that a call passes for each parameter."""
        given = {}
        for name, position in self.parameters.items():
            key = position if position is not None and position in call.arguments else name
            given[name] = call.arguments.get(key, ANYTHING)
        return given


class PythonFile:
    def __init__(
        self, source: bytes, module: str, location: str, markers: Mapping[str, str]
    ) -> None:
        """`location` is where it is installed, and `markers` describe the wheel's platform."""
        self.module, self._markers = module, markers
        self._is_too_large = len(source) > LARGEST_FILE
        self.text, self.encoding = ("", "ascii") if self._is_too_large else decode(source)
        is_package = location.endswith("/__init__.py")
        self._package = module if is_package else module.rpartition(".")[0]
        self._globals: dict[str, Texts] = {
            "__file__": frozenset({location}),
            "__path__": frozenset({f"{location}/.."}),
            "__name__": frozenset({module}),
            "__package__": frozenset({self._package}),
        }
        self._allowance = _CALL_ALLOWANCE * len(self.text) + _SMALL_FILE
        self._alone: dict[Function, list[Event]] = {}
        self._found: list[Event] = []
        self._entered: list[Function] = []
        self._depth = 0

    @cached_property
    def at_import(self) -> list[Event]:
        """In the order in which they happen."""
        if self._is_too_large:
            return [Event("unread", 1, ("*",), handlers=((Handler(1),),))]
        self._found = []
        start = Context(self._globals, Event("call", 0, (), is_certain=True))
        for clauses in grouped(statements(self.text)):
            self._group(clauses, start.where(top_line=clauses[0].line))
        return self._found

    def events_of(self, function: Function) -> list[Event]:
        """When other code calls it. Its parameters stand in the texts as single characters."""
        if function not in self._alone:
            _ = self.at_import  # which gives the global names their values
            self._found = self._alone[function] = []
            parameters = {
                name: frozenset({chr(FIRST_PARAMETER + number % 256)})
                for number, name in enumerate(function.parameters)
            }
            self._run(
                function, parameters, Context(self._globals, Event("call", 0, (), "", (), True))
            )
        return self._alone[function]

    @cached_property
    def functions(self) -> dict[str, list[Function]]:
        """Methods and nested functions too."""
        by_name = defaultdict(list)
        for function in _functions_in(statements(self.text), "", DEEPEST_BLOCK):
            by_name[function.name].append(function)
        return dict(by_name)

    def functions_with(self, words: Iterable[str]) -> list[Function]:
        """Those whose text has any of the words."""
        found = (function for word in words for function in self._by_word.get(word, ()))
        return sorted(set(found), key=lambda function: function.statement.line)

    @cached_property
    def _by_word(self) -> dict[str, list[Function]]:
        by_word = defaultdict(list)
        for namesakes in self.functions.values():
            for function in namesakes:
                for word in set(_WORD.findall(function.statement.whole_text)):
                    by_word[word].append(function)
        return by_word

    # --- Blocks

    def _block(self, parent: Statement, context: Context) -> None:
        if self._depth >= DEEPEST_BLOCK:
            self._unread(parent.whole_text, context.where(line=parent.line))
            return
        self._depth += 1
        for clauses in grouped(parent.body()):
            context = self._group(clauses, context)
        self._depth -= 1

    def _group(self, clauses: Sequence[Statement], context: Context) -> Context:
        """A statement with its further clauses. Gives the context of what follows it."""
        first = clauses[0]
        if first.keyword == "if":
            return self._branches(clauses, context)
        if first.keyword == "def":
            self._define(first, context)
            return context
        if first.keyword == "class":
            self._block(first, context)
            context.bind(first.name, frozenset({FUNCTION + first.name}))
            return context
        if first.keyword == "try":
            handlers = handlers_of_try(first, clauses[1:])
            may_be_cut_short = any(handler.raises is None for handler in handlers)
            tried = context._replace(is_in_branch=True) if may_be_cut_short else context
            self._block(first, tried.guarded_by(handlers))
        elif first.keyword:
            self._block(first, self._header(first, context))
        elif not first.text.startswith("@"):
            self._simple(first, context)
        for clause in clauses[1:]:
            in_handler = {"handling"} if clause.keyword == "except" else set()
            self._block(clause, context.in_branch().where(marks=context.model.marks | in_handler))
        may_leave = any(c.keyword and _LEAVES.search(c.whole_text) for c in clauses)
        return context.where(is_certain=False) if may_leave else context

    def _branches(self, clauses: Sequence[Statement], context: Context) -> Context:
        inner = after = context
        for clause in clauses:
            verdict, is_search, is_demand = self._test(clause, inner)
            if verdict is False:
                continue
            if verdict is None:
                inner = inner.in_branch()
            if is_search:
                inner = inner.where(follows_search=True)
            self._block(clause, inner.marked("required") if is_demand else inner)
            if _LEAVES.search(clause.whole_text):
                is_searched = after.model.follows_search or is_search
                after = after.where(is_certain=False, follows_search=is_searched)
            if verdict:
                break
        return after

    def _test(self, clause: Statement, context: Context) -> _Test:
        if clause.keyword == "else":
            return _Test(True, is_search=False, is_demand=False)
        context = context.marked("tested")
        # A question is "required" if code raises when the answer is no.
        if _IS_NEGATIVE.match(clause.text) and ends_in_raise(clause):
            context = context.marked("required")
        parsed = clause.parse()
        node = parsed and parsed.nodes[0]
        values = self._evaluate(clause, parsed, context)
        verdict = holds(node.test, self._markers, self.module) if isinstance(node, ast.If) else None
        is_required = "required" in context.model.marks
        # Where the condition itself asks the question, that question is the demand.
        is_asked_earlier = "(" not in clause.text or OUTSIDE in values
        is_demand = is_required and is_asked_earlier and not values.isdisjoint({SEARCHED, OUTSIDE})
        return _Test(verdict, SEARCHED in values and not is_required, is_demand)

    def _header(self, statement: Statement, context: Context) -> Context:
        """Gives the context of its block."""
        if statement.keyword in ("match", "case"):
            return context.in_branch()
        parsed = statement.parse()
        values = self._evaluate(statement, parsed, context)
        if statement.keyword != "with":
            is_searched = context.model.follows_search or SEARCHED in values
            return context.in_branch().where(follows_search=is_searched)
        items: list[ast.withitem] | None = getattr(parsed and parsed.nodes[0], "items", None)
        if items is None:
            return context.guarded_by((Handler(statement.line),))
        managers = [item.context_expr for item in items]
        return context.guarded_by(handlers_of_with(managers, statement.line))

    def _define(self, definition: Statement, context: Context) -> None:
        value = frozenset({FUNCTION + definition.name})
        context.bind(definition.name, value)
        for function in self._defined_at.get(definition.line, ()):
            for decorator in function.decorators:
                name = re.split(r"[(\s]", decorator.text[1:].strip())[0].rpartition(".")[2]
                if not events.is_harmless_taker(name):
                    line = decorator.line
                    passed = context.in_branch().guarded_by((Handler(line),)).model
                    marks: frozenset[events.Mark] = frozenset({"passed"})
                    self._found.append(passed._replace(line=line, name=function.name, marks=marks))

    @cached_property
    def _defined_at(self) -> dict[int, list[Function]]:
        functions = (function for namesakes in self.functions.values() for function in namesakes)
        return {function.statement.line: [function] for function in functions}

    # --- Single statements

    def _simple(self, statement: Statement, context: Context) -> None:
        is_docstring = statement.text.startswith(('"""', "'''")) and "import" not in statement.text
        if not is_docstring:
            self._evaluate(statement, statement.parse(), context)

    def _evaluate(self, statement: Statement, parsed: Parsed | None, context: Context) -> Texts:
        """Gives the texts of a condition, or of the items of a loop."""
        context = context.where(line=statement.line)
        if parsed is not None:
            state = self._depth, len(self._entered)
            try:
                return union([self._node(node, parsed, context) for node in parsed.nodes])
            except RecursionError:
                self._depth = state[0]
                del self._entered[state[1] :]
        self._unread(statement.text, context)
        return ANYTHING

    def _node(self, node: ast.stmt, parsed: Parsed, context: Context) -> Texts:
        if isinstance(node, ast.Assert):
            context = context.marked("required")
        elif isinstance(node, ast.Expr):
            context = context.marked("dropped")
        evaluator = Evaluator(parsed, context, self._found, self._enter)
        match node:
            case ast.Import() | ast.ImportFrom():
                self._import(node, evaluator, context)
            case ast.Assign(targets, value):
                values = evaluator.texts_of(value)
                for target in targets:
                    evaluator.assign(target, values)
            case ast.AnnAssign(target, _, ast.expr() as value):
                evaluator.assign(target, evaluator.texts_of(value))
            case ast.AugAssign(target, _, value):
                old, new = evaluator.texts_of(target), evaluator.texts_of(value)
                evaluator.assign(target, union([old, new, joined("", [old, new])]))
            case ast.For(target, items) | ast.AsyncFor(target, items):
                evaluator.assign(target, values := evaluator.texts_of(items))
                return values
            case ast.If(test) | ast.While(test):
                return evaluator.texts_of(test)
            case ast.Return(value):
                context.in_branch().bind(_RESULT, evaluator.texts_of(value))
            case ast.Raise(ast.Call(error, [message, *_])):
                event = evaluator.note("raise", node, evaluator.texts_of(message))
                self._found.append(event._replace(name=last_name(error)))
            case _:
                evaluator.texts_of(node)
        return ANYTHING

    def _import(
        self, node: ast.Import | ast.ImportFrom, evaluator: Evaluator, context: Context
    ) -> None:
        modules = [alias.name for alias in node.names]
        if isinstance(node, ast.ImportFrom):
            base = absolute(self._package, node.level, node.module)
            modules = [base, *(f"{base}.{name}" for name in modules if name != "*")]
            for alias in node.names:
                context.bind(alias.asname or alias.name, frozenset({FUNCTION + alias.name}))
        event = evaluator.note("import", node, ())
        self._found.append(event._replace(texts=tuple(modules)))
        if node.names[0].name == "*" and event.handlers:
            # That also imports whichever modules the package's `__all__` lists.
            self._found.append(event._replace(name="*", texts=(f"{modules[0]}.*",), span=None))

    def _unread(self, text: str, context: Context) -> None:
        """Only its words are known. If it may load something, it may also survive a failure."""
        words = set(_WORD.findall(text))
        if not words.isdisjoint(_LOADING_WORDS):
            context = context.in_branch().guarded_by((Handler(context.model.line),))
            self._found.append(context.model._replace(kind="unread", texts=tuple(sorted(words))))
        for name in sorted(set(_CALLED_WORD.findall(text))):
            self._found.append(context.model._replace(name=name, marks=frozenset({"passed"})))

    # --- Calls of the file's own functions

    def _enter(self, call: Event, context: Context) -> Texts | None:
        """What the function returns; None if it is not the file's own, or is not followed."""
        namesakes = () if "attribute" in call.marks else self.functions.get(call.name, ())
        if len(namesakes) != 1 or namesakes[0] in self._entered:
            return None
        function = namesakes[0]
        if not function.is_worth_following:
            return None
        self._allowance -= function.statement.end - function.statement.head.start
        if self._allowance < 0:
            return None
        self._found.append(call._replace(marks=call.marks | {"followed"}))
        inner = context.where(caller=call, marks=frozenset())
        return self._run(function, function.given(call), inner)

    def _run(self, function: Function, given: dict[str, Texts], context: Context) -> Texts:
        own = {**given, _RESULT: frozenset[str]()}
        self._entered.append(function)
        inner = context._replace(names=ChainMap(own, context.names), is_in_branch=False)
        self._block(function.statement, inner)
        self._entered.pop()
        return own[_RESULT] or ANYTHING


def grouped(block: Iterable[Statement]) -> Iterator[list[Statement]]:
    """Each statement together with its `elif`, `else`, `except` and `finally` clauses."""
    clauses: list[Statement] = []
    for statement in block:
        if clauses and statement.keyword not in _CONTINUES.get(clauses[0].keyword, ()):
            yield clauses
            clauses = []
        clauses.append(statement)
    if clauses:
        yield clauses


def _functions_in(block: Iterable[Statement], owner: str, depth_left: int) -> Iterator[Function]:
    decorators: list[Statement] = []
    for statement in block:
        if statement.keyword == "def":
            yield Function(statement, owner, decorators)
        is_decorator = not statement.keyword and statement.text.startswith("@")
        decorators = [*decorators, statement] if is_decorator else []
        if statement.keyword and depth_left and statement.has_in_block("def "):
            inner_owner = {"class": statement.name, "def": ""}.get(statement.keyword, owner)
            yield from _functions_in(statement.body(), inner_owner, depth_left - 1)
