"""Tells a lasting difference between two wheels' output from one that any two runs have."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import reduce
from operator import and_
from typing import NamedTuple

Lines = Sequence[str]
# A number stays whole, as its last digit may be the only one that differs between runs.
_TOKEN = re.compile(r"-?\d[\w.:+-]*|\w+|\S")
# Aligning takes time that grows with the square of this.
_MOST_TOKENS = 2000


class Difference(NamedTuple):
    """A line of each wheel's output. One is empty if it has no counterpart."""

    before: str
    after: str


class _Token(NamedTuple):
    text: str
    line: str
    # Another run of the same wheel printed something else in its place.
    varies: bool = False


def lasting_difference(before: Sequence[Lines], after: Sequence[Lines]) -> Difference | None:
    """Each has the output of one or more runs. The order of lines does not count."""
    if any(Counter(old) == Counter(new) for old in before for new in after):
        return None
    shared = reduce(and_, map(Counter, [*before, *after]))
    old, new = (_marked([_tokens(run, shared) for run in runs]) for runs in (before, after))
    for old_part, new_part in _differing(old, new):
        ones, others = [old[i] for i in old_part], [new[i] for i in new_part]
        steady_ones = [token for token in ones if not token.varies]
        steady_others = [token for token in others if not token.varies]
        # What varies in one wheel's runs may by chance have stayed the same in the other's.
        surplus = sum(token.varies for token in others) - sum(token.varies for token in ones)
        if len(steady_ones) > max(surplus, 0) or len(steady_others) > max(-surplus, 0):
            old_line = _line_of(steady_ones or ones or old[max(old_part.start - 1, 0) :])
            new_line = _line_of(steady_others or others or new[max(new_part.start - 1, 0) :])
            return Difference(old_line, new_line)
    return None


def _tokens(lines: Lines, shared: Counter[str]) -> list[_Token]:
    """Those of the lines that not every run printed."""
    own = (Counter(lines) - shared).elements()
    return [_Token(text, line) for line in own for text in _TOKEN.findall(line)][:_MOST_TOKENS]


def _marked(runs: Sequence[list[_Token]]) -> list[_Token]:
    """The first run's tokens, marked where the others disagree."""
    first, varying = runs[0], set[int]()
    for other in runs[1:]:
        for part, _ in _differing(first, other):
            # What only the other run has lies between two tokens.
            varying.update(part or (part.start - 1, part.start))
    return [token._replace(varies=index in varying) for index, token in enumerate(first)]


def _differing(one: Sequence[_Token], other: Sequence[_Token]) -> list[tuple[range, range]]:
    texts = [[token.text for token in tokens] for tokens in (one, other)]
    steps = SequenceMatcher(None, texts[0], texts[1], autojunk=False).get_opcodes()
    return [(range(i, j), range(k, m)) for kind, i, j, k, m in steps if kind != "equal"]


def _line_of(tokens: Sequence[_Token]) -> str:
    return tokens[0].line if tokens else ""
