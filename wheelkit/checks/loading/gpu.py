"""GPU libraries: needed at import, bundled when they must not be, or mixed."""

from collections.abc import Iterator

from packaging.requirements import Requirement

from wheelkit.analysis import Link, LoadModel, Node, Objection
from wheelkit.analysis.grading import breaks_import
from wheelkit.analysis.plugins import is_opened_as_plugin
from wheelkit.catalog import Library
from wheelkit.core.binary import SymbolId
from wheelkit.core.results import Severity
from wheelkit.core.wording import listed
from wheelkit.formats import naming, toolkit
from wheelkit.lazy.laziness import why_eager
from wheelkit.requirements.declared import requirements_of
from wheelkit.requirements.gpu_versions import is_ruled_out, wrong_versions
from wheelkit.rules import EAGER_GPU_IMPORT, MIXED_CUDA_MAJORS, VENDORED_DRIVER

# What every function of a toolkit stub prints.
_STUB_MARK = b"running using the stub version of"
_LARGEST_STUB = 4 << 20


def eager_imports(model: LoadModel) -> Iterator[Objection]:
    """Objects to each library that must be there at import, although it is meant to be lazy."""
    links = (link for link in model.graph.links if _should_be_lazy(model, link))
    for link, (cause, fix, remedy) in why_eager(model, links).items():
        severity, consequence = _consequence(model, link, cause)
        if remedy == () and severity == "warning" and _is_downloaded(model, link):
            remedy = ("--gpu-extra", "gpu")
            fix = (
                "Run `wheelkit repair` on the wheel with --gpu-extra gpu, so that only users who"
                " ask for that extra download the library. To accept this, pass --eager gpu."
            )
        message = f"{link.importer.member} needs {link.name} in order to load. {consequence}"
        yield Objection(
            EAGER_GPU_IMPORT, link.importer, message, fix, link.name, severity, remedy=remedy
        )


def _is_downloaded(model: LoadModel, link: Link) -> bool:
    """Whether one of NVIDIA's or AMD's packages, which the wheel requires, installs the library."""
    supplier = requirements_of(model).supplier(link)
    if not (supplier and link.library) or link.library.framework or is_ruled_out(model, link):
        return False
    return link.library in model.catalog.brought_by(Requirement(supplier))


def _should_be_lazy(model: LoadModel, link: Link) -> bool:
    """Whether this is an eager link to an outside library that the options would make lazy."""
    if link.is_lazy or link.provider or link.is_system or not model.choices.is_lazy(link):
        return False
    return link.is_framework or not model.choices.providing_folder(link)


def _consequence(model: LoadModel, link: Link, cause: str | None) -> tuple[Severity, str]:
    """Says how much an eager link matters. `cause` is what keeps it eager, if anything does."""
    starts = model.imported_entries_loading(link.importer)
    if not starts:
        return "note", "No import of the package is known to load that file."
    if all(start.is_module for start in starts) and not breaks_import(model, link.importer):
        return "warning", "Where the library is missing, the package catches the ImportError."
    if all(is_opened_as_plugin(model, start) for start in starts):
        return "warning", "That file is a plugin, and the package imports without it."
    if link.library and link.library.framework:
        framework = link.library.framework
        return (
            "warning",
            f"The import will fail with a build of {framework} that has no GPU support.",
        )
    supplier = requirements_of(model).supplier(link)
    if supplier and not is_ruled_out(model, link):
        return "warning", f"So every user has to download {supplier}, even without a GPU."
    if cause:
        return (
            "warning",
            f"The import will fail without that library, which cannot be lazy: {cause}.",
        )
    return "error", "The import will fail on a machine without that library."


def drivers(model: LoadModel) -> Iterator[Objection]:
    """Objects to each copy of a driver, and each link stub, that is in the wheel."""
    for node in (*model.graph.nodes, *model.graph.foreign):
        if node.is_module or node.binary.executable:
            continue
        library = _identify(model, node)
        if library is None:
            continue
        if library.driver:
            what = f"a copy or a stub of {library.title}, which must come from the user's machine"
        elif node.file.stat().st_size <= _LARGEST_STUB and _STUB_MARK in node.file.read_bytes():
            what = f"a stub of {library.title} that is only for linking, so every call to it fails"
        else:
            continue
        fix = "Change the build so that it does not install this file."
        objection = Objection(VENDORED_DRIVER, node, f"{node.member} is {what}.", fix)
        is_unused = "/stubs/" in node.location and node in model.graph.entries
        yield objection._replace(severity="warning") if is_unused else objection


def _identify(model: LoadModel, node: Node) -> Library | None:
    """Finds the binary in the catalog, by its names or else by what it exports."""
    for name in (node.name, node.binary.soname):
        if library := model.catalog.entry(name, node.binary.format):
            return library
    # The graph would keep them, and those of all a wheel's libraries can take tens of megabytes.
    with naming(node.member):
        exports = toolkit(node.binary.format).read_exports(node.file)
    for library in model.catalog.libraries:
        if library.signature and all(SymbolId(name) in exports for name in library.signature):
            # A library with its own lazy-loading shims exports much else besides.
            names = [symbol.name for symbol in exports if symbol.name]
            if 2 * sum(map(library.owns, names)) > len(names):
                return library
    return None


def mixed_majors(model: LoadModel) -> Iterator[Objection]:
    """Objects where the libraries and requirements are for different major versions."""
    links = [link for link in model.graph.links if link.cuda_major]
    if len({link.cuda_major for link in links}) > 1:
        yield from _majors_loaded_together(model)
    outside = {link.name: link for link in links if not link.provider}
    for link in outside.values():
        yield from _requirements_of_another_major(model, link)
    yield from wrong_versions(model)


def _majors_loaded_together(model: LoadModel) -> Iterator[Objection]:
    graph = model.graph
    major_of = {link: link.cuda_major for link in graph.links if link.cuda_major}
    reported: set[frozenset[str]] = set()
    for entry in graph.entries:
        majors = {}
        for node in graph.closure([entry]):
            for link in graph.links_of(node):
                if link in major_of:
                    majors[link.name] = major_of[link]
        if len(set(majors.values())) > 1 and frozenset(majors) not in reported:
            reported.add(frozenset(majors))
            names = listed(f"{name} (CUDA {major})" for name, major in majors.items())
            message = f"{entry.member} mixes major versions of CUDA, so users need both: {names}."
            fix = "Build this file and its libraries with the same CUDA toolkit."
            yield Objection(MIXED_CUDA_MAJORS, entry, message, fix)


def _requirements_of_another_major(model: LoadModel, link: Link) -> Iterator[Objection]:
    requirements = requirements_of(model)
    if requirements.supplier(link):
        return
    offers = {
        requirement: model.catalog.cuda_major_of_requirement(requirement)
        for requirement in requirements.with_any_extra()
        if link.library in model.catalog.supplied_by(requirement)
    }
    # Extras for several majors are a choice, so it is enough that one of them fits.
    are_all_extras = offers.keys().isdisjoint(requirements.installed)
    if are_all_extras and link.cuda_major in offers.values():
        return
    for requirement, major in offers.items():
        if major and major != link.cuda_major:
            yield Objection(
                MIXED_CUDA_MAJORS,
                link.importer,
                f"{link.importer.member} needs {link.name} of CUDA {link.cuda_major},"
                f" but the requirement {requirement.name} is for CUDA {major}.",
                f"Replace that requirement with the package for CUDA {link.cuda_major}.",
                link.name,
            )
