"""Whether the extension modules are for the Python that the tag names."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from wheelkit.analysis import LoadModel, Objection, cannot_load
from wheelkit.analysis.module_names import (
    import_path,
    is_abi3,
    python_of_suffix,
    pythons_of_tag,
    suffix_fault,
)
from wheelkit.core.results import Finding
from wheelkit.core.wording import listed
from wheelkit.formats import has_module_suffix
from wheelkit.inspection.fitness import REBUILD, severity_if_unimportable
from wheelkit.rules import MODULE_SUFFIX, WRONG_ARCHITECTURE, WRONG_PYTHON_DLL


def in_pure_wheel(model: LoadModel) -> Iterator[Finding]:
    for builds in _by_import_path(filter(has_module_suffix, model.wheel.members)):
        # The author may mean it as an accelerator, or ship a build for each platform.
        is_needed = len(builds) == 1 and model.code.is_required(builds[0])
        severity = severity_if_unimportable(model, builds[0])
        yield WRONG_ARCHITECTURE.finding(
            builds[0],
            f"{builds[0]} is an extension module, but the wheel's tag claims every platform.",
            "Have the build backend make a platform wheel.",
            severity="warning" if severity == "error" and not is_needed else severity,
        )


def suffixes(model: LoadModel, unread: Collection[str]) -> Iterator[Finding]:
    """Yields a finding for each module that the Pythons of the wheel's tag cannot import."""
    filename = model.wheel.filename
    platform = model.platform
    tag = filename.joined_tags
    modules = {node.member for node in model.graph.modules}
    for builds in _by_import_path(sorted({*modules, *unread})):
        faults = {member: suffix_fault(member, filename, platform) for member in builds}
        fitting = [member for member in builds if member in modules and not faults[member]]
        for member in builds:
            if member in fitting:
                continue
            severity = "note" if fitting else severity_if_unimportable(model, member)
            if member in modules:
                message = f"No Python that takes {tag} imports {member}: {faults[member]}."
                fix = "Have the build use the suffix of the Python that the wheel is for."
                yield MODULE_SUFFIX.finding(member, message, fix, severity=severity)
            else:
                message = f"{member} is not a {platform.title} binary."
                yield WRONG_ARCHITECTURE.finding(member, message, REBUILD, severity=severity)
        yield from _too_few_pythons(model, fitting)


def _too_few_pythons(model: LoadModel, builds: list[str]) -> Iterator[Finding]:
    """Yields a finding if a module's builds serve fewer Pythons than the tag promises."""
    filename = model.wheel.filename
    served = set(map(python_of_suffix, builds))
    promised = pythons_of_tag(filename)
    has_plain_suffix = None in served
    if not builds or has_plain_suffix or (promised and promised <= served):
        return
    severity = severity_if_unimportable(model, builds[0])
    # Requires-Python may close a range that the tag leaves open.
    if severity == "error" and not promised and not (is_abi3(filename) and len(builds) == 1):
        severity = "warning"
    yield MODULE_SUFFIX.finding(
        builds[0],
        f"Only {listed(sorted(f'cp{python}' for python in served))} can import {builds[0]},"
        f" but other Pythons take {filename.joined_tags} too.",
        "Tag the wheel for that Python, or build against the limited API with a plain suffix.",
        severity=severity,
    )


def wrong_pythons(model: LoadModel) -> Iterator[Objection]:
    """Objects to a link to the library of a Python that the wheel is not for."""
    promised = pythons_of_tag(model.wheel.filename)
    if not promised:
        return
    tags = listed(sorted(f"cp{python}" for python in promised))
    for link in model.graph.links:
        if not link.is_system:
            continue
        python = model.platform.python_of_library(link.name)
        if python and python not in promised and model.imported_entries_loading(link.importer):
            cause = f"{link.importer.member} needs {link.name}, but the wheel is for {tags}"
            fix = "Build with the Python that the wheel is for."
            yield cannot_load(WRONG_PYTHON_DLL, link.importer, cause, fix, link.name)


def _by_import_path(members: Iterable[str]) -> Iterable[list[str]]:
    """Groups the files that are builds of one module."""
    builds = defaultdict(list)
    for member in members:
        builds[import_path(member)].append(member)
    return builds.values()
