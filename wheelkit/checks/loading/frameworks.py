"""Extensions of a framework such as torch: whether the requirement on it fits the binaries."""

from collections import defaultdict
from collections.abc import Iterator

from wheelkit.analysis import Link, LoadModel, Objection
from wheelkit.catalog.suppliers import releases, supplier_named
from wheelkit.core.wording import listed
from wheelkit.requirements.declared import requirements_of
from wheelkit.rules import LOOSE_REQUIREMENT, MISSING_LIBRARY, MIXED_CUDA_MAJORS


def requirements(model: LoadModel) -> Iterator[Objection]:
    by_framework: dict[str, list[Link]] = defaultdict(list)
    for link in model.graph.links:
        if link.library and link.library.framework and not link.provider:
            by_framework[link.library.framework].append(link)
    for name, links in by_framework.items():
        yield from _abi(model, name, links)
        yield from _cuda_major(model, name)
        yield from _import_order(model, name, links)


def _import_order(model: LoadModel, name: str, links: list[Link]) -> Iterator[Objection]:
    """Objects to the first link that resolves only if the user has imported the framework."""
    import_statements = (f"import {name}".encode(), f"from {name}".encode())
    for link in links:
        if link.is_lazy or model.code.having(import_statements):
            continue
        searched = model.loader.own_folders(model.graph.path_to(link.importer)[::-1])
        folder = model.choices.providing_folder(link)
        is_searched = f"{model.platform.site}/{folder}" in searched
        if is_searched or model.code.having((b"add_dll_directory",)):
            continue
        importer = link.importer
        message = f"{importer.member} needs {link.name}, so it loads only after `import {name}`."
        provider = f"{link.name}={folder}"
        fix = f"Import {name} first, or run `wheelkit repair --provided-by {provider}`."
        objection = Objection(MISSING_LIBRARY, importer, message, fix, link.name, "warning")
        yield objection.cured_by("--provided-by", provider)
        return


def _abi(model: LoadModel, name: str, links: list[Link]) -> Iterator[Objection]:
    """Objects to the first binary that fails with a release which the requirement allows."""
    supplier = supplier_named(name)
    admitted = None
    stated = f"the wheel does not require {name}"
    if requirement := requirements_of(model).named(name):
        admitted = releases(requirement)
        stated = f"the wheel requires {name}{requirement.specifier}"
    admits_several = admitted is None or len(admitted) > 1
    for node in dict.fromkeys(link.importer for link in links):
        symbols = [imported.id.name for imported in node.binary.imports]
        if admits_several and any(map(supplier.is_unstable, symbols)):
            message = (
                f"{node.member} uses {name}'s C++ interface, which changes with each minor"
                f" release, but {stated}."
            )
            fix = (
                f"Require the release that you built with, as in {name}==2.9.*, or build against"
                " the stable ABI."
            )
            yield Objection(LOOSE_REQUIREMENT, node, message, fix)
            return
        arrivals = ((supplier.first_with(symbol), symbol) for symbol in symbols)
        first, newest = max(arrivals, default=((), ""))
        if admitted and admitted[0] < first:
            release = ".".join(map(str, first))
            message = (
                f"{node.member} uses {newest}, which came with {name} {release}, but {stated}."
            )
            yield Objection(LOOSE_REQUIREMENT, node, message, f"Require {name}>={release}.")
            return


def _cuda_major(model: LoadModel, name: str) -> Iterator[Objection]:
    """Objects to the first link to a CUDA major that the required framework does not bring."""
    declared = requirements_of(model)
    requirement = declared.named(name)
    if requirement is None:
        return
    majors = declared.cuda_majors_of_framework(requirement)
    if not majors:
        return
    for link in model.graph.links:
        if link.cuda_major is None or link.cuda_major in majors:
            continue
        if link.provider or declared.supplier(link):
            continue
        message = (
            f"{link.importer.member} needs {link.name} of CUDA {link.cuda_major}, but"
            f" {requirement} brings CUDA {listed(sorted(majors))}."
        )
        fix = f"Build with the CUDA major of that {name}."
        yield Objection(MIXED_CUDA_MAJORS, link.importer, message, fix, link.name)
        return
