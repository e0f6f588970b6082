"""What a binary keeps of the machine and the options that built it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from wheelkit.catalog.system import is_libpython
from wheelkit.check.subject import Subject
from wheelkit.core.binary import SymbolId
from wheelkit.core.results import Finding
from wheelkit.core.wording import listed, sized
from wheelkit.graph.model import Link, Node, closure, unhashed
from wheelkit.graph.resolve import origin_folder
from wheelkit.graph.symbols import attribute
from wheelkit.rules.linking import (
    ABSOLUTE_RUN_PATH,
    DEBUG_RUNTIME,
    DEBUG_SYMBOLS,
    LINKS_LIBPYTHON,
    STALE_CPP_RUNTIME,
    UNUSED_LIBRARY,
)
from wheelkit.show.sections import sections_named

_DEBUG_RUNTIME = re.compile(
    r"ucrtbased\.dll|(msvc[pr]|vcruntime|vccorlib|concrt|vcomp)\d+(_\d)?d(_\w+)?\.dll"
    r"|libomp140d\.\w+\.dll|python\d+t?_d\.dll",
    re.I,
)
_CPP_RUNTIME = re.compile(r"msvcp140(_\w+)?\.dll", re.I)
_CONSTEXPR_MUTEX_TOOLSET = (14, 40)
_ROOTS_FOLDER = re.compile(r"/(usr|opt|lib|lib64)(/|$)(?!.*\bstubs\b)")
_NOTABLE_DEBUG_BYTES = 1 << 20


def is_debug_runtime(name: str) -> bool:
    return bool(_DEBUG_RUNTIME.fullmatch(unhashed(name)))


def findings(subject: Subject) -> Iterator[Finding]:
    for node in subject.graph.nodes:
        if node.binary.format == "elf":
            yield from _libpython(subject, node)
            yield from _unused_libraries(subject, node)
            yield from _run_paths(subject, node)
        else:
            yield from _debug_runtimes(subject, node)
            yield from _stale_runtimes(subject, node)
        debug = sections_named(node, lambda name: name.startswith((".debug_", ".zdebug_")))
        yield from _debug_information(node.member, sum(map(len, debug)))
    for member in subject.wheel.members.values():
        # Chemists' Protein Data Bank files have the same extension.
        if member.name.lower().endswith(".pdb") and _has_binary_beside(subject, member.name):
            yield from _debug_information(member.name, member.size)


def _libpython(subject: Subject, node: Node) -> Iterator[Finding]:
    for link in node.links:
        if is_libpython(unhashed(link.name)) and not node.binary.executable:
            harm = "a second copy of Python" if link.provider else "which many Pythons do not have"
            cause = f"{node.member} links {link.name}, {harm}"
            fix = "Link without libpython, or run `wheelkit repair` on the wheel as it was built."
            if link.provider and not any(s.is_module for s in subject.entry_points.get(node, [])):
                continue  # part of a program that embeds Python
            yield subject.load_failure(LINKS_LIBPYTHON, node, cause, fix, link.name)


def _unused_libraries(subject: Subject, node: Node) -> Iterator[Finding]:
    candidates = [
        link
        for link in node.links
        if link.where != "system" and not (link.is_lazy or link.needed.symbols)
        if not is_libpython(link.name)
    ]
    imported = {SymbolId(symbol.id.name) for symbol in node.binary.unattributed}
    bundled = [
        link
        for link in candidates
        if link.provider and all(imported.isdisjoint(n.exports.keys()) for n in _scope(link))
    ]
    outside = [link for link in candidates if not link.provider]
    if outside:
        found = attribute(node, subject.graph.nodes, lambda _: None)
        # An untyped symbol may come from a library that one of these links in turn.
        outside = [
            link
            for link in outside
            if not (found.by_link[link] or found.doubts[link])
            if link.is_gpu or all(symbol.weak for symbol in found.borrowed)
        ]
    for links in filter(None, (outside, bundled)):
        names = listed(link.name for link in links)
        yield subject.finding(
            UNUSED_LIBRARY,
            node,
            f"{node.member} links {names} without using any symbol.",
            "Link with -Wl,--as-needed.",
            links[0].name,
            severity="warning" if links is outside and node in subject.entry_points else "note",
        )


def _scope(link: Link) -> list[Node]:
    """The provider, and what the importer reaches only through it."""
    assert link.provider is not None
    direct = {other.provider for other in link.importer.links if other is not link}
    return list(closure([link.provider], lambda to: to.provider not in direct))


def _run_paths(subject: Subject, node: Node) -> Iterator[Finding]:
    entries = [e for e in node.binary.run_path if origin_folder(e, node.folder) is None]
    if entries:
        shown = listed((entry or "the current folder" for entry in entries), 4)
        yield subject.finding(
            ABSOLUTE_RUN_PATH,
            node,
            f"{node.member} looks for libraries in {shown}.",
            "Use paths that start with $ORIGIN, or run `wheelkit repair` to remove the others.",
            severity="note" if all(map(_ROOTS_FOLDER.match, entries)) else "warning",
        )


def _debug_runtimes(subject: Subject, node: Node) -> Iterator[Finding]:
    links = [link for link in node.links if is_debug_runtime(link.name)]
    # A debug Python imports foo_d.pyd in place of foo.pyd.
    for_debug_python = any(tag.endswith("d") for tag in subject.wheel.filename.abi_tags) or (
        node.is_module and re.search(r"_d\.[^/]+$", node.name)
    )
    if not links or for_debug_python or is_debug_runtime(node.name):
        return
    cause = f"{node.member} is a debug build: it needs {listed(link.name for link in links)}"
    fix = "Build in the Release configuration, with /MD."
    if all(link.provider for link in links):
        yield subject.finding(DEBUG_RUNTIME, node, f"{cause}.", fix, severity="warning")
    else:
        yield subject.load_failure(DEBUG_RUNTIME, node, cause, fix, links[0].name)


def _stale_runtimes(subject: Subject, node: Node) -> Iterator[Finding]:
    toolset = node.binary.linker_version
    for link in node.links:
        if not (link.provider and _CPP_RUNTIME.fullmatch(unhashed(link.name))):
            continue
        runtime = link.provider.binary.linker_version
        if runtime < toolset and runtime[0] == toolset[0]:
            yield subject.finding(
                STALE_CPP_RUNTIME,
                node,
                f"{node.member} was built with toolset {toolset[0]}.{toolset[1]},"
                f" but {link.provider.member} is from {runtime[0]}.{runtime[1]}.",
                "Bundle the runtime from the compiler's own redistributable folder.",
                link.name,
                severity="warning" if runtime < _CONSTEXPR_MUTEX_TOOLSET <= toolset else "note",
            )


def _has_binary_beside(subject: Subject, member: str) -> bool:
    stem = member[: -len("pdb")].lower()
    return any(node.member.lower().startswith(stem) for node in subject.graph.nodes)


def _debug_information(member: str, size: int) -> Iterator[Finding]:
    if size:
        yield DEBUG_SYMBOLS.finding(
            member,
            f"{member} holds {sized(size)} of debug information.",
            "Build without it, or strip it before repairing.",
            severity="warning" if size >= _NOTABLE_DEBUG_BYTES else "note",
        )
