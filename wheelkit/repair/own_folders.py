"""Reads which of the wheel's folders its own Python code adds to the DLL search."""

from __future__ import annotations

import re
import tokenize
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from wheelkit.repair.init_patch import PLAIN_STRING, UNTOKENIZABLE, tokens_of

_LOADING_CALLS = re.compile(rb"add_dll_directory|(Add|Set)DllDirectory")
_OWN_LOCATION = frozenset({"__file__", "__path__", "__spec__"})
_BINDINGS = ("=", ":=", "+=", "in")
_Statement = list[tokenize.TokenInfo]


def adds_any_folder(source: bytes) -> bool:
    return any(map(_adds_folder, _statements(source)))


def added_path_parts(source: bytes) -> set[str]:
    """The lower-case parts of the paths that the file makes from its own location and adds.

    Many packages add only a toolkit's `bin`, which says nothing of a `bin` in the wheel.
    """
    statements = list(_statements(source))
    derived, known = set(_OWN_LOCATION), 0
    own: list[_Statement] = []
    while known < len(derived):
        known = len(derived)
        own = [each for each in statements if any(token.string in derived for token in each)]
        derived.update(name for each in own for name in _bound_names(each))
    if not any(map(_adds_folder, own)):
        return set()
    texts = (token.string for each in own for token in each if PLAIN_STRING.match(token.string))
    paths = (text.lstrip("rRuU").strip("'\"").lower() for text in texts)
    return {part for path in paths for part in re.split(r"[/\\]+", path)}


def _statements(source: bytes) -> Iterator[_Statement]:
    if not _LOADING_CALLS.search(source):
        return
    statement: _Statement = []
    with suppress(*UNTOKENIZABLE):
        for token in tokens_of(source):
            statement.append(token)
            if token.type == tokenize.NEWLINE:
                yield statement
                statement = []


def _adds_folder(statement: _Statement) -> bool:
    names = (token.string for token in statement if token.type == tokenize.NAME)
    return any(_LOADING_CALLS.match(name.encode()) for name in names)


def _bound_names(statement: _Statement) -> Iterator[str]:
    for token, following in pairwise(statement):
        if token.type == tokenize.NAME and following.string in _BINDINGS:
            yield token.string
