"""Reads a TOML file, and finds `[tool.wheelkit]` in it."""

import codecs
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli

from wheelkit.core.errors import UsageError


def is_utf16(content: bytes) -> bool:
    """Whether a file is in UTF-16, which is what Windows PowerShell's `>` writes."""
    return content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def parse_document(content: bytes, path: Path) -> dict[str, Any]:
    try:
        text = content.decode("utf-16" if is_utf16(content) else "utf-8")
        # Notepad may start a UTF-8 file with a byte order mark.
        return tomli.loads(text.removeprefix("\ufeff"))
    except UnicodeDecodeError as error:
        cause = f"{path} is not UTF-8 at byte {error.start}."
        raise UsageError(cause, "Save it as UTF-8.") from None
    except (tomli.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}.", "Correct that line.") from None


def read_table(path: Path, is_named: bool) -> Mapping[str, object]:
    """Returns the file's `[tool.wheelkit]`. A file that the user has not named may be absent."""
    try:
        content = path.read_bytes()
    except OSError as error:
        is_absent = isinstance(error, FileNotFoundError | NotADirectoryError)
        if is_absent and not is_named:
            return {}
        cause = f"Cannot read the config file {path}: {error.strerror}."
        raise UsageError(cause, "Pass a readable TOML file to --config.") from None

    document = parse_document(content, path)
    tools = document.get("tool")
    table = tools.get("wheelkit") if isinstance(tools, dict) else None
    if isinstance(table, dict):
        return table
    # In a file that is meant for wheelkit alone, keys outside the table are a mistake.
    may_lack_table = not is_named or not document or path.name == "pyproject.toml"
    if table is None and may_lack_table:
        return {}
    raise UsageError(f"{path} has no [tool.wheelkit] table.", "Put the keys under that heading.")
