"""Faults in an ELF file's tables that only a new link can mend."""

from collections.abc import Iterator

from wheelkit.analysis import Graph, Link, LoadModel, Node, Objection, cannot_load
from wheelkit.analysis.nodes import SYSTEM_KINDS, is_eager
from wheelkit.core.binary import SymbolId
from wheelkit.core.wording import listed
from wheelkit.platforms.linux.attribution import attribute
from wheelkit.platforms.linux.files import load_facts
from wheelkit.rules import MISALIGNED_SEGMENT, ORPHAN_VERSION_NEED, UNUSED_LIBRARY

_SMALLEST_PAGE = 1 << 12
_LARGEST_PAGES = {"aarch64": 1 << 16, "ppc64le": 1 << 16, "ppc64": 1 << 16}


def misaligned(model: LoadModel) -> Iterator[Objection]:
    page = _LARGEST_PAGES.get(model.platform.arch, 0)
    for node in (*model.graph.nodes, *model.graph.runtime):
        loads = load_facts(node).loads
        if bad := [s for s in loads if (s.vaddr - s.offset) % max(s.align, _SMALLEST_PAGE)]:
            yield Objection(
                MISALIGNED_SEGMENT,
                node,
                f"{node.member} has a segment at offset {bad[0].offset:#x} and address"
                f" {bad[0].vaddr:#x}, which do not agree modulo its alignment.",
                "Strip the file before any tool edits it, not afterwards.",
                blocks=not node.is_wheelkits,
            )
        elif (smallest := min((load.align for load in loads), default=page)) < page:
            yield Objection(
                MISALIGNED_SEGMENT,
                node,
                f"{node.member} has a segment aligned to {smallest:,} bytes,"
                f" so it may not load on a kernel with {page >> 10} KiB pages.",
                f"Link with -Wl,-z,max-page-size={page}, and give patchelf --page-size {page}.",
                severity="warning",
            )


def orphan_version_needs(model: LoadModel) -> Iterator[Objection]:
    for node in (*model.graph.nodes, *model.graph.runtime):
        linked = {needed.name for needed in node.binary.needed}
        if not (orphans := [n for n in load_facts(node).versioned_libraries if n not in linked]):
            continue
        cause = f"{node.member} needs symbol versions from {listed(orphans)} but has no such link"
        fix = "Relink it without the library; removing only the link leaves the version record."
        objection = cannot_load(ORPHAN_VERSION_NEED, node, cause, fix, orphans[0])
        loaded = model.graph.closure(model.starts(node) or [node], is_eager)
        others = {needed.name for each in loaded for needed in each.binary.needed}
        if all(name in others or model.loader.classify(name) in SYSTEM_KINDS for name in orphans):
            objection = objection.doubted("It works only while something else loads that.")
        yield objection


def unused_libraries(model: LoadModel) -> Iterator[Objection]:
    graph = model.graph
    for node in graph.nodes:
        candidates = [
            link
            for link in graph.links_of(node)
            if not (link.is_system or link.is_lazy or link.needed.symbols or link.needed.indirect)
            if link.kind not in ("python", "foreign-libc")
        ]
        imported = {SymbolId(symbol.id.name) for symbol in node.binary.unattributed}
        bundled = [
            link
            for link in candidates
            if link.provider
            if all(graph.exports(n).keys().isdisjoint(imported) for n in _scope(graph, link))
        ]
        if outside := [link for link in candidates if not link.provider]:
            found = attribute(graph, node, lambda _: None)
            # An untyped symbol may come from a library that one of these links in turn.
            outside = [
                link
                for link in outside
                if not (found.by_link[link] or found.doubts[link])
                if link.is_gpu or all(symbol.weak for symbol in found.borrowed)
            ]
        for links in filter(None, (outside, bundled)):
            yield Objection(
                UNUSED_LIBRARY,
                node,
                f"{node.member} links {listed(k.name for k in links)} without using any symbol.",
                "Link with -Wl,--as-needed.",
                links[0].name,
                "warning" if links is outside and model.starts(node) else "note",
            )


def _scope(graph: Graph, link: Link) -> list[Node]:
    """The provider, and what the importer reaches only through it."""
    direct = {other.provider for other in graph.links_of(link.importer) if other is not link}
    return list(graph.closure(filter(None, [link.provider]), lambda to: to.provider not in direct))
