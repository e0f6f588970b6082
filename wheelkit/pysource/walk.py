"""Walks a Python file's statements, and lists its "events", such as imports and calls.

Every branch that the platform allows is taken, and the file's own functions are followed where it
calls them. Each function can also be walked alone, as other files would call it. Nothing is walked
until it is asked for, and then only once.

An expression's "texts" are the strings that it may stand for. "Unread" code could not be parsed.
"""

from __future__ import annotations

import ast
import re
from collections import ChainMap, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from wheelkit.pysource import events
from wheelkit.pysource.conditions import holds
from wheelkit.pysource.context import Context
from wheelkit.pysource.events import Event, Handler
from wheelkit.pysource.expressions import Evaluator, absolute
from wheelkit.pysource.functions import Function, functions_in
from wheelkit.pysource.handlers import ends_in_raise, handlers_of_try, handlers_of_with, last_name
from wheelkit.pysource.statements import (
    DEEPEST_BLOCK,
    Parsed,
    Statement,
    decode,
    grouped,
    statements,
)
from wheelkit.pysource.texts import (
    ANYTHING,
    FIRST_PARAMETER,
    FUNCTION,
    NOTHING,
    OUTSIDE,
    SEARCHED,
    Texts,
    joined,
    union,
)

# A larger file counts as unread. docs/archives.md states this limit.
LARGEST_FILE = 16 << 20
# Following calls may walk this many times the file's size, and this many characters more.
_ALLOWANCE_FACTOR = 4
_EXTRA_ALLOWANCE = 1 << 17

_WORD = re.compile(r"\w+")
_CALLED_WORD = re.compile(r"\b(\w+)\s*\(")
_LOADING_WORDS = {"import", "except", *events.IMPORTERS, *events.OPENERS, *events.FOLDER_ADDERS}
_LEAVES = re.compile(r"(?:^|[:;])\s*(return|continue|break)\b", re.M)
_IS_NEGATIVE = re.compile(r"if\s+(not\b|.*\bis None$)", re.S)
# What a function returns is bound to this name, which no real variable can have.
_RESULT = "return"
# The template of an event with no branch and no handler around it.
_CERTAIN_CALL = Event("call", 0, (), is_certain=True)


class _Test(NamedTuple):
    """What is known of the condition of an `if`."""

    # Whether the condition is true. It is None unless the platform decides it.
    verdict: bool | None
    # It depends on whether a file is there.
    is_search: bool
    # The block raises because an earlier search found no file, or an environment variable is unset.
    is_demand: bool


class PythonFile:
    def __init__(
        self, source: bytes, module: str, location: str, markers: Mapping[str, str]
    ) -> None:
        """`location` is where the file is installed, and `markers` describe the platform."""
        self.module = module
        self._markers = markers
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
        self._events_by_function: dict[Function, list[Event]] = {}
        # How many more characters may be walked in following calls.
        self._allowance = _ALLOWANCE_FACTOR * len(self.text) + _EXTRA_ALLOWANCE
        # The walk that is under way: its events so far, the functions that it is in, and its depth.
        self._found: list[Event] = []
        self._entered: list[Function] = []
        self._depth = 0

    @cached_property
    def at_import(self) -> list[Event]:
        """The events of importing the file, in the order in which they happen."""
        if self._is_too_large:
            return [Event("unread", 1, ("*",), handlers=((Handler(1),),))]
        self._found = []
        start = Context(self._globals, _CERTAIN_CALL)
        for clauses in grouped(statements(self.text)):
            self._walk_group(clauses, start.where(top_line=clauses[0].line))
        return self._found

    def events_of(self, function: Function) -> list[Event]:
        """The events of the function when other code calls it.

        In their texts, each parameter is one character, counted from `FIRST_PARAMETER`.
        """
        if function not in self._events_by_function:
            _ = self.at_import  # That walk gives the global names their values.
            self._found = []
            self._events_by_function[function] = self._found
            placeholders = {
                name: frozenset({chr(FIRST_PARAMETER + number % 256)})
                for number, name in enumerate(function.parameters)
            }
            self._walk_function(function, placeholders, Context(self._globals, _CERTAIN_CALL))
        return self._events_by_function[function]

    # --- The file's functions

    @cached_property
    def functions(self) -> dict[str, list[Function]]:
        """The file's functions by name, including methods and nested functions."""
        by_name = defaultdict(list)
        for function in functions_in(statements(self.text)):
            by_name[function.name].append(function)
        return dict(by_name)

    def functions_with(self, words: Iterable[str]) -> list[Function]:
        """The functions whose text has any of the words, in the file's order."""
        found: set[Function] = set()
        for word in words:
            found.update(self._functions_by_word.get(word, ()))
        return sorted(found, key=lambda function: function.statement.line)

    def _all_functions(self) -> Iterator[Function]:
        return chain.from_iterable(self.functions.values())

    @cached_property
    def _functions_by_word(self) -> dict[str, list[Function]]:
        by_word = defaultdict(list)
        for function in self._all_functions():
            for word in set(_WORD.findall(function.statement.whole_text)):
                by_word[word].append(function)
        return by_word

    @cached_property
    def _function_by_line(self) -> dict[int, Function]:
        return {function.statement.line: function for function in self._all_functions()}

    # --- Blocks

    def _walk_block(self, parent: Statement, context: Context) -> None:
        if self._depth >= DEEPEST_BLOCK:
            self._note_unread(parent.whole_text, context.where(line=parent.line))
            return
        self._depth += 1
        for clauses in grouped(parent.body()):
            context = self._walk_group(clauses, context)
        self._depth -= 1

    def _walk_group(self, clauses: Sequence[Statement], context: Context) -> Context:
        """Walks a statement with its further clauses. Returns the context of what follows it."""
        first, *further = clauses
        if first.keyword == "if":
            return self._walk_branches(clauses, context)
        if first.keyword == "def":
            self._define(first, context)
            return context
        if first.keyword == "class":
            self._walk_block(first, context)
            context.bind(first.name, frozenset({FUNCTION + first.name}))
            return context
        if not first.keyword:
            self._walk_simple(first, context)
            return context

        if first.keyword == "try":
            self._walk_block(first, _inside_try(first, further, context))
        else:
            self._walk_block(first, self._walk_header(first, context))
        for clause in further:
            branch = context.in_branch()
            if clause.keyword == "except":
                branch = branch.marked("handling")
            self._walk_block(clause, branch)
        may_leave = any(_LEAVES.search(clause.whole_text) for clause in clauses)
        return context.where(is_certain=False) if may_leave else context

    def _walk_branches(self, clauses: Sequence[Statement], context: Context) -> Context:
        """Walks an `if` with its `elif` and `else` clauses. Returns the context of what follows."""
        inner = context
        after = context
        for clause in clauses:
            test = self._walk_test(clause, inner)
            if test.verdict is False:
                continue
            if test.verdict is None:
                inner = inner.in_branch()
            if test.is_search:
                inner = inner.where(follows_search=True)
            self._walk_block(clause, inner.marked("required") if test.is_demand else inner)
            if _LEAVES.search(clause.whole_text):
                follows_search = after.model.follows_search or test.is_search
                after = after.where(is_certain=False, follows_search=follows_search)
            if test.verdict:
                break
        return after

    def _walk_test(self, clause: Statement, context: Context) -> _Test:
        if clause.keyword == "else":
            return _Test(True, is_search=False, is_demand=False)
        context = context.marked("tested")
        # A check such as `if not exists(path): raise ...` is marked "required".
        if _IS_NEGATIVE.match(clause.text) and ends_in_raise(clause):
            context = context.marked("required")
        parsed = clause.parse()
        values = self._evaluate(clause, parsed, context)

        verdict = None
        if parsed and isinstance(parsed.nodes[0], ast.If):
            verdict = holds(parsed.nodes[0].test, self._markers, self.module)
        if "required" not in context.model.marks:
            return _Test(verdict, is_search=SEARCHED in values, is_demand=False)
        # If the condition itself calls `exists` or the like, that call has the "required" mark, and
        # the block does not need it too.
        tests_earlier_search = SEARCHED in values and "(" not in clause.text
        return _Test(verdict, is_search=False, is_demand=tests_earlier_search or OUTSIDE in values)

    def _walk_header(self, statement: Statement, context: Context) -> Context:
        """Walks the first line of a loop, `with` or `match`. Returns the context of its block."""
        if statement.keyword in ("match", "case"):
            return context.in_branch()
        parsed = statement.parse()
        values = self._evaluate(statement, parsed, context)
        if statement.keyword != "with":
            follows_search = context.model.follows_search or SEARCHED in values
            return context.in_branch().where(follows_search=follows_search)

        node = parsed.nodes[0] if parsed else None
        if not isinstance(node, ast.With | ast.AsyncWith):
            # A context manager that cannot be read may swallow anything.
            return context.guarded_by((Handler(statement.line),))
        managers = [item.context_expr for item in node.items]
        return context.guarded_by(handlers_of_with(managers, statement.line))

    def _define(self, definition: Statement, context: Context) -> None:
        """Binds a function's name, and notes each decorator that may catch its errors."""
        context.bind(definition.name, frozenset({FUNCTION + definition.name}))
        function = self._function_by_line.get(definition.line)
        if function is None:
            return
        for decorator in function.decorators:
            if events.is_harmless_taker(_decorator_name(decorator)):
                continue
            model = context.in_unknown_code(decorator.line).model
            self._found.append(
                model._replace(line=decorator.line, name=function.name, marks=frozenset({"passed"}))
            )

    # --- Single statements

    def _walk_simple(self, statement: Statement, context: Context) -> None:
        text = statement.text
        is_decorator = text.startswith("@")
        # A string with "import" in it is parsed, as an import may follow it after a semicolon.
        is_docstring = text.startswith(('"""', "'''")) and "import" not in text
        if not is_decorator and not is_docstring:
            self._evaluate(statement, statement.parse(), context)

    def _evaluate(self, statement: Statement, parsed: Parsed | None, context: Context) -> Texts:
        """Notes a statement's events. Returns the texts of its condition or of its loop's items."""
        context = context.where(line=statement.line)
        if parsed is not None:
            depth = self._depth
            entered_count = len(self._entered)
            try:
                return union([self._evaluate_node(node, parsed, context) for node in parsed.nodes])
            except RecursionError:
                self._depth = depth
                del self._entered[entered_count:]
        self._note_unread(statement.text, context)
        return ANYTHING

    def _evaluate_node(self, node: ast.stmt, parsed: Parsed, context: Context) -> Texts:
        if isinstance(node, ast.Assert):
            context = context.marked("required")
        elif isinstance(node, ast.Expr):
            context = context.marked("dropped")
        evaluator = Evaluator(parsed, context, self._found, self._follow_call)
        match node:
            case ast.Import() | ast.ImportFrom():
                self._note_import(node, evaluator, context)
            case ast.Assign(targets, value):
                values = evaluator.texts_of(value)
                for target in targets:
                    evaluator.assign(target, values)
            case ast.AnnAssign(target, _, ast.expr() as value):
                evaluator.assign(target, evaluator.texts_of(value))
            case ast.AugAssign(target, _, value):
                # `+=` may extend a list, or join two texts.
                old = evaluator.texts_of(target)
                new = evaluator.texts_of(value)
                evaluator.assign(target, union([old, new, joined("", [old, new])]))
            case ast.For(target, items) | ast.AsyncFor(target, items):
                values = evaluator.texts_of(items)
                evaluator.assign(target, values)
                return values
            case ast.If(test) | ast.While(test):
                return evaluator.texts_of(test)
            case ast.Return(value):
                context.in_branch().bind(_RESULT, evaluator.texts_of(value))
            case ast.Raise(ast.Call(error, [message, *_])):
                event = evaluator.event_at("raise", node, evaluator.texts_of(message))
                self._found.append(event._replace(name=last_name(error)))
            case _:
                evaluator.texts_of(node)
        return ANYTHING

    def _note_import(
        self, node: ast.Import | ast.ImportFrom, evaluator: Evaluator, context: Context
    ) -> None:
        if isinstance(node, ast.Import):
            modules = [alias.name for alias in node.names]
        else:
            base = absolute(self._package, node.level, node.module)
            modules = [base]
            # Each imported name may be a module or a function.
            for alias in node.names:
                if alias.name != "*":
                    modules.append(f"{base}.{alias.name}")
                context.bind(alias.asname or alias.name, frozenset({FUNCTION + alias.name}))
        event = evaluator.event_at("import", node, ())
        self._found.append(event._replace(texts=tuple(modules)))
        if node.names[0].name == "*" and event.handlers:
            # `import *` also imports whichever modules the package's `__all__` lists.
            self._found.append(event._replace(name="*", texts=(f"{modules[0]}.*",), span=None))

    def _note_unread(self, text: str, context: Context) -> None:
        """Notes code that cannot be parsed, judging by its words alone.

        If it may load something, it may also survive a failure.
        """
        words = set(_WORD.findall(text))
        if not words.isdisjoint(_LOADING_WORDS):
            context = context.in_unknown_code(context.model.line)
            self._found.append(context.model._replace(kind="unread", texts=tuple(sorted(words))))
        for name in sorted(set(_CALLED_WORD.findall(text))):
            self._found.append(context.model._replace(name=name, marks=frozenset({"passed"})))

    # --- Calls of the file's own functions

    def _follow_call(self, call: Event, context: Context) -> Texts | None:
        """Walks the called function and returns the texts of its result.

        Returns None if the function is not the file's own, or is not followed.
        """
        if "attribute" in call.marks:
            return None
        namesakes = self.functions.get(call.name, ())
        if len(namesakes) != 1:
            return None
        function = namesakes[0]
        if function in self._entered or not function.is_worth_following:
            return None
        self._allowance -= function.statement.end - function.statement.head.start
        if self._allowance < 0:
            return None
        self._found.append(call._replace(marks=call.marks | {"followed"}))
        inner = context.where(caller=call, marks=frozenset())
        return self._walk_function(function, function.given(call), inner)

    def _walk_function(
        self, function: Function, arguments: dict[str, Texts], context: Context
    ) -> Texts:
        """Walks the function's body and returns the texts of its result."""
        local_names = {**arguments, _RESULT: NOTHING}
        self._entered.append(function)
        inner = context._replace(names=ChainMap(local_names, context.names), is_in_branch=False)
        self._walk_block(function.statement, inner)
        self._entered.pop()
        return local_names[_RESULT] or ANYTHING


def _inside_try(start: Statement, clauses: Sequence[Statement], context: Context) -> Context:
    """The context of the block of a `try`."""
    handlers = handlers_of_try(start, clauses)
    may_be_cut_short = any(handler.raises is None for handler in handlers)
    if may_be_cut_short:
        context = context._replace(is_in_branch=True)
    return context.guarded_by(handlers)


def _decorator_name(decorator: Statement) -> str:
    """The last part of its name, such as "wraps" for `@functools.wraps(function)`."""
    dotted_name = re.split(r"[(\s]", decorator.text[1:].strip())[0]
    return dotted_name.rpartition(".")[2]
