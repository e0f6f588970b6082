"""Finds words: in which of a wheel's Python files, and where in one file.

Most wheels raise few questions, and scanning is then quicker than building a table. A table is
built once the questions are many, so that the work never grows with their product with the text.
"""

import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

# A table is built after this many scans, which have then taken about as long as building it.
_MOST_SCANS = 32
_MOST_SCANS_OF_TEXT = 400
_WORD = re.compile(r"\w+")
# This table turns every byte that cannot be part of a name into a space.
_ONLY_WORDS = re.sub(rb"[^\w\x80-\xff]", b" ", bytes(range(256)))
# A file is split into words a piece at a time. The pieces overlap, so that no word is lost.
_PIECE = 1 << 20
_OVERLAP = 256
# wheelkit's own modules say this in their first line.
_GENERATED = re.compile(rb"[^\n]*(Added|Generated) by wheelkit")
# An import runs to the end of its line or its brackets. A comment in those may hold a bracket too.
_REST_OF_IMPORT = rb"\b(?:[^\n(\\]+|\\\r?\n?|\((?:#[^\n]*|[^)#]+)*)*"
# Two patterns that each start with a word are many times quicker than one with both.
_IMPORTS = [
    re.compile(rb"from(?<!\wfrom)" + _REST_OF_IMPORT),
    re.compile(rb"import(?<!\wimport)" + _REST_OF_IMPORT),
]
_BYTES_PER_BUCKET = 1000
# A file counts as having this word if it may have `from module import *`.
IMPORTS_ALL = "*"


def distinct_words(source: bytes) -> bytes:
    """A file's words, each once and between spaces. A file that wheelkit generated has none."""
    if _GENERATED.match(source[:200]):
        return b""
    words = {IMPORTS_ALL.encode()} if b"import *" in source else set()
    for start in range(0, len(source), _PIECE):
        piece = source[start : start + _PIECE + _OVERLAP]
        words.update(piece.translate(_ONLY_WORDS).split())
    return b" %s " % b" ".join(words)


def imported_words(source: bytes) -> bytes:
    """Like `distinct_words`, for the file's import statements and whatever looks like one."""
    statements = [found for pattern in _IMPORTS for found in pattern.findall(source)]
    return b" %s " % b" ".join(set(b" ".join(statements).translate(_ONLY_WORDS).split()))


class WordIndex:
    """Which files have a word. Each file is read once, and only its distinct words are kept."""

    def __init__(self, members: Sequence[str], words_of: Callable[[str], bytes]) -> None:
        """`words_of` gives the `distinct_words` of a member."""
        self.members = members
        self._words = [words_of(member) for member in members]
        self._answers: dict[bytes, list[int]] = {}
        self._buckets: list[array[int]] = []

    def words_of(self, member: str) -> bytes | None:
        number = self._numbers.get(member)
        return None if number is None else self._words[number]

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {member: number for number, member in enumerate(self.members)}

    def numbers_with(self, part: bytes) -> list[int]:
        """The places in `members` of the files with this in a word. Spaces mark a word's ends."""
        if part not in self._answers:
            candidates = self._candidates(part)
            self._answers[part] = [number for number in candidates if part in self._words[number]]
        return self._answers[part]

    def _candidates(self, part: bytes) -> Iterable[int]:
        is_whole_word = part.startswith(b" ") and part.endswith(b" ")
        if not is_whole_word or len(self._answers) < _MOST_SCANS:
            return range(len(self._words))
        if not self._buckets:
            self._fill_buckets()
        return dict.fromkeys(self._buckets[hash(part.strip()) % len(self._buckets)])

    def _fill_buckets(self) -> None:
        """Lists the files by the hashes of their words, which takes far less room than by word."""
        count = sum(map(len, self._words)) // _BYTES_PER_BUCKET + 1
        buckets = [array("I") for _ in range(count)]
        for number, words in enumerate(self._words):
            for word in words.split():
                buckets[hash(word) % count].append(number)
        self._buckets = buckets


class WordPositions:
    """Where each word is in one text."""

    def __init__(self, get_text: Callable[[], str]) -> None:
        self._get_text = get_text
        self._positions: dict[str, Sequence[int]] = {}
        self._is_complete = False

    def of(self, word: str) -> Sequence[int]:
        if word not in self._positions and not self._is_complete:
            if len(self._positions) < _MOST_SCANS_OF_TEXT:
                self._positions[word] = list(self._scan(word))
            else:
                self._find_all()
        return self._positions.get(word, ())

    def _scan(self, word: str) -> Iterator[int]:
        text = self._get_text()
        position = text.find(word) if word else -1
        while position >= 0:
            # The match runs to the end of the word that is there, which may be a longer one.
            found = _WORD.match(text, position)
            end = found.end() if found else position + 1
            is_start = position == 0 or not _WORD.match(text, position - 1, position)
            if is_start and end - position == len(word):
                yield position
            position = text.find(word, end)

    def _find_all(self) -> None:
        positions: dict[str, array[int]] = defaultdict(lambda: array("I"))
        for found in _WORD.finditer(self._get_text()):
            positions[found[0]].append(found.start())
        self._positions = dict(positions)
        self._is_complete = True
