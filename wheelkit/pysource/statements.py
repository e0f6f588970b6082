"""Splits Python source into statements, and parses them one at a time.

Only brackets, strings and indentation tell where a statement ends. So a block is split only when a
question leads into it, and syntax that is newer than the running Python spoils only the statement
that uses it.
"""

from __future__ import annotations

import ast
import codecs
import io
import re
import tokenize
import warnings
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from operator import attrgetter
from typing import NamedTuple

from wheelkit.archive.deflate.codec import zlib
from wheelkit.pysource import skeleton
from wheelkit.pysource.words import WordPositions

# Parsing takes about a hundred times a text's size in memory.
# docs/reference/limits.md states this limit.
LONGEST_PARSED = 1 << 18
# Blocks that are nested deeper count as unread. docs/reference/limits.md states this limit too.
DEEPEST_BLOCK = 60

# Python refuses a file whose blocks are nested deeper.
_DEEPEST_IN_PYTHON = 100
# A statement may be walked many times in a row, so the latest trees are kept if they are small.
_TREES_KEPT = 1024
_LONGEST_KEPT = 1 << 10
# A text that is needed again and again stays in memory, so that the time stays bounded too.
_MOST_TIMES_SET_ASIDE = 10

_NEWLINE = re.compile(r"\r\n|\r|\n")
_START_OF_STATEMENT = re.compile(
    rb"[ \n#]*((?:async[ \\]+)?"
    rb"(?:(def|class|if|elif|else|for|while|try|except|finally|with|match|case)\b(?!\?))?)"
)
_LEAVING_WORDS = (b"return", b"continue", b"break")
_LEAVES = re.compile(rb"\b(?:%s)\b" % b"|".join(_LEAVING_WORDS))
# The parser warns only of escapes, and of a number with a keyword right after it.
_MAY_WARN = re.compile(r"\\|[\d.][a-fj]*(?:and|else|for|i[fns]|not|or)", re.I)
_FORMATTED_PREFIX = re.compile(rb"(?:[ft]r?)\Z", re.I)
_LONE_STRING = re.compile(rb"""[rR]?"'* *""")
_DEFINED_NAME = re.compile(r"(?:async[\s\\]+)?(?:def|class)[\s\\]+(\w+)")
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
_TYPE_PARAMETERS = re.compile(r"^([\w\s]+)\[[^(]*\]")
# The clauses that may follow each kind of block.
_FURTHER_CLAUSES = {
    "if": ("elif", "else"),
    "for": ("else",),
    "while": ("else",),
    "try": ("except", "else", "finally"),
}


class Span(NamedTuple):
    """Offsets in a file's text."""

    start: int
    end: int


def decode(source: bytes) -> tuple[str, str]:
    """The file's text and its encoding.

    Bytes that do not fit the encoding, as in some comments, are kept so that a rewrite has them.
    """
    has_bom = source.startswith(codecs.BOM_UTF8)
    # `detect_encoding` refuses bytes that are not UTF-8, and `readline` ends lines only at "\n".
    head = re.sub(rb"[\x80-\xff]", b"?", source[:4096])
    head = head.replace(b"\r", b"\n").replace(b"\n\n", b"\n")
    try:
        declared, _ = tokenize.detect_encoding(io.BytesIO(head).readline)
        encoding = "utf-8-sig" if has_bom else declared
        return source.decode(encoding, "surrogateescape"), encoding
    except (SyntaxError, LookupError, ValueError):
        # Python refuses this file too.
        return source.decode("latin-1"), "latin-1"


class _String(NamedTuple):
    extent: range
    is_formatted: bool
    # It is a statement by itself, as a docstring is.
    stands_alone: bool


class Code:
    """A file's text, which is split into statements as far as questions need."""

    def __init__(self, text: str) -> None:
        self._read_text: Callable[[], str] = lambda: text
        self._times_set_aside = 0
        # A skeleton is ten times as quick to inflate as to work out again.
        self._deflated_skeleton = b""
        self.words = WordPositions(lambda: self.text)
        self._last_string = _String(range(0), is_formatted=False, stands_alone=False)

    def set_aside(self, read_again: Callable[[], str]) -> None:
        """Frees the text and its skeleton until they are next needed. The statements stay."""
        if self._times_set_aside == _MOST_TIMES_SET_ASIDE:
            return
        self._times_set_aside += 1
        self._read_text = read_again
        vars(self).pop("text", None)
        bones = vars(self).pop("skeleton", None)
        if bones and not self._deflated_skeleton:
            self._deflated_skeleton = zlib.compress(bones, 1)

    @cached_property
    def text(self) -> str:
        return self._read_text()

    @cached_property
    def skeleton(self) -> bytes:
        if self._deflated_skeleton:
            return zlib.decompress(self._deflated_skeleton)
        return skeleton.skeleton_of(self.text)

    @cached_property
    def top_level(self) -> list[Statement]:
        return list(self.statements(0, len(self.text), line=1))

    def statements(self, position: int, limit: int, line: int) -> Iterator[Statement]:
        """Yields the statements between two offsets, of which the first is on `line`."""
        bones = self.skeleton
        counted_to = position
        decorators: list[Statement] = []
        while found := _START_OF_STATEMENT.match(bones, position, limit):
            start = found.start(1)
            if start >= limit:
                return
            line += self.count_lines(counted_to, start)
            counted_to = start
            statement = Statement(self, start, skeleton.end_of_line(bones, start, limit), line)
            if found[2]:
                self._add_block(statement, found[2].decode(), limit)
            if bones.startswith(b"@", start):
                decorators.append(statement)
            elif decorators:
                statement.decorators = decorators
                decorators = []
            yield statement
            position = statement.end

    def _add_block(self, statement: Statement, keyword: str, limit: int) -> None:
        """Extends a logical line that starts with a keyword over the block that it opens."""
        start = statement.start
        colon = skeleton.first_colon(self.skeleton, start, statement.end)
        if colon < 0:
            return
        if keyword in ("match", "case") and not _is_pattern_matching(statement, keyword, colon):
            return
        statement.keyword = keyword
        statement.head_end = colon
        statement.end = skeleton.end_of_block(self.skeleton, start, statement.end, limit)

    def count_lines(self, start: int, end: int) -> int:
        feeds = self.text.count("\n", start, end)
        if not self._has_returns:
            return feeds
        return feeds + self.text.count("\r", start, end) - self.text.count("\r\n", start, end)

    @cached_property
    def _has_returns(self) -> bool:
        return "\r" in self.text

    def statements_around(self, position: int) -> list[Statement]:
        """The statement at this offset, after those in whose blocks it lies."""
        around: list[Statement] = []
        block: Sequence[Statement] = self.top_level
        while len(around) <= _DEEPEST_IN_PYTHON:
            count = bisect_right(block, position, key=attrgetter("start"))
            if count == 0 or position >= block[count - 1].end:
                break
            statement = block[count - 1]
            around.append(statement)
            if position < statement.head_end:
                break
            block = statement.body()
        return around

    def is_code(self, position: int) -> bool:
        """Whether the word at this offset is outside comments and strings, f-strings apart."""
        if skeleton.is_in_string(self.skeleton, position):
            return self._string_around(position).is_formatted
        return not skeleton.is_in_comment(self.skeleton, position)

    def is_prose(self, position: int) -> bool:
        """Whether the word at this offset is in a comment or a docstring."""
        if skeleton.is_in_string(self.skeleton, position):
            return self._string_around(position).stands_alone
        return skeleton.is_in_comment(self.skeleton, position)

    def _string_around(self, position: int) -> _String:
        # A long string may have a word many times, and is then looked at only once.
        if position not in self._last_string.extent:
            extent = skeleton.string_around(self.skeleton, position)
            prefix = _FORMATTED_PREFIX.search(self.skeleton, max(extent.start - 2, 0), extent.start)
            around = self.statements_around(position)
            stands_alone = bool(around) and around[-1].is_lone_string
            self._last_string = _String(extent, bool(prefix), stands_alone)
        return self._last_string


class Statement:
    """A logical line. If it opens a block, `text` stops before the colon."""

    __slots__ = ("_body", "code", "decorators", "end", "head_end", "keyword", "line", "start")

    def __init__(self, code: Code, start: int, end: int, line: int) -> None:
        self.code = code
        self.start = start
        # Where `text` ends, and where the block does.
        self.head_end = end
        self.end = end
        self.line = line
        # The keyword that opens its block, such as "if" or "def". It is empty without a block.
        self.keyword = ""
        self.decorators: Sequence[Statement] = ()
        self._body: list[Statement] | None = None

    @property
    def text(self) -> str:
        return self.code.text[self.start : self.head_end]

    @property
    def whole_text(self) -> str:
        """The statement's text together with its block."""
        return self.code.text[self.start : self.end]

    @property
    def name(self) -> str:
        """The name of the function or class that it defines, or else ""."""
        found = _DEFINED_NAME.match(self.code.text, self.start)
        return found[1] if found else ""

    @property
    def is_decorator(self) -> bool:
        return self.code.text.startswith("@", self.start)

    @property
    def is_lone_string(self) -> bool:
        """Whether it is nothing but a string, as a docstring is."""
        return bool(_LONE_STRING.fullmatch(self.code.skeleton, self.start, self.end))

    @property
    def may_leave(self) -> bool:
        """Whether it or its block has a `return`, a `continue` or a `break`."""
        bones = self.code.skeleton
        for word in _LEAVING_WORDS:
            first = bones.find(word, self.start, self.end)
            if first >= 0 and _LEAVES.search(bones, first, self.end):
                return True
        return False

    def encloses(self, other: Statement) -> bool:
        return self.start <= other.start < self.end

    def body(self) -> list[Statement]:
        if self._body is None:
            line = self.line + self.code.count_lines(self.start, self.head_end)
            self._body = list(self.code.statements(self.head_end + 1, self.end, line))
        return self._body

    @property
    def why_unread(self) -> str:
        """A clause for messages on why `parse` fails."""
        if self.head_end - self.start > LONGEST_PARSED:
            return f"the statement is longer than {LONGEST_PARSED >> 10} KiB"
        return "the Python that runs wheelkit cannot parse the statement"

    def parse(self) -> Parsed | None:
        """Parses the statement without its block.

        Returns None if it is too long, too deeply nested, or has syntax that this Python rejects.
        """
        if self.head_end - self.start > LONGEST_PARSED:
            return None
        text = self.text
        # These edits keep the text's length, so that positions in it stay right.
        if not text.isascii():
            text = _UNDECODED_BYTE.sub("?", text)
        if self.keyword == "elif":
            text = "if  " + text[len("elif") :]
        elif self.keyword == "def":
            # Type parameters are new in Python 3.12, and say nothing that matters here.
            text = _TYPE_PARAMETERS.sub(lambda found: found[1].ljust(found.end()), text)
        parse = _parse if len(text) > _LONGEST_KEPT else _parse_and_keep
        nodes = parse(f"{text}: pass" if self.keyword else text)
        return Parsed(nodes, text, self.start) if nodes else None


def _parse(text: str) -> list[ast.stmt] | None:
    try:
        if not _MAY_WARN.search(text):
            return ast.parse(text).body
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


_parse_and_keep = lru_cache(_TREES_KEPT)(_parse)


def forget_trees() -> None:
    """Frees the syntax trees that have been kept."""
    _parse_and_keep.cache_clear()


class Parsed:
    """A statement's syntax tree. `a; b` has two nodes."""

    def __init__(self, nodes: list[ast.stmt], text: str, start: int) -> None:
        self.nodes = nodes
        self._text = text
        self._start = start

    def span_of(self, node: ast.expr | ast.stmt) -> Span:
        start = self._offset(node.lineno, node.col_offset)
        end = self._offset(node.end_lineno or 1, node.end_col_offset or 0)
        return Span(start, end)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(newline.end() for newline in _NEWLINE.finditer(self._text))]

    def _offset(self, line: int, column: int) -> int:
        """The offset in the file of a position from the parser, whose columns count UTF-8 bytes."""
        start = self._line_starts[line - 1] if line > 1 else 0
        if not self._text.isascii():
            before = self._text[start : start + column].encode()[:column]
            column = len(before.decode(errors="ignore"))
        return self._start + start + column


def grouped(block: Iterable[Statement]) -> Iterator[list[Statement]]:
    """Yields each statement together with its `elif`, `else`, `except` and `finally` clauses."""
    clauses: list[Statement] = []
    for statement in block:
        if clauses and statement.keyword not in _FURTHER_CLAUSES.get(clauses[0].keyword, ()):
            yield clauses
            clauses = []
        clauses.append(statement)
    if clauses:
        yield clauses


def _is_pattern_matching(line: Statement, keyword: str, colon: int) -> bool:
    """`match` and `case` are ordinary names too, as in `match: str = ""` or `case = lambda: 0`."""
    text = line.code.text
    is_annotated = not text[line.start + len(keyword) : colon].strip()
    is_assigned = "=" in text[line.start : colon][:8]
    if is_annotated or is_assigned:
        return False
    # A `case` may have its block on the same line, but a `match` may not.
    return keyword == "case" or not text[colon + 1 : line.end].strip()
