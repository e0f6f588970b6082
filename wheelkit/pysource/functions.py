"""The functions that a Python file defines."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from wheelkit.pysource.events import Event
from wheelkit.pysource.statements import DEEPEST_BLOCK, Statement
from wheelkit.pysource.texts import ANYTHING, Texts

_ABOUT_LOADING = re.compile(r"(?i)import|except|suppress|load|dll|dlopen|path|__file__|\.so\b")
_SHORT_FUNCTION = 300


@dataclass(eq=False)
class Function:
    statement: Statement
    # The name of a method's class. It is empty for any other function.
    owner: str
    decorators: list[Statement] = field(default_factory=list)

    @property
    def name(self) -> str:
        """The name by which other code calls it. For a constructor, that is its class's name."""
        is_constructor = self.statement.name in ("__init__", "__new__")
        return self.owner if self.owner and is_constructor else self.statement.name

    @property
    def is_called_unseen(self) -> bool:
        """Whether Python may call it without its name being written, as it does for a property."""
        return self._has_decorator("property") or self.statement.name.startswith("__")

    @cached_property
    def is_worth_following(self) -> bool:
        """Whether it may load something or work out a path.

        A short function always counts, since it may pass its arguments on to one that does.
        """
        text = self.statement.whole_text
        return len(text) <= _SHORT_FUNCTION or bool(_ABOUT_LOADING.search(text))

    @cached_property
    def parameters(self) -> dict[str, int | None]:
        """Maps each parameter to its position in a call, or to None. `self` is left out."""
        parsed = self.statement.parse()
        definition = parsed.nodes[0] if parsed else None
        if not isinstance(definition, ast.FunctionDef | ast.AsyncFunctionDef):
            return {}
        declared = definition.args
        positional = declared.posonlyargs + declared.args
        if self.owner and not self._has_decorator("staticmethod"):
            positional = positional[1:]

        positions: dict[str, int | None] = {
            parameter.arg: position for position, parameter in enumerate(positional)
        }
        for parameter in (declared.vararg, declared.kwarg, *declared.kwonlyargs):
            if parameter:
                positions[parameter.arg] = None
        return positions

    def given(self, call: Event) -> dict[str, Texts]:
        """The strings that a call may pass for each parameter."""
        given = {}
        for name, position in self.parameters.items():
            if position is not None and position in call.arguments:
                given[name] = call.arguments[position]
            else:
                given[name] = call.arguments.get(name, ANYTHING)
        return given

    def _has_decorator(self, word: str) -> bool:
        return any(word in decorator.text for decorator in self.decorators)


def functions_in(
    block: Iterable[Statement], owner: str = "", depth_left: int = DEEPEST_BLOCK
) -> Iterator[Function]:
    """Yields the functions of the block and of its inner blocks. `owner` is the class around it."""
    decorators: list[Statement] = []
    for statement in block:
        if not statement.keyword and statement.text.startswith("@"):
            decorators.append(statement)
            continue
        if statement.keyword == "def":
            yield Function(statement, owner, decorators)
        decorators = []
        if statement.keyword and depth_left and statement.has_in_block("def "):
            yield from functions_in(statement.body(), _owner_in(statement, owner), depth_left - 1)


def _owner_in(statement: Statement, outer_owner: str) -> str:
    """The class whose methods are the functions in the statement's block, if there is one."""
    if statement.keyword == "class":
        return statement.name
    if statement.keyword == "def":
        return ""
    return outer_owner
