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
        loaded = (f"import {name}".encode(), f"from {name}".encode())
        for link in (k for k in links if not k.is_lazy and not model.code.having(loaded)):
            folders = model.loader.own_folders(model.graph.path_to(link.importer)[::-1])
            folder = f"{model.platform.site}/{model.choices.providing_folder(link)}"
            if folder not in folders and not model.code.having((b"add_dll_directory",)):
                message = (
                    f"{link.importer.member} needs {link.name}, so it loads only after `import"
                    f" {name}`."
                )
                provider = f"{link.name}={model.choices.providing_folder(link)}"
                fix = f"Import {name} first, or run `wheelkit repair --provided-by {provider}`."
                found = Objection(
                    MISSING_LIBRARY, link.importer, message, fix, link.name, "warning"
                )
                yield found.cured_by("--provided-by", provider)
                break


def _abi(model: LoadModel, name: str, links: list[Link]) -> Iterator[Objection]:
    supplier, requirement = supplier_named(name), requirements_of(model).named(name)
    admitted = releases(requirement) if requirement else None
    nodes = {link.importer: [s.id.name for s in link.importer.binary.imports] for link in links}
    stated = (
        f"the wheel requires {name}{requirement.specifier}"
        if requirement
        else f"the wheel does not require {name}"
    )
    for node, symbols in nodes.items():
        if (admitted is None or len(admitted) > 1) and any(map(supplier.is_unstable, symbols)):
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
        first, symbol = max(
            ((supplier.first_with(each), each) for each in symbols), default=((), "")
        )
        if admitted and admitted[0] < first:
            release = ".".join(map(str, first))
            message = (
                f"{node.member} uses {symbol}, which came with {name} {release}, but {stated}."
            )
            yield Objection(LOOSE_REQUIREMENT, node, message, f"Require {name}>={release}.")
            return


def _cuda_major(model: LoadModel, name: str) -> Iterator[Objection]:
    requirement = requirements_of(model).named(name)
    majors = requirements_of(model).cuda_majors_of_framework(requirement) if requirement else set()
    for link in model.graph.links if requirement and majors else ():
        if link.cuda_major not in (None, *majors) and not (
            link.provider or requirements_of(model).supplier(link)
        ):
            message = (
                f"{link.importer.member} needs {link.name} of CUDA {link.cuda_major}, but"
                f" {requirement} brings CUDA {listed(sorted(majors))}."
            )
            yield Objection(
                MIXED_CUDA_MAJORS,
                link.importer,
                message,
                f"Build with the CUDA major of that {name}.",
                link.name,
            )
            return
