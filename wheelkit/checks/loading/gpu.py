"""GPU libraries: needed at import, bundled when they must not be, or mixed."""

from collections.abc import Iterator

from wheelkit.analysis import LoadModel, Node, Objection
from wheelkit.analysis.grading import breaks_import
from wheelkit.catalog import Library
from wheelkit.core.binary import SymbolId
from wheelkit.core.results import Severity
from wheelkit.core.wording import listed
from wheelkit.lazy.laziness import why_eager
from wheelkit.requirements.declared import requirements_of
from wheelkit.rules import EAGER_GPU_IMPORT, MIXED_CUDA_MAJORS, VENDORED_DRIVER

# What every function of a toolkit stub prints.
_STUB_MARK = b"running using the stub version of"
_LARGEST_STUB = 4 << 20


def eager_imports(model: LoadModel) -> Iterator[Objection]:
    outside = (k for k in model.graph.links if not (k.is_lazy or k.provider or k.is_system))
    needed = (
        k
        for k in outside
        if model.choices.is_lazy(k) and (k.is_framework or not model.choices.providing_folder(k))
    )
    for link, (cause, fix, remedy) in why_eager(model, needed).items():
        severity: Severity = "warning"
        if not model.starts(link.importer):
            severity, rest = "note", "No import is known to load that file."
        elif all(start.is_module for start in model.starts(link.importer)) and not breaks_import(
            model, link.importer
        ):
            rest = "The package catches the ImportError."
        elif link.library and link.library.framework:
            rest = f"It fails beside a build of {link.library.framework} without GPU support."
        elif supplier := requirements_of(model).supplier(link):
            rest = f"The requirement {supplier} supplies it, so every user has to download it."
        elif cause:
            rest = f"The import fails without it, and it cannot be lazy: {cause}."
        else:
            severity, rest = "error", "The import fails on a machine without it."
        message = f"{link.importer.member} needs {link.name} in order to load. {rest}"
        yield Objection(
            EAGER_GPU_IMPORT, link.importer, message, fix, link.name, severity, remedy=remedy
        )


def drivers(model: LoadModel) -> Iterator[Objection]:
    for node in (*model.graph.nodes, *model.graph.foreign):
        library = None if node.is_module or node.binary.executable else _identify(model, node)
        if library is None:
            continue
        if library.driver:
            what = f"a copy or link stub of {library.title}, which must come from the user's system"
        elif node.file.stat().st_size <= _LARGEST_STUB and _STUB_MARK in node.file.read_bytes():
            what = f"the toolkit's link stub of {library.title}, whose functions only fail"
        else:
            continue
        fix = "Leave it out of the wheel. wheelkit never bundles one."
        objection = Objection(VENDORED_DRIVER, node, f"{node.member} is {what}.", fix)
        is_unused = "/stubs/" in node.location and node in model.graph.entries
        yield objection._replace(severity="warning") if is_unused else objection


def _identify(model: LoadModel, node: Node) -> Library | None:
    for name in (node.name, node.binary.soname):
        if library := model.catalog.entry(name, node.binary.format):
            return library
    exports = model.graph.exports(node)
    for library in model.catalog.libraries:
        if library.signature and all(SymbolId(name) in exports for name in library.signature):
            # A library with its own lazy-loading shims exports much else besides.
            names = [symbol.name for symbol in exports if symbol.name]
            if 2 * sum(map(library.owns, names)) > len(names):
                return library
    return None


def mixed_majors(model: LoadModel) -> Iterator[Objection]:
    graph, catalog = model.graph, model.catalog
    all_majors = {link: major for link in graph.links if (major := link.cuda_major)}
    reported: set[frozenset[str]] = set()
    for entry in graph.entries if len(set(all_majors.values())) > 1 else ():
        links = (link for node in graph.closure([entry]) for link in graph.links_of(node))
        majors = {link.name: all_majors[link] for link in links if link in all_majors}
        if len(set(majors.values())) > 1 and frozenset(majors) not in reported:
            reported.add(frozenset(majors))
            names = listed(f"{name} (CUDA {major})" for name, major in majors.items())
            message, fix = f"{entry.member} needs {names}.", "Build every part with one toolkit."
            yield Objection(MIXED_CUDA_MAJORS, entry, message, fix)
    for link in {link.name: link for link in all_majors if not link.provider}.values():
        requirements = requirements_of(model)
        offers = {
            each: catalog.cuda_major_of_requirement(each)
            for each in requirements.with_any_extra()
            if link.library in catalog.supplied_by(each)
        }
        # Extras for several majors are a choice, and one of them must fit.
        fits = requirements.supplier(link) or (
            link.cuda_major in offers.values() and offers.keys().isdisjoint(requirements.installed)
        )
        for requirement, other in () if fits else offers.items():
            if other and other != link.cuda_major:
                yield Objection(
                    MIXED_CUDA_MAJORS,
                    link.importer,
                    f"{link.importer.member} needs {link.name} of CUDA {link.cuda_major},"
                    f" but the requirement {requirement.name} is for CUDA {other}.",
                    f"Require the distribution for CUDA {link.cuda_major}.",
                    link.name,
                )
