"""Adds DLL folders to a Python file.

Only tokens are read, since the file's syntax may be newer than the Python that runs wheelkit.
"""

import io
import re
import tokenize
from collections.abc import Sequence

_PATCH = '''\
def _wheelkit_add_dll_folders():
    """Added by wheelkit, so that Windows finds the DLLs that this package needs."""
    import os

    for folder in {folders!a}:
        folder = os.path.abspath(os.path.join(os.path.dirname(__file__), folder))
        if os.path.isdir(folder):
            os.add_dll_directory(folder)
{extend_path}

_wheelkit_add_dll_folders()
del _wheelkit_add_dll_folders
'''
_EXTEND_PATH = """\
            # A plain LoadLibrary call ignores added folders, and searches PATH.
            os.environ["PATH"] = folder + os.pathsep + os.environ.get("PATH", "")
"""
_FOR_OLD_CONDA = """\
            import sys

            # conda's Python before 3.10 may ignore added folders, and searches PATH.
            if sys.version_info < (3, 10) and os.path.isdir(sys.base_prefix + "/conda-meta"):
                os.environ["PATH"] = folder + os.pathsep + os.environ.get("PATH", "")
"""
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_NEWLINE = re.compile(r"\r\n|\r|\n")
_MARKER = re.compile(rb"(?<![^\r\n])# *delvewheel *: *patch *(?![^\r\n])")
_PLAIN_STRING = re.compile(r"[rRuU]?['\"]")
_UNTOKENIZABLE = (SyntaxError, tokenize.TokenError, UnicodeError, LookupError)


def patch_text(folders: Sequence[str], *, extend_path: bool, old_conda: bool = False) -> str:
    """`folders` are relative to the patched file's."""
    more = _EXTEND_PATH if extend_path else _FOR_OLD_CONDA if old_conda else ""
    return _PATCH.format(folders=list(folders), extend_path=more)


def patched_at_start(source: bytes, patch: str) -> bytes:
    """After the docstring and `__future__` imports. Raises ValueError if they cannot be read."""
    try:
        encoding, lines = _decoded_lines(source)
        (row, column), follows_semicolon = _start_of_code(lines)
    except _UNTOKENIZABLE as error:
        raise ValueError(str(error)) from error
    before = "".join(lines[: row - 1])
    if follows_semicolon:
        before += lines[row - 1][:column]
    newline = _newline_of(source)
    offset = len(before.encode(encoding))
    gap = "" if not before or before.endswith(("\r", "\n")) else "\n"
    text = gap + patch + ("\n" if source[offset:] else "")
    return source[:offset] + text.replace("\n", newline).encode("ascii") + source[offset:]


def is_patched(source: bytes) -> bool:
    return b"def _wheelkit_add_dll_folders(" in source


def has_marker(source: bytes) -> bool:
    return bool(_MARKER.search(source))


def patched_at_markers(source: bytes, patch: str) -> bytes:
    text = patch.rstrip("\n").replace("\n", _newline_of(source)).encode("ascii")
    return _MARKER.sub(lambda _: text, source)


def _newline_of(source: bytes) -> str:
    first = _NEWLINE.search(source.decode("latin-1"))
    return first[0] if first else "\n"


def _decoded_lines(source: bytes) -> tuple[str, list[str]]:
    head = io.BytesIO(re.sub(rb"\r\n?", b"\n", source))
    encoding, _ = tokenize.detect_encoding(head.readline)
    return encoding, _LINE.findall(source.decode(encoding))


def _start_of_code(lines: list[str]) -> tuple[tuple[int, int], bool]:
    """Where the first ordinary statement starts, and whether it shares its line with another."""
    statement: list[tokenize.TokenInfo] = []
    is_first, follows_semicolon = True, False
    uniform = (line.rstrip("\r\n") + "\n" for line in lines)
    for token in tokenize.generate_tokens(lambda: next(uniform, "")):
        if token.type in (tokenize.COMMENT, tokenize.NL):
            continue
        if token.type == tokenize.NEWLINE or token.string == ";":
            statement, is_first, follows_semicolon = [], False, token.string == ";"
        elif token.type != tokenize.ENDMARKER:
            statement.append(token)
            if not _may_be_preamble(statement, is_first):
                return statement[0].start, follows_semicolon
    return (len(lines) + 1, 0), False


def _may_be_preamble(statement: list[tokenize.TokenInfo], is_first: bool) -> bool:
    words = [token.string for token in statement[:2]]
    if words == ["from", "__future__"][: len(words)]:
        return True
    return is_first and all(
        token.string in ("(", ")")
        or (token.type == tokenize.STRING and _PLAIN_STRING.match(token.string))
        for token in statement
    )
