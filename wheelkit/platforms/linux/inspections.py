"""Faults in an ELF file's tables that only a new link can mend."""

from collections.abc import Iterator

from wheelkit.analysis import Graph, Link, LoadModel, Node, Objection, cannot_load
from wheelkit.analysis.nodes import SYSTEM_KINDS, is_eager
from wheelkit.core.binary import SymbolId
from wheelkit.core.results import Severity
from wheelkit.core.wording import listed
from wheelkit.platforms.linux.attribution import attribute
from wheelkit.platforms.linux.definitions import used_exports
from wheelkit.platforms.linux.files import load_facts
from wheelkit.rules import (
    EXPORTED_CPP_RUNTIME,
    MISALIGNED_SEGMENT,
    ORPHAN_VERSION_NEED,
    UNUSED_LIBRARY,
)

_SMALLEST_PAGE = 1 << 12
_LARGEST_PAGES = {"aarch64": 1 << 16, "ppc64le": 1 << 16, "ppc64": 1 << 16}
# std::locale::classic(), which only libstdc++ itself defines. Locales hold the state that two
# copies of it come to share.
_OF_LIBSTDCXX = SymbolId("_ZNSt6locale7classicEv")


def misaligned(model: LoadModel) -> Iterator[Objection]:
    """Reports segments that no loader can map, or that suit only kernels with small pages."""
    page = _LARGEST_PAGES.get(model.platform.arch, 0)
    for node in (*model.graph.nodes, *model.graph.runtime):
        segments = load_facts(node).loads
        skewed = [
            segment
            for segment in segments
            if (segment.vaddr - segment.offset) % max(segment.align, _SMALLEST_PAGE)
        ]
        smallest = min((segment.align for segment in segments), default=page)
        if skewed:
            yield Objection(
                MISALIGNED_SEGMENT,
                node,
                f"The loader will refuse {node.member}, because its segment at offset"
                f" {skewed[0].offset:#x} is not aligned with its address, {skewed[0].vaddr:#x}.",
                "Strip the file before any tool edits it, not afterwards.",
                blocks=not node.is_made_by_wheelkit,
            )
        elif smallest < page:
            yield Objection(
                MISALIGNED_SEGMENT,
                node,
                f"{node.member} has a segment aligned to {smallest:,} bytes,"
                f" so it may not load on a kernel with {page >> 10} KiB pages.",
                f"Link with -Wl,-z,max-page-size={page}, and give patchelf --page-size {page}.",
                severity="warning",
            )


def orphan_version_needs(model: LoadModel) -> Iterator[Objection]:
    """Reports files that need symbol versions from a library which they do not link."""
    for node in (*model.graph.nodes, *model.graph.runtime):
        linked = {needed.name for needed in node.binary.needed}
        orphans = [name for name in load_facts(node).versioned_libraries if name not in linked]
        if not orphans:
            continue
        cause = (
            f"The loader will stop the process at {node.member}, which needs symbol versions from"
            f" {listed(orphans)} but has no such link"
        )
        fix = (
            f"Link {node.name} again without that library. patchelf --remove-needed is not enough."
        )
        objection = cannot_load(ORPHAN_VERSION_NEED, node, cause, fix, orphans[0])
        if _may_be_loaded_anyway(model, node, orphans):
            objection = objection.doubted(
                "The file works only while another file loads that library."
            )
        yield objection


def _may_be_loaded_anyway(model: LoadModel, node: Node, libraries: list[str]) -> bool:
    """Whether each library is the system's, or is linked by a file that loads with this one."""
    linked: set[str] = set()
    for loaded in model.graph.closure(model.imported_entries_loading(node) or [node], is_eager):
        linked.update(needed.name for needed in loaded.binary.needed)
    return all(name in linked or model.loader.classify(name) in SYSTEM_KINDS for name in libraries)


def exported_cpp_runtimes(model: LoadModel) -> Iterator[Objection]:
    """Reports libraries and modules that export a static copy of libstdc++."""
    for node in model.graph.nodes:
        names = [node.name, node.binary.soname, *(needed.name for needed in node.binary.needed)]
        if any(name.startswith("libstdc++") for name in names):
            continue
        if node.binary.executable or model.is_vendors(node):
            continue
        if _OF_LIBSTDCXX in model.graph.exports(node):
            message = (
                "C++ code of other packages in the same process may print numbers wrongly or crash,"
                f" because {node.member} exports its own copy of libstdc++."
            )
            fix = f"Link {node.name} with -Wl,--exclude-libs,ALL, or without -static-libstdc++."
            yield Objection(EXPORTED_CPP_RUNTIME, node, message, fix)


def unused_libraries(model: LoadModel) -> Iterator[Objection]:
    """Reports links to libraries from which the file takes no symbol."""
    graph = model.graph
    for node in graph.nodes:
        candidates = [link for link in graph.links_of(node) if _may_be_unused(link)]
        # The project did not link a bundled library, so it cannot link that again.
        in_wheel = [] if model.is_bundled(node) else _unused_in_wheel(graph, node, candidates)
        outside = _unused_outside(graph, node, candidates)
        if outside:
            yield _unused(
                node, outside, "warning" if model.imported_entries_loading(node) else "note"
            )
        if in_wheel:
            yield _unused(node, in_wheel, "note")


def _may_be_unused(link: Link) -> bool:
    if link.is_system or link.is_lazy or link.kind in ("python", "foreign-libc"):
        return False
    return not link.needed.symbols and not link.needed.indirect


def _unused_in_wheel(graph: Graph, node: Node, candidates: list[Link]) -> list[Link]:
    imported = {symbol.id.name for symbol in node.binary.unattributed}
    unused = []
    for link in candidates:
        if link.provider is None:
            continue
        exports = (used_exports(graph, library) for library in _scope(graph, link))
        if all(names.isdisjoint(imported) for names in exports):
            unused.append(link)
    return unused


def _unused_outside(graph: Graph, node: Node, candidates: list[Link]) -> list[Link]:
    links = [link for link in candidates if not link.provider]
    if not links:
        return []
    attribution = attribute(graph, node, lambda _: None)
    # An untyped symbol may come from a library that one of these links in turn.
    borrows = any(not symbol.weak for symbol in attribution.borrowed)
    unused = []
    for link in links:
        may_be_used = attribution.by_link[link] or attribution.doubts[link]
        if not may_be_used and (link.is_gpu or not borrows):
            unused.append(link)
    return unused


def _unused(node: Node, links: list[Link], severity: Severity) -> Objection:
    names = listed(link.name for link in links)
    message = f"{node.member} cannot load without {names}, although it uses no symbol from there."
    fix = f"Link {node.name} with -Wl,--as-needed, which drops unused libraries."
    return Objection(UNUSED_LIBRARY, node, message, fix, links[0].name, severity)


def _scope(graph: Graph, link: Link) -> Iterator[Node]:
    """The link's provider, and the files that the importer reaches only through it."""
    assert link.provider is not None
    direct = {other.provider for other in graph.links_of(link.importer) if other is not link}
    return graph.walk(link.provider, lambda onward: onward.provider not in direct)
