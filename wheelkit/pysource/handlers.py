"""Which exceptions a `try` or a `with` may stop."""

import ast
import re
from collections.abc import Sequence
from itertools import islice

from wheelkit.pysource.events import (
    ANY_ERROR,
    PACKAGE_IS_MISSING,
    Handler,
    caught_classes,
    raised_classes,
)
from wheelkit.pysource.statements import Statement

_EXITS = re.compile(r"(sys\.|os\.)?(exit|_exit|quit|abort)\s*\(")
_RAISE = re.compile(r"raise\b\s*(?:\w+\.)*(\w*)")
_LEAVES_EARLY = re.compile(r"(?:^|[:;])\s*(return|break|continue)\b", re.M)
_CAUGHT_AS = re.compile(r"\bas\s+(\w+)\s*$")
_SIBLING_IMPORT = re.compile(r"from \.(?: (?=import )|(?=(\w)))")
_LAST_NAME = re.compile(r"\b\w+\b(?!\s*\.)")
# Context managers that let every exception through. Any other one may swallow it.
_HARMLESS_MANAGER = re.compile(
    r"add_dll_directory|catch_warnings|open|chdir|as_file|redirect_std(out|err)|nullcontext"
    r"|errstate|TemporaryDirectory|\w*[lL]ock"
)


def handlers_of_try(start: Statement, clauses: Sequence[Statement]) -> tuple[Handler, ...]:
    handlers = []
    for clause in clauses:
        if clause.keyword == "except":
            handler = _handler_of_except(clause)
            fails_again = _repeats_import(start, clause)
            handlers.append(handler._replace(raises=PACKAGE_IS_MISSING) if fails_again else handler)
        elif clause.keyword == "finally" and _LEAVES_EARLY.search(clause.whole_text):
            handlers.append(Handler(clause.line))
    # No `try` stands alone, so the file was misread, and nothing is known.
    return tuple(handlers) if clauses else (Handler(start.line),)


def handlers_of_with(managers: Sequence[ast.expr], line: int) -> tuple[Handler, ...]:
    handlers = []
    for manager in managers:
        name = last_name(manager.func if isinstance(manager, ast.Call) else manager)
        if name == "suppress" and isinstance(manager, ast.Call):
            handlers.append(Handler(line, caught_classes(map(last_name, manager.args))))
        elif not _HARMLESS_MANAGER.fullmatch(name):
            handlers.append(Handler(line))
    return tuple(handlers)


def last_name(expression: ast.AST) -> str:
    """`CDLL` for `ctypes.CDLL`."""
    if isinstance(expression, ast.Attribute):
        return expression.attr
    return expression.id if isinstance(expression, ast.Name) else ""


def ends_in_raise(block: Statement) -> bool:
    return _always_raises(block, "") is not None


def _handler_of_except(clause: Statement) -> Handler:
    text = clause.text.removeprefix("except")
    caught_as = _CAUGHT_AS.search(text)
    names = _LAST_NAME.findall(text[: caught_as.start()] if caught_as else text)
    raises = _always_raises(clause, caught_as[1] if caught_as else "")
    return Handler(clause.line, caught_classes(names), raises)


def _repeats_import(start: Statement, clause: Statement) -> bool:
    """`from . import ext`, and then only `import ext`, for a file that is also run as a script."""
    tried, handled = ([each.text.strip() for each in islice(b.body(), 2)] for b in (start, clause))
    if len(tried) != 1 or not (found := _SIBLING_IMPORT.match(tried[0])):
        return False
    return handled == [("from " if found[1] else "") + tried[0][found.end() :]]


def _always_raises(block: Statement, caught: str) -> frozenset[str] | None:
    """The new classes that the block ends with; None if it may end without an exception."""
    body = list(block.body())
    if not body or body[-1].keyword or _LEAVES_EARLY.search(block.whole_text):
        return None
    if _EXITS.match(body[-1].text):
        return frozenset({"SystemExit"})
    found = _RAISE.match(body[-1].text)
    if found is None:
        return None
    if any(statement.keyword and "raise" in statement.whole_text for statement in body):
        return frozenset({ANY_ERROR})
    return frozenset() if found[1] in ("", caught) else raised_classes(found[1])
