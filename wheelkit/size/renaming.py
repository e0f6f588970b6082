"""Whether anything but a link could be asking for a library by its name."""

import os
import re

from wheelkit.analysis import LoadModel, Node
from wheelkit.formats import library_stem
from wheelkit.inspection.strings import (
    count_mentions,
    count_name,
    has_links_among_constants,
    whole_name,
)

_LARGEST_TEXT = 4 << 20


def is_only_linked(model: LoadModel, node: Node) -> bool:
    """Whether the file may be renamed together with its links, or be removed if it has none."""
    if node.is_module or node.binary.executable:
        return False
    # The libraries of the catalog open each other by name.
    if model.catalog.entry(node.name, node.binary.format):
        return False
    if model.code.opens(node.name) or model.code.opens_files_in(node.folder):
        return False
    return not _may_be_opened_by_a_binary(model, node) and not _is_named_in_a_text(model, node)


def _may_be_opened_by_a_binary(model: LoadModel, library: Node) -> bool:
    stem = re.escape(os.fsencode(library_stem(library.name)))
    # A name may be put together, from a stem and a suffix or by a format such as "libfoo.so.%d".
    start_of_name = re.compile(rb"[\0/\\](lib)?%s(\.so)?\.?(\0|%%[sdu])" % stem)
    # Any binary counts, since it may have another library do the opening, as SDL_image has SDL.
    for binary in model.graph.nodes:
        if binary is library:
            continue
        mentions = count_name(binary, library.name)
        if mentions > _mentions_in_links(model, binary, library):
            return True
        if count_mentions(binary, start_of_name):
            return True
    return False


def _mentions_in_links(model: LoadModel, importer: Node, library: Node) -> int:
    if not has_links_among_constants(importer):
        return 0
    return sum(link.provider is library for link in model.graph.links_of(importer))


def _is_named_in_a_text(model: LoadModel, library: Node) -> bool:
    """Whether a member such as a script or a CMake file has the library's name."""
    name = whole_name(library.name)
    binaries = {node.member for node in (*model.graph.nodes, *model.graph.runtime)}
    for path, member in model.wheel.members.items():
        may_be_text = path not in binaries and member.size <= _LARGEST_TEXT
        if may_be_text and ".dist-info/" not in path and name.search(model.code.read(path)):
            return True
    return False
