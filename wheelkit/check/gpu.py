"""GPU libraries: needed at import, bundled when they must not be, or mixed."""

from __future__ import annotations

from collections.abc import Iterator

from wheelkit.catalog import Library
from wheelkit.check.absent import is_meant_to_be_lazy
from wheelkit.check.subject import Subject
from wheelkit.core.binary import SymbolId
from wheelkit.core.results import Finding, Severity
from wheelkit.core.wording import listed
from wheelkit.graph.blockers import blockers
from wheelkit.graph.imports import imports_of
from wheelkit.graph.model import Link, Node, closure
from wheelkit.graph.resolve import catalog_entry
from wheelkit.rules.loading import EAGER_GPU_IMPORT, MIXED_CUDA_MAJORS, VENDORED_DRIVER

_DRIVER_EXPORTS = {
    "cuda-driver": ("cuInit", "cuDriverGetVersion"),
    "nvml": ("nvmlInit_v2", "nvmlShutdown"),
}
# What every function of a toolkit stub prints.
_STUB_MARK = b"running using the stub version of"
_LARGEST_STUB = 4 << 20


def findings(subject: Subject) -> Iterator[Finding]:
    for node in subject.graph.nodes:
        yield from _eager_imports(subject, node)
    for node in (*subject.graph.nodes, *subject.graph.foreign):
        yield from _drivers(subject, node)
    yield from _mixed_majors(subject)


def _is_needed_eagerly(subject: Subject, link: Link) -> bool:
    if link.is_lazy or link.provider or link.where == "system":
        return False
    return is_meant_to_be_lazy(subject, link) and not subject.choices.providing_folder(link)


def _eager_imports(subject: Subject, node: Node) -> Iterator[Finding]:
    for link in node.links:
        if not _is_needed_eagerly(subject, link):
            continue
        name = link.library.name if link.library else link.name
        severity: Severity = "warning"
        fix = "Run `wheelkit repair` to load it on first call, or accept it with --eager LIB."
        if node not in subject.entry_points:
            severity, rest = "note", "No import is known to load that file."
            fix = "If it should load without the library, run `wheelkit repair --lazy-plugins`."
        elif supplier := subject.suppliers.of(link):
            rest = f"The requirement {supplier} supplies it, so every user has to download it."
        elif cause := _why_not_lazy(subject, link):
            rest = f"The import fails without it, and it cannot be lazy: {cause}."
            fix = f"Move that code to a module of its own, or accept it with --eager {name}."
        else:
            severity, rest = "error", "The import fails on a machine without it."
        message = f"{node.member} needs {link.name} in order to load. {rest}"
        yield subject.finding(EAGER_GPU_IMPORT, node, message, fix, link.name, severity=severity)


def _why_not_lazy(subject: Subject, link: Link) -> str:
    node, graph = link.importer, subject.graph
    if vendor := subject.choices.vendor_of(link):
        return f"it is {vendor.title}'s own import"
    (lazy,) = imports_of(graph, node, [link], lambda _: None)
    return "; ".join(blocker.cause for blocker in blockers(graph, lazy))


def _drivers(subject: Subject, node: Node) -> Iterator[Finding]:
    if node.is_module or node.binary.executable:
        return
    catalog, format = subject.choices.catalog, node.binary.format
    library = (
        catalog_entry(catalog, node.name, format)
        or catalog_entry(catalog, node.binary.soname, format)
        or _driver_by_exports(subject, node)
    )
    if library is None:
        return
    if library.driver:
        what = f"a copy or link stub of {library.title}, which must come from the user's system"
    elif node.file.stat().st_size <= _LARGEST_STUB and _STUB_MARK in node.file.read_bytes():
        what = f"the toolkit's link stub of {library.title}, whose functions only fail"
    else:
        return
    unused = "/stubs/" in node.location and node in subject.graph.roots
    yield subject.finding(
        VENDORED_DRIVER,
        node,
        f"{node.member} is {what}.",
        "Leave it out: run `wheelkit repair` on the wheel as it was built.",
        severity="warning" if unused else "error",
    )


def _driver_by_exports(subject: Subject, node: Node) -> Library | None:
    for name, signature in _DRIVER_EXPORTS.items():
        library = subject.choices.catalog.named(name)
        if library and all(SymbolId(symbol) in node.exports for symbol in signature):
            # A library with its own lazy-loading shims exports much else besides.
            names = [symbol.name for symbol in node.exports if symbol.name]
            if 2 * sum(map(library.owns, names)) > len(names):
                return library
    return None


def _mixed_majors(subject: Subject) -> Iterator[Finding]:
    reported: set[frozenset[str]] = set()
    for root in subject.graph.roots:
        links = (link for node in closure([root]) for link in node.links)
        majors = {link.name: major for link in links if (major := link.cuda_major)}
        if len(set(majors.values())) > 1 and frozenset(majors) not in reported:
            reported.add(frozenset(majors))
            names = listed(f"{name} (CUDA {major})" for name, major in majors.items())
            message, fix = f"{root.member} needs {names}.", "Build every part with one toolkit."
            yield subject.finding(MIXED_CUDA_MAJORS, root, message, fix)
    yield from _required_for_another_major(subject)


def _required_for_another_major(subject: Subject) -> Iterator[Finding]:
    catalog = subject.choices.catalog
    outside = {link.name: link for link in subject.graph.links if not link.provider}
    for link in outside.values():
        major = link.cuda_major
        if major is None or subject.suppliers.of(link):
            continue
        for requirement in subject.suppliers.requirements:
            other = catalog.cuda_major_of_requirement(requirement)
            if other and link.library in catalog.supplied_by(requirement):
                yield subject.finding(
                    MIXED_CUDA_MAJORS,
                    link.importer,
                    f"{link.importer.member} needs {link.name} of CUDA {major},"
                    f" but the requirement {requirement.name} is for CUDA {other}.",
                    f"Require the distribution for CUDA {major}.",
                    link.name,
                )
