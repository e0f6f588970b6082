"""Searches of Python sources that remember their answers.

The builds of a merge share one set of them, since nearly all their Python files are equal.
"""

import re
from functools import cache


class Searches:
    def __init__(self) -> None:
        self.find_all = cache(_find_all)
        self.has_any = cache(_has_any)


def _find_all(pattern: re.Pattern[bytes], source: bytes) -> list[bytes]:
    return pattern.findall(source)


def _has_any(texts: tuple[bytes, ...], source: bytes) -> bool:
    return any(text in source for text in texts)
