"""Points links at the wheel's files, by the plainest paths for which each header has room."""

import hashlib
import posixpath
from collections.abc import Iterator
from dataclasses import replace

from wheelkit.analysis import Link, LoadModel, Move, Node, Objection, Step
from wheelkit.analysis.platform import UNKNOWN_PYTHON
from wheelkit.core.results import Action
from wheelkit.core.wording import listed
from wheelkit.formats.macho.records import MORE_PADDING, MachOBinary, MachOEdits
from wheelkit.platforms.macos import dyld
from wheelkit.platforms.macos.architectures import is_half_reached
from wheelkit.platforms.macos.files import (
    LOADER_PATH,
    RPATH,
    editing,
    macho,
    spelled,
    under,
    way_to,
)
from wheelkit.rules import HEADER_FULL, UNREACHABLE_LIBRARY

# With `/` and the final NUL, it fills the shortest command that can hold an install name.
_SHORT_NAME = 6


def obstacles(model: LoadModel) -> Iterator[Objection]:
    platform = model.platform
    for link in (k for k in model.graph.links if k.importer.source and not k.provider):
        is_relative = under(link.name, LOADER_PATH) is not None and link.needed.indirect != "weak"
        if is_relative and not model.choices.providing_folder(link):
            message = (
                f"{link.importer.member} looks for {link.name} beside itself, where it is not."
            )
            fix = "Bundle both libraries or exclude both, or name its folder with --provided-by."
            yield Objection(UNREACHABLE_LIBRARY, link.importer, message, fix, link.name)
    for link in model.graph.links if platform.python == UNKNOWN_PYTHON else ():
        node, place = link.importer, _destination(model, link)
        if place and platform.in_site(place) != platform.in_site(node.location):
            yield Objection(
                UNREACHABLE_LIBRARY,
                node,
                f"Only one of {node.member} and {link.name}, which it needs, is installed in"
                " site-packages. The path between them holds the Python version, and this wheel"
                " serves several.",
                f"Install both in the package or both outside it, or pass --exclude {link.name}.",
                link.name,
            )


def reach(model: LoadModel) -> Step:
    cramped = [node for node in model.graph.nodes if not _fits(node, _best(model, node))]
    links = (link for node in cramped for link in model.graph.links_of(node))
    renamed = {k.provider: None for k in links if k.provider and _has_new_name(k.provider)}
    moves = [_to_short_name(node) for node in renamed]
    yield from moves
    model = model.after(moves) if moves else model
    for node in model.graph.nodes:
        if edits := _best(model, node):
            yield editing(node, edits)
        elif unreached := [k.name for k in model.graph.links_of(node) if _destination(model, k)]:
            message = (
                f"{node.member} has no room for a run path to {listed(unreached)}, so it loads only"
                " once their own package has been imported."
            )
            yield Objection(HEADER_FULL, node, message, MORE_PADDING, severity="warning")
        for link in model.graph.links_of(node) if not node.source else ():
            if link.name in edits.rename_needed and not (link.provider and link.provider.source):
                yield Action(
                    "relink", node.member, f"{link.name} to {edits.rename_needed[link.name]}"
                )
        if edits.add_run_paths and not node.source:
            yield Action("run-path", node.member, ", ".join(edits.add_run_paths))


def full_headers(model: LoadModel) -> Iterator[Objection]:
    for node in (each for each in model.graph.nodes if each.edits):
        assert isinstance(node.original, MachOBinary)
        for old, new in zip(node.original.slices, macho(node).slices, strict=True):
            if new.padding < 0:
                message = (
                    f"The {spelled([new.arch])} header of"
                    f" {node.source.path if node.source else node.member} has {old.padding:,} bytes"
                    f" of padding, and the shortest edit needs {old.padding - new.padding:,}."
                )
                yield Objection(HEADER_FULL, node, message, MORE_PADDING)


def _destination(model: LoadModel, link: Link) -> str | None:
    """The location to which the link must lead, unless it does or is to be left alone."""
    provider, choices = link.provider, model.choices
    if provider is None:
        folder = choices.providing_folder(link)
        place = f"{model.platform.site}/{folder}"
        searched = dyld.folders(link.name, [link.importer], macho(link.importer).arches)
        is_due = folder and not link.is_system and place not in map(posixpath.normpath, searched)
        return f"{place}/{posixpath.basename(link.name)}" if is_due else None
    if provider.source or link.importer.source:
        return provider.location
    if choices.is_users_to_reach(link) or model.is_ambiguous(link):
        return None
    is_reached = model.is_found(link) and not is_half_reached(model, link)
    return None if is_reached else provider.location


def _best(model: LoadModel, node: Node) -> MachOEdits:
    """The first that fits, or else the shortest."""
    variants = list(_variants(model, node))
    fitting = (each for each in variants if _fits(node, each))
    first = next(fitting, None)
    return max(variants, key=lambda each: _padding(node, each)) if first is None else first


def _variants(model: LoadModel, node: Node) -> Iterator[MachOEdits]:
    places = {k: place for k in model.graph.links_of(node) if (place := _destination(model, k))}
    # An absolute name that exists nowhere, so that no other wheel's link matches this copy.
    own_names = [f"/wheelkit/{node.name}", f"/{_short_name(node)}"] if node.source else []
    for by_run_path in (False, True):
        edits = _spelled(model, node, places, by_run_path)
        yield from [replace(edits, soname=name) for name in own_names] or [edits]
    # With no room at all, a link by @rpath still gets the copy that its provider has loaded.
    if not node.source and all(map(_is_shared, places)):
        yield MachOEdits()


def _is_shared(link: Link) -> bool:
    """dyld first tries what it has loaded under an @rpath name, which suits a shared library."""
    return link.provider is None and under(link.name, RPATH) == f"/{posixpath.basename(link.name)}"


def _spelled(
    model: LoadModel, node: Node, places: dict[Link, str], by_run_path: bool
) -> MachOEdits:
    """Several links into one folder are shorter with a run path between them."""
    folders, renames = list(_opened_folders(model, node)), dict[str, str]()
    taken = {link.name for link in model.graph.links_of(node) if link not in places}
    for link, place in places.items():
        folder, name = posixpath.split(place)

        is_unique = link.provider is not None and _has_new_name(link.provider)
        start = way_to(folder, node.folder)
        if _is_shared(link) or (by_run_path and is_unique):
            folders.append(folder)
            start = RPATH
        # Two names may lead to one file, and dyld refuses a repeated link.
        while f"{start}/{name}" in taken:
            start += "/."
        taken.add(new := f"{start}/{name}")
        renames |= {link.name: new} if new != link.name else {}
    ways = dict.fromkeys(way_to(folder, node.folder) for folder in folders)
    return MachOEdits(renames, add_run_paths=tuple(w for w in ways if not _has_run_path(node, w)))


def _has_run_path(node: Node, entry: str) -> bool:
    return all(entry in each.run_paths for each in macho(node).slices)


def _opened_folders(model: LoadModel, node: Node) -> list[str]:
    """dlopen tries a bare name in the run paths of the file that calls it."""
    opened, in_site = model.graph.opened_folders, model.platform.in_site
    if not (opened and any(symbol.id.name == "dlopen" for symbol in node.binary.imports)):
        return []
    return sorted(folder for folder in opened if in_site(folder) == in_site(node.location))


def _padding(node: Node, edits: MachOEdits) -> int:
    every = (node.edits or MachOEdits()).then(editing(node, edits).edits)
    assert isinstance(node.original, MachOBinary)
    assert isinstance(every, MachOEdits)
    return min(each.edited(every).padding for each in node.original.slices)


def _fits(node: Node, edits: MachOEdits) -> bool:
    return not edits or _padding(node, edits) >= 0


def _has_new_name(node: Node) -> bool:
    return node.source is not None and node.name != node.source.path.name


def _short_name(node: Node) -> str:
    """The long one has a hash of the content, unless the file keeps its own."""
    return hashlib.sha256(ascii(node.member).encode()).hexdigest()[:_SHORT_NAME]


def _to_short_name(node: Node) -> Move:
    name = _short_name(node)
    member = posixpath.join(posixpath.dirname(node.member), name)
    return Move(node, member, f"{node.folder}/{name}")
