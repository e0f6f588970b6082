"""Bundles libraries that nothing links: those of `--include`, and GPU libraries' companions."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import filterfalse

from wheelkit.analysis import LoadModel, Node, Objection
from wheelkit.analysis.library_options import Precision
from wheelkit.core.binary import NeededLibrary
from wheelkit.core.errors import UsageError
from wheelkit.core.wording import listed, nearest
from wheelkit.formats import library_stem
from wheelkit.planning.bundle.copies import Copies
from wheelkit.rules import MISSING_LIBRARY, VENDORED_DRIVER, VENDORED_SYSTEM_LIBRARY


def add_included(copies: Copies, homes: list[str]) -> Iterator[Objection]:
    model, host = copies.model, copies.host
    for pattern in filterfalse(model.choices.is_for_another_platform, model.options.include):
        if pattern.lower() in model.catalog.groups:
            raise UsageError(
                f"--include {pattern} names a whole group.",
                f"Name the libraries, or pass --vendor {pattern} for those that are linked.",
            )
        library = model.catalog.named(pattern)
        entry = library or model.catalog.match(pattern, model.platform.format)
        if entry and entry.driver:
            yield never_bundled(pattern, None, is_driver=True)
            continue
        globs = library.files if library else (pattern,)
        openers = (*model.graph.entries, None)
        folders = [folder for each in openers for folder in copies.folders(pattern, entry, each)]
        searches = [host.search_glob(glob, folders) for glob in globs]
        found = next((each.found for each in searches if each.found), [])
        if not found and not any(_is_in_wheel(model, glob) for glob in globs):
            close = nearest(
                pattern, (n for f in folders for n in host.listing(f).values()), library_stem
            )
            message = f"--include {pattern} matches nothing in the wheel or in {searches[0]}"
            hint = f"The nearest names are {listed(close)}. " if close else ""
            yield Objection(MISSING_LIBRARY, None, message, f"{hint}Pass its folder to --add-path.")
        for copy in found:
            if copies.is_driver(copy) or model.loader.classify(copy.path.name) == "foundation":
                yield never_bundled(copy.path.name, None, is_driver=copies.is_driver(copy))
            elif not _is_in_wheel(model, copy.path.name):
                for home in homes:
                    copies.add(copy, home, None, by_name=True)


def add_companions(copies: Copies, node: Node) -> None:
    """Its own parts must lie beside it; other libraries may be anywhere."""
    model, format = copies.model, node.binary.format
    library = node.source and model.catalog.match(node.name, format)
    if not (node.source and library and library.companion_globs):
        return
    for glob in library.companions(node.name, format, copies.cuda_major(node.name, library)):
        other, folders = model.catalog.match(glob, format), [node.source.path.parent]
        if other and other is not library:
            folders += copies.folders(glob, other, node)
        for copy in copies.host.search_glob(glob, folders).found:
            link = model.graph.link(node, NeededLibrary(copy.path.name))
            is_unwanted = model.choices.is_provided(link, Precision.ALL_GPU)
            if not (is_unwanted or copies.is_driver(copy) or _is_in_wheel(model, copy.path.name)):
                copies.add(copy, node.folder, node, by_name=True)


def never_bundled(name: str, importer: Node | None, *, is_driver: bool) -> Objection:
    cause, fix = "it is part of the operating system", "Leave it out of --vendor and --include"
    if is_driver:
        cause = "a driver must match the user's kernel module"
        fix += ", and link it by its own name"
    rule = VENDORED_DRIVER if is_driver else VENDORED_SYSTEM_LIBRARY
    return Objection(rule, importer, f"{name} cannot be bundled: {cause}.", f"{fix}.", name)


def _is_in_wheel(model: LoadModel, glob: str) -> bool:
    key = model.platform.key
    return any(fnmatchcase(key(n.name), key(glob)) for n in model.graph.nodes if not n.source)
