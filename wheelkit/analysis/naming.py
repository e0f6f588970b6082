"""Whether anything but a link could be asking for a library by its name."""

import mmap
import re

from wheelkit.analysis.model import LoadModel
from wheelkit.analysis.nodes import Node
from wheelkit.formats import library_stem

_LARGEST_TEXT = 4 << 20
_OPENS = ("dlopen", "dlmopen", "LoadLibrary", "GetModuleHandle")


def is_only_linked(model: LoadModel, node: Node) -> bool:
    """So that the file may be renamed, with its links, or removed if it has none."""
    code, graph = model.code, model.graph
    if node.is_module or node.binary.executable or model.catalog.entry(node.name, node.binary.format):
        return False
    if code.opens(node.name) or code.opens_files_in(node.folder):
        return False
    name, stem = (re.escape(each.encode()) for each in (node.name, library_stem(node.name)))
    whole = re.compile(rb"%s(?![\w.])" % name, re.I)
    # A name may be put together, from a stem and a suffix or by a format.
    partial = re.compile(rb"[\0/\\](lib)?%s(\.so)?\.?(\0|%%[sdu])" % stem)
    binaries = {each.member: each for each in (*graph.nodes, *graph.runtime)}
    for member, entry in model.wheel.members.items():
        if other := binaries.get(member):
            opens = any(each.id.name.startswith(_OPENS) for each in other.binary.imports)
            if other is not node and other.binary != node.binary and opens:
                # Its link accounts for one mention.
                links = sum(link.provider is node for link in graph.links_of(other))
                with other.file.open("rb") as file, _mapped(file.fileno()) as content:
                    if len(whole.findall(content)) > links or partial.search(content):
                        return False
        elif entry.size <= _LARGEST_TEXT and not member.startswith(f"{model.wheel.dist_info}/"):
            if whole.search(code.read(member)):
                return False
    return True


def _mapped(descriptor: int) -> mmap.mmap:
    return mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ)
