"""Has the loader search for a lazy library, and for what that opens, as it did for the link.

A lazy library is opened with dlopen at its first call, on behalf of a proxy that stands in for it.
Left alone, that would lose the run paths of the files that used to link the library.
"""

import posixpath

from wheelkit.analysis import Link, LoadModel, Node
from wheelkit.formats.elf.proxy import write_opener
from wheelkit.platforms.linux.files import ORIGIN, elf, way_to
from wheelkit.proxy.spec import Proxy, RunPath


def run_path_for_proxy(model: LoadModel, link: Link, folder: str) -> RunPath:
    """The run path with which a proxy in `folder` searches as the link's importer did.

    The proxy inherits the other run paths from the importer's importers, as the library did.
    """
    entries = _entries_from(link.importer, folder)
    if link.provider:
        entries = [way_to(model, link.provider.folder, folder), *entries]
    elif provided := model.choices.providing_folder(link):
        entries.append(way_to(model, f"{model.platform.site}/{provided}", folder))
    # The wheel's own copy must come before LD_LIBRARY_PATH.
    is_inherited = elf(link.importer).run_path_inherited or link.provider is not None
    return RunPath(tuple(dict.fromkeys(entries)), is_inherited)


def openers(model: LoadModel, link: Link, folder: str) -> list[Proxy]:
    """Small libraries that link the lazy one, so that it inherits the run paths that it used to.

    A library inherits DT_RPATH from the files that link it, and nothing from a dlopen.
    """
    inherited = []
    for node in reversed(model.graph.path_to(link.importer)):
        if elf(node).run_path_inherited:
            inherited += _entries_from(node, folder)
    if not inherited:
        return []
    arch = model.platform.arch
    own = run_path_for_proxy(model, link, folder)
    name = link.provider.name if link.provider else link.name
    if own.is_inherited:
        entries = dict.fromkeys([*own.entries, *inherited])
        return [write_opener(arch, name, RunPath(tuple(entries)))]
    # A file has either DT_RUNPATH or DT_RPATH. So one opener carries the importer's DT_RUNPATH, and
    # a second, which links the first, carries the DT_RPATH of the files above the importer.
    inner = write_opener(arch, name, own)
    outer = write_opener(arch, inner.name, RunPath((*inherited, "$ORIGIN")))
    return [inner, outer]


def _entries_from(node: Node, folder: str) -> list[str]:
    """The file's run path, as a file in that folder has to spell it."""
    way = posixpath.relpath(node.folder, folder)
    entries = []
    for entry in elf(node).run_path:
        origin = ORIGIN.match(entry)
        entries.append(f"$ORIGIN/{way}{entry[origin.end() :]}" if origin else entry)
    return entries
