"""Splits Python source into statements, and parses them one at a time.

Only brackets, strings and indentation tell where a statement ends. So a long file needs little
memory, and syntax that is newer than the running Python spoils only the statement that uses it.
"""

from __future__ import annotations

import ast
import codecs
import io
import re
import tokenize
import warnings
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

# Parsing takes about a hundred times a text's size in memory. docs/archives.md states this limit.
LONGEST_PARSED = 1 << 18
# Blocks that are nested deeper count as unread. docs/archives.md states this limit too.
DEEPEST_BLOCK = 60

_STRING = "|".join(
    [
        r'''"""[^"\\]*(?:(?:\\.|"(?!""))[^"\\]*)*(?:"""|\Z)''',
        r"""'''[^'\\]*(?:(?:\\.|'(?!''))[^'\\]*)*(?:'''|\Z)""",
        r""""[^"\\\r\n]*(?:\\(?:\r\n|.)[^"\\\r\n]*)*"?""",
        r"""'[^'\\\r\n]*(?:\\(?:\r\n|.)[^'\\\r\n]*)*'?""",
    ]
)
_NEWLINE = re.compile(r"\r\n|\r|\n")
_TOKEN = re.compile(rf"{_STRING}|#[^\r\n]*|\\(?:\r\n|\r|\n)|[()\[\]{{}}\r\n:]", re.S)
_NEXT_CODE = re.compile(r"[ \t\f\r\n]*(?:#[^\r\n]*[ \t\f\r\n]*){0,1000}")
_BLOCK_KEYWORD = re.compile(
    r"(?:async\s+)?(def|class|if|elif|else|for|while|try|except|finally|with)\b"
)
_MATCH_KEYWORD = re.compile(r"(match|case)\b")
_DEFINED_NAME = re.compile(r"(?:async\s+)?(?:def|class)\s+(\w+)")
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


class Statement:
    """A logical line. If it opens a block, `text` stops before the colon."""

    def __init__(self, source: str, head: Span, line: int, keyword: str) -> None:
        self._source = source
        self.head = head
        self.line = line
        # The keyword that opens its block, such as "if" or "def". It is empty without a block.
        self.keyword = keyword
        self.end = head.end

    @property
    def text(self) -> str:
        return self._source[self.head.start : self.head.end]

    @property
    def whole_text(self) -> str:
        """The statement's text together with its block."""
        return self._source[self.head.start : self.end]

    @property
    def name(self) -> str:
        """The name of the function or class that it defines, or else ""."""
        found = _DEFINED_NAME.match(self._source, self.head.start)
        return found[1] if found else ""

    def encloses(self, other: Statement) -> bool:
        return self.head.start <= other.head.start < self.end

    def has_in_block(self, text: str) -> bool:
        return self._source.find(text, self.head.end, self.end) >= 0

    def body(self) -> Iterator[Statement]:
        line = self.line + _count_lines(self._source, self.head.start, self.head.end)
        return statements(self._source, Span(self.head.end + 1, self.end), line)

    def parse(self) -> Parsed | None:
        """Parses the statement without its block.

        Returns None if it is too long, too deeply nested, or has syntax that this Python rejects.
        """
        if self.head.end - self.head.start > LONGEST_PARSED:
            return None
        text = _UNDECODED_BYTE.sub("?", self.text)
        # These edits keep the text's length, so that positions in it stay right.
        if self.keyword == "elif":
            text = "if  " + text[len("elif") :]
        elif self.keyword == "def":
            # Type parameters are new in Python 3.12, and say nothing that matters here.
            text = _TYPE_PARAMETERS.sub(lambda found: found[1].ljust(found.end()), text)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                tree = ast.parse(f"{text}: pass" if self.keyword else text)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None
        return Parsed(tree.body, text, self.head.start)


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
        start = self._line_starts[line - 1]
        if not self._text.isascii():
            before = self._text[start : start + column].encode()[:column]
            column = len(before.decode(errors="ignore"))
        return self._start + start + column


def statements(source: str, block: Span | None = None, line: int = 1) -> Iterator[Statement]:
    """Yields the file's top-level statements, or those of a `block` that starts on `line`."""
    counted_to, end = block or Span(0, len(source))
    current: Statement | None = None
    current_indent = 0
    for start, colon, stop in _logical_lines(source, counted_to, end):
        indent = _indent_at(source, start)
        if current and current.keyword and indent > current_indent:
            current.end = stop
            continue
        if current:
            yield current
        line += _count_lines(source, counted_to, start)
        counted_to = start
        keyword = _keyword_at(source, start, colon, stop)
        current = Statement(source, Span(start, colon if keyword else stop), line, keyword)
        current.end = stop
        current_indent = indent
    if current:
        yield current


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


def _logical_lines(source: str, position: int, end: int) -> Iterator[tuple[int, int, int]]:
    """Yields each logical line's start, its first colon outside brackets (or -1), and its end."""
    while (start := _skip_blank_lines(source, position, end)) < end:
        depth = 0
        colon = -1
        position = end
        for token in _TOKEN.finditer(source, start, end):
            character = source[token.start()]
            if character in "([{":
                depth += 1
            elif character in ")]}":
                depth = max(depth - 1, 0)
            elif depth:
                continue
            elif character in "#\r\n":
                position = token.start()
                break
            elif character == ":" and colon < 0 and not source.startswith("=", token.end()):
                colon = token.start()
        yield start, colon, position


def _skip_blank_lines(source: str, position: int, end: int) -> int:
    """The position of the next code, past any white space and comments."""
    while (found := _NEXT_CODE.match(source, position, end)) and found.end() > position:
        position = found.end()
    return position


def _indent_at(source: str, position: int) -> int:
    start = position
    while start and source[start - 1] in " \t":
        start -= 1
    return len(source[start:position].expandtabs())


def _keyword_at(source: str, start: int, colon: int, stop: int) -> str:
    """The keyword with which the logical line opens a block, or "" if it opens none."""
    if colon < 0:
        return ""
    if found := _BLOCK_KEYWORD.match(source, start):
        return found[1]
    found = _MATCH_KEYWORD.match(source, start)
    if found is None:
        return ""

    # `match` and `case` are ordinary names too, as in `match: str = ""` or `case = lambda: 0`.
    is_annotated = not source[found.end() : colon].strip()
    is_assigned = "=" in source[start:colon][:8]
    if is_annotated or is_assigned:
        return ""
    # A `case` may have its block on the same line, but a `match` may not.
    ends_at_colon = not source[colon + 1 : stop].strip()
    return found[1] if ends_at_colon or found[1] == "case" else ""


def _count_lines(source: str, start: int, end: int) -> int:
    feeds = source.count("\n", start, end)
    returns = source.count("\r", start, end)
    return feeds + returns - source.count("\r\n", start, end)
