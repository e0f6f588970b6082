"""The texts in a binary, and what they show about the libraries that it opens by name."""

import mmap
import os
import re
from collections.abc import Iterable

from wheelkit.analysis.nodes import Node
from wheelkit.core.fileview import mentioned
from wheelkit.formats import sections_named

_OPENS = ("dlopen", "_dlopen", "dlmopen", "LoadLibrary", "GetModuleHandle")
_CONSTANTS = (".rodata", ".rdata", ".data", "__cstring")
_IDENTIFIER = re.compile(rb"(?<![ -~])[A-Za-z_]\w{3,99}(?=\0)")


def opens_libraries(node: Node) -> bool:
    """Whether a binary can ask the loader for a library by its name."""
    return any(symbol.id.name.startswith(_OPENS) for symbol in node.binary.imports)


def opens_by_name(node: Node, library: str) -> bool:
    """Whether a binary can open libraries, and has this file name among its strings.

    A mention that is only there for one of its links does not count.
    """
    if not opens_libraries(node):
        return False
    links = [needed.name.lower() for needed in node.original.needed]
    in_links = links.count(library.lower()) if has_links_among_constants(node) else 0
    return count_mentions(node, whole_name(library)) > in_links


def constants_among(node: Node, texts: Iterable[str]) -> list[str]:
    """Those of the texts that a binary has among its constants."""
    return mentioned(node.file, texts, _constants_of(node))


def words_among_constants(node: Node) -> list[str]:
    """A binary's strings that could be the name of a C function."""
    words: set[str] = set()
    with _content_of(node) as content:
        for part in _constants_of(node):
            words.update(
                word.decode() for word in _IDENTIFIER.findall(content, part.start, part.stop)
            )
    return sorted(words)


def whole_name(library: str) -> re.Pattern[bytes]:
    """A pattern for the library's name where that is not the start of a longer name."""
    return re.compile(rb"%s(?![\w.])" % re.escape(os.fsencode(library)), re.I)


def _constants_of(node: Node) -> list[range]:
    """The ranges that hold a binary's constants, or the whole file if it has no known sections."""
    if sections_named(node.file, node.binary.format, (*_CONSTANTS, ".text", "__text")):
        return sections_named(node.file, node.binary.format, _CONSTANTS)
    return [range(node.file.stat().st_size)]


def _content_of(node: Node) -> mmap.mmap:
    with node.file.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def count_mentions(node: Node, pattern: re.Pattern[bytes]) -> int:
    count = 0
    with _content_of(node) as content:
        for part in _constants_of(node):
            count += len(pattern.findall(content, part.start, part.stop))
    return count


def has_links_among_constants(node: Node) -> bool:
    """Whether the names that a file links lie among its other texts, as they do in a PE file."""
    return bool(sections_named(node.file, node.binary.format, (".rdata",)))
