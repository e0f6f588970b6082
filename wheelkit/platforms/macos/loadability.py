"""What makes dyld or the kernel refuse a file: its signature, or a repeated load command."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator

from wheelkit.analysis import Link, LoadModel, Node, Objection, Step, cannot_load
from wheelkit.core.results import Action
from wheelkit.core.wording import listed
from wheelkit.formats import naming
from wheelkit.formats.macho.signature import signature_faults
from wheelkit.platforms.macos.files import editing, macho, slices_with, spelled
from wheelkit.rules import INVALID_SIGNATURE, SIGNATURE_REMOVED, UNLOADABLE

_SIGN = "Run `wheelkit repair`, or `codesign --force --sign -` after the last change to the file."
# dyld's Policy.cpp refuses a repeated link from this SDK on.
_NO_REPEATED_LINKS = (26, 0)


def bad_signatures(model: LoadModel) -> Iterator[Objection]:
    for node in model.graph.nodes:
        yield from _bad_signatures(node)


def _bad_signatures(node: Node) -> Iterator[Objection]:
    with naming(node.member):
        faults = signature_faults(node.file, macho(node).arches)
    for part in macho(node).slices:
        arch = spelled([part.arch])
        if part.needs_signature and not part.has_signature:
            cause = f"{node.member} has no signature for {arch}, which needs one"
            yield cannot_load(INVALID_SIGNATURE, node, cause, _SIGN).cured_by()
        elif part.arch in faults:
            cause = f"The {arch} signature of {node.member} {faults[part.arch]}"
            objection = cannot_load(INVALID_SIGNATURE, node, cause, _SIGN).cured_by()
            if not part.needs_signature:
                objection = objection.doubted("Not every Intel Mac minds.")
            yield objection


def objections(model: LoadModel) -> Iterator[Objection]:
    """Reports repeated run paths, repeated links, and links to files that are no libraries."""
    for node in model.graph.nodes:
        if entries := repeated_run_paths(node):
            cause = (
                f"{node.member} has the run path {listed(entries)} twice, which macOS 15.4 refuses"
            )
            fix = "Run `wheelkit repair` to keep one."
            yield cannot_load(UNLOADABLE, node, cause, fix).cured_by()
        yield from _repeated_links(node)
    for link, provider in _links_to_no_dylib(model):
        yield _not_a_dylib(link, provider.member)


def _repeated_links(node: Node) -> Iterator[Objection]:
    for part in macho(node).slices:
        names = _repeated(command.text for command in part.links)
        if not names:
            continue
        cause = f"{node.member} links {listed(names)} twice"
        objection = cannot_load(UNLOADABLE, node, cause, "Give each library to the linker once.")
        if part.sdk < _NO_REPEATED_LINKS:
            objection = objection.doubted("dyld refuses that from SDK 26 on.")
        yield objection


def unlinkable_copies(model: LoadModel) -> Iterator[Objection]:
    """Refuses to bundle a linked file that is no dylib, as its importer could then not load."""
    for link, provider in _links_to_no_dylib(model):
        if provider.source:
            yield _not_a_dylib(link, str(provider.source.path))._replace(blocks=False)


def _links_to_no_dylib(model: LoadModel) -> Iterator[tuple[Link, Node]]:
    """Each link whose provider is no library in a slice that is needed, with that provider."""
    for link in model.graph.links:
        if link.provider is None:
            continue
        arches = {part.arch for part in slices_with(link)}
        if any(part.arch in arches and not part.is_library for part in macho(link.provider).slices):
            yield link, link.provider


def _not_a_dylib(link: Link, name: str) -> Objection:
    cause = f"{link.importer.member} links {name}, which is not a dylib"
    fix = "Link that file with -dynamiclib, not -bundle."
    return cannot_load(UNLOADABLE, link.importer, cause, fix, link.name)


def sign(model: LoadModel) -> Step:
    """Signs the files whose signatures are bad. An edited file is signed anyway."""
    for node in model.graph.nodes:
        if not node.edits and any(_bad_signatures(node)):
            yield editing(node)
            yield Action("sign", node.member, "ad hoc")


def broken_seals(model: LoadModel) -> Iterator[Objection]:
    """Reports edited files whose old signature also covered a framework's other files."""
    for node in model.graph.nodes:
        seal = f"{posixpath.dirname(node.member)}/_CodeSignature/CodeResources"
        if node.edits and seal in model.wheel.members:
            message = (
                f"The new signature of {node.member} covers its code, which is what dyld checks,"
                " but no longer its framework's other files."
            )
            fix = "If those must pass `codesign --verify`, sign the framework again on a Mac."
            yield Objection(SIGNATURE_REMOVED, node, message, fix)


def repeated_run_paths(node: Node) -> list[str]:
    entries = []
    for part in macho(node).slices:
        entries += _repeated(part.run_paths)
    return entries


def _repeated(texts: Iterable[str]) -> list[str]:
    return [text for text, count in Counter(texts).items() if count > 1]
