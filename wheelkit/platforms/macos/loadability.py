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
    return (each for node in model.graph.nodes for each in _bad_signatures(node))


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
            found = cannot_load(INVALID_SIGNATURE, node, cause, _SIGN).cured_by()
            yield found if part.needs_signature else found.doubted("Not every Intel Mac minds.")


def objections(model: LoadModel) -> Iterator[Objection]:
    for node in model.graph.nodes:
        if entries := repeated_run_paths(node):
            cause = (
                f"{node.member} has the run path {listed(entries)} twice, which macOS 15.4 refuses"
            )
            yield cannot_load(
                UNLOADABLE, node, cause, "Run `wheelkit repair` to keep one."
            ).cured_by()
        for part in macho(node).slices:
            if names := _repeated(each.text for each in part.links):
                cause = f"{node.member} links {listed(names)} twice"
                found = cannot_load(
                    UNLOADABLE, node, cause, "Give each library to the linker once."
                )
                is_refused = part.sdk >= _NO_REPEATED_LINKS
                yield found if is_refused else found.doubted("dyld refuses that from SDK 26 on.")
    yield from (_not_a_dylib(link, node.member) for link, node in _links_to_no_dylib(model))


def unlinkable_copies(model: LoadModel) -> Iterator[Objection]:
    """Refusals, since bundling such a file would bring the fault into the wheel."""
    for link, node in _links_to_no_dylib(model):
        if node.source:
            yield _not_a_dylib(link, str(node.source.path))._replace(blocks=False)


def _links_to_no_dylib(model: LoadModel) -> Iterator[tuple[Link, Node]]:
    for link in model.graph.links:
        if (node := link.provider) is not None:
            arches = {each.arch for each in slices_with(link)}
            if any(each.arch in arches and not each.is_library for each in macho(node).slices):
                yield link, node


def _not_a_dylib(link: Link, name: str) -> Objection:
    cause = f"{link.importer.member} links {name}, which is not a dylib"
    fix = "Link that file with -dynamiclib, not -bundle."
    return cannot_load(UNLOADABLE, link.importer, cause, fix, link.name)


def sign(model: LoadModel) -> Step:
    """A file that is edited anyway is signed with that."""
    for node in (each for each in model.graph.nodes if not each.edits):
        if any(_bad_signatures(node)):
            yield from (editing(node), Action("sign", node.member, "ad hoc"))


def broken_seals(model: LoadModel) -> Iterator[Objection]:
    for node in (each for each in model.graph.nodes if each.edits):
        if f"{posixpath.dirname(node.member)}/_CodeSignature/CodeResources" in model.wheel.members:
            message = (
                f"The new signature of {node.member} covers its code, which is what dyld checks,"
                " but no longer its framework's other files."
            )
            fix = "If those must pass `codesign --verify`, sign the framework again on a Mac."
            yield Objection(SIGNATURE_REMOVED, node, message, fix)


def repeated_run_paths(node: Node) -> list[str]:
    return [entry for each in macho(node).slices for entry in _repeated(each.run_paths)]


def _repeated(texts: Iterable[str]) -> list[str]:
    return [text for text, count in Counter(texts).items() if count > 1]
