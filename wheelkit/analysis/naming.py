"""Whether anything but a link could be asking for a library by its name."""

import mmap
import os
import re
from collections.abc import Iterable

from wheelkit.analysis.model import LoadModel
from wheelkit.analysis.nodes import Node
from wheelkit.core.fileview import mentioned
from wheelkit.formats import library_stem, sections_named

_LARGEST_TEXT = 4 << 20
_OPENS = ("dlopen", "_dlopen", "dlmopen", "LoadLibrary", "GetModuleHandle")
_CONSTANTS = (".rodata", ".rdata", ".data", "__cstring")
_IDENTIFIER = re.compile(rb"(?<![ -~])[A-Za-z_]\w{3,99}(?=\0)")


def opens_libraries(node: Node) -> bool:
    """Whether a binary can ask the loader for a library by its name."""
    return any(symbol.id.name.startswith(_OPENS) for symbol in node.binary.imports)


def opens_by_name(node: Node, library: str) -> bool:
    """Whether a binary opens libraries, and has this file name other than for a link."""
    if not opens_libraries(node):
        return False
    links = [needed.name.lower() for needed in node.original.needed]
    in_links = links.count(library.lower()) if _has_links_among_constants(node) else 0
    return _mentions(node, _whole_name(library)) > in_links


def constants_among(node: Node, texts: Iterable[str]) -> list[str]:
    """Those of the texts that a binary has among its constants."""
    return mentioned(node.file, texts, _constants_of(node))


def words_among_constants(node: Node) -> list[str]:
    """A binary's strings that could be the name of a C function."""
    with _content_of(node) as content:
        parts = (_IDENTIFIER.findall(content, p.start, p.stop) for p in _constants_of(node))
        return sorted({word.decode() for words in parts for word in words})


def is_only_linked(model: LoadModel, node: Node) -> bool:
    """So that the file may be renamed, with its links, or removed if it has none."""
    code, graph = model.code, model.graph
    if (
        node.is_module
        or node.binary.executable
        or model.catalog.entry(node.name, node.binary.format)
    ):
        return False
    if code.opens(node.name) or code.opens_files_in(node.folder):
        return False
    whole, stem = _whole_name(node.name), re.escape(os.fsencode(library_stem(node.name)))
    # A name may be put together, from a stem and a suffix or by a format.
    partial = re.compile(rb"[\0/\\](lib)?%s(\.so)?\.?(\0|%%[sdu])" % stem)
    binaries = (*graph.nodes, *graph.runtime)
    for other in (each for each in binaries if each is not node):
        if opens_libraries(other) and (
            _mentions(other, whole) > _link_mentions(model, other, node)
            or _mentions(other, partial)
        ):
            return False
    members, native = model.wheel.members, {each.member for each in binaries}
    texts = (m for m in members.keys() - native if members[m].size <= _LARGEST_TEXT)
    return not any(whole.search(code.read(m)) for m in texts if ".dist-info/" not in m)


def _whole_name(library: str) -> re.Pattern[bytes]:
    return re.compile(rb"%s(?![\w.])" % re.escape(os.fsencode(library)), re.I)


def _constants_of(node: Node) -> list[range]:
    """The whole file, if it has no sections to go by."""
    if sections_named(node.file, node.binary.format, (*_CONSTANTS, ".text", "__text")):
        return sections_named(node.file, node.binary.format, _CONSTANTS)
    return [range(node.file.stat().st_size)]


def _content_of(node: Node) -> mmap.mmap:
    with node.file.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _mentions(node: Node, pattern: re.Pattern[bytes]) -> int:
    with _content_of(node) as data:
        return sum(len(pattern.findall(data, p.start, p.stop)) for p in _constants_of(node))


def _link_mentions(model: LoadModel, importer: Node, library: Node) -> int:
    if not _has_links_among_constants(importer):
        return 0
    return sum(link.provider is library for link in model.graph.links_of(importer))


def _has_links_among_constants(node: Node) -> bool:
    """A PE file keeps the names that it links among its other texts."""
    return bool(sections_named(node.file, node.binary.format, (".rdata",)))
