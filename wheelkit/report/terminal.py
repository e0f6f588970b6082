"""Lines of text, in colour on a terminal."""

from __future__ import annotations

import os
import re
import sys
from typing import Literal, TextIO

Style = Literal["", "bold", "dim", "red", "yellow", "green", "cyan"]
Piece = str | tuple[str, Style]

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
# Controls, line separators, direction overrides and bytes that were not UTF-8.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# GitHub's runner obeys `::name` at the start of a line, and `##[name]` anywhere in one.
_WORKFLOW_COMMAND = re.compile(r"^(\s*:)(?=:)|(##)(?=\[)")


def printable(text: str) -> str:
    """Names come from wheels. None may move the cursor, start a line or command a CI runner."""
    text = _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)
    return _WORKFLOW_COMMAND.sub(lambda match: match[0] + "\\", text)


class Terminal:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        # The old Windows console shows escape codes as text.
        understands_codes = sys.platform != "win32" or "WT_SESSION" in os.environ
        self._coloured = not os.environ.get("NO_COLOR") and (
            bool(os.environ.get("FORCE_COLOR"))
            or (stream.isatty() and os.environ.get("TERM") != "dumb" and understands_codes)
        )
        self.is_unicode = (stream.encoding or "").lower().startswith("utf")

    def line(self, *pieces: Piece) -> None:
        parts = []
        for piece in pieces:
            text, style = (piece, "") if isinstance(piece, str) else piece
            text = printable(text)
            parts.append(
                f"\x1b[{_CODES[style]}m{text}\x1b[0m" if style and self._coloured else text
            )
        print("".join(parts), file=self._stream, flush=True)
