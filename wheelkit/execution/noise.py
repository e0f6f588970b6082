"""Tells a lasting difference between two wheels' output from one that any two runs have.

For example, every run prints another duration, and that must not count against a repair.
"""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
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
    # The whole line that it is part of.
    line: str
    # Whether another run of the same wheel printed something else in its place.
    varies: bool = False


def lasting_difference(before: Sequence[Lines], after: Sequence[Lines]) -> Difference | None:
    """Return the first difference between two wheels' output that chance does not explain.

    Each argument has the output of one or more runs. The order of lines does not count.
    """
    old_counts = [Counter(run) for run in before]
    new_counts = [Counter(run) for run in after]
    if any(counts in new_counts for counts in old_counts):
        return None
    common_lines = old_counts[0].copy()
    for counts in old_counts + new_counts:
        common_lines &= counts

    old = _marked_tokens(before, common_lines)
    new = _marked_tokens(after, common_lines)
    for old_span, new_span in _differing_spans(old, new):
        old_part = [old[index] for index in old_span]
        new_part = [new[index] for index in new_span]
        if not _may_be_chance(old_part, new_part):
            return Difference(_line_to_show(old, old_span), _line_to_show(new, new_span))
    return None


def _marked_tokens(runs: Sequence[Lines], common_lines: Counter[str]) -> list[_Token]:
    """Return the first run's tokens, marked where another run of that wheel disagrees."""
    first = _tokens(runs[0], common_lines)
    varying: set[int] = set()
    for run in runs[1:]:
        for span, _ in _differing_spans(first, _tokens(run, common_lines)):
            # If the other run only has more, the span is empty and both its neighbours are marked.
            varying.update(span or (span.start - 1, span.start))
    return [token._replace(varies=index in varying) for index, token in enumerate(first)]


def _tokens(lines: Lines, common_lines: Counter[str]) -> list[_Token]:
    """Split into tokens those lines that not every run printed."""
    tokens = []
    for line in (Counter(lines) - common_lines).elements():
        tokens += [_Token(text, line) for text in _TOKEN.findall(line)]
    return tokens[:_MOST_TOKENS]


def _differing_spans(one: Sequence[_Token], other: Sequence[_Token]) -> list[tuple[range, range]]:
    """Align two lists of tokens, and return the indices in each of every part that differs."""
    texts = [token.text for token in one]
    other_texts = [token.text for token in other]
    matcher = SequenceMatcher(None, texts, other_texts, autojunk=False)
    spans = []
    for kind, start, end, other_start, other_end in matcher.get_opcodes():
        if kind != "equal":
            spans.append((range(start, end), range(other_start, other_end)))
    return spans


def _may_be_chance(old: Sequence[_Token], new: Sequence[_Token]) -> bool:
    """Return whether two parts of the output may differ only by chance.

    A token is "varying" if it differs between runs of the same wheel, and otherwise "steady". A
    token such as a duration may vary for one wheel and happen to stay the same for the other. So if
    one side has two more varying tokens, up to two steady ones on the other side are excused.
    """
    old_varying = sum(token.varies for token in old)
    new_varying = sum(token.varies for token in new)
    old_is_excused = len(old) - old_varying <= max(new_varying - old_varying, 0)
    new_is_excused = len(new) - new_varying <= max(old_varying - new_varying, 0)
    return old_is_excused and new_is_excused


def _line_to_show(tokens: Sequence[_Token], span: range) -> str:
    """Return the line of the span's first unvarying token, or else of the nearest token."""
    for index in span:
        if not tokens[index].varies:
            return tokens[index].line
    if not tokens:
        return ""
    nearest = span.start if span else max(span.start - 1, 0)
    return tokens[nearest].line
