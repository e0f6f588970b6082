"""Whether anything but a link could be asking for a library by its name."""

import mmap
import re

from wheelkit.analysis.model import LoadModel
from wheelkit.analysis.nodes import Node
from wheelkit.formats import library_stem, sections_named

_LARGEST_TEXT = 4 << 20
_OPENS = ("dlopen", "_dlopen", "dlmopen", "LoadLibrary", "GetModuleHandle")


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
    name, stem = (re.escape(each.encode()) for each in (node.name, library_stem(node.name)))
    whole = re.compile(rb"%s(?![\w.])" % name, re.I)
    # A name may be put together, from a stem and a suffix or by a format.
    partial = re.compile(rb"[\0/\\](lib)?%s(\.so)?\.?(\0|%%[sdu])" % stem)
    binaries = (*graph.nodes, *graph.runtime)
    for other in (each for each in binaries if each is not node):
        if any(symbol.id.name.startswith(_OPENS) for symbol in other.binary.imports) and (
            _mentions(other, whole) > _link_mentions(model, other, node)
            or _mentions(other, partial)
        ):
            return False
    members, native = model.wheel.members, {each.member for each in binaries}
    texts = (m for m in members.keys() - native if members[m].size <= _LARGEST_TEXT)
    return not any(whole.search(code.read(m)) for m in texts if ".dist-info/" not in m)


def _mentions(node: Node, pattern: re.Pattern[bytes]) -> int:
    parts = sections_named(
        node.file, node.binary.format, (".rodata", ".rdata", ".data", "__cstring")
    )
    with node.file.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return sum(len(pattern.findall(data, p.start, p.stop)) for p in parts or [range(len(data))])


def _link_mentions(model: LoadModel, importer: Node, library: Node) -> int:
    """A PE file keeps the names that it links among its other texts."""
    is_among = bool(sections_named(importer.file, importer.binary.format, (".rdata",)))
    return is_among * sum(link.provider is library for link in model.graph.links_of(importer))
