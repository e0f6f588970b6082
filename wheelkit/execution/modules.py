"""Imports each extension module in a process of its own, and decides which failures matter.

A repaired wheel may have a "gate": Python code that makes a module's import raise ImportError on
purpose when a library that it needs is absent, as the import did before the repair.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from wheelkit.analysis import LoadModel, Node
from wheelkit.archive.workers import Workers
from wheelkit.core.results import Finding
from wheelkit.core.run_results import ModuleRun
from wheelkit.execution.observing.failures import Verdict
from wheelkit.execution.observing.missing import link_missed_by_gate
from wheelkit.execution.observing.observations import Observations, Raised
from wheelkit.inspection.fitness import severity_if_unimportable
from wheelkit.inspection.module_inits import has_init
from wheelkit.lazy.gates import gated

# CPython says this when a module's init function returns nothing.
_NO_MODULE = "failed without raising an exception"


def import_modules(
    model: LoadModel, run_import: Callable[[str], Verdict]
) -> Iterator[tuple[ModuleRun, Finding | None]]:
    """Yield how each extension module's import ended, with a finding if it wrongly failed."""
    modules = _extension_modules(model)
    with Workers(model.options.jobs) as workers:
        imports = {name: workers.submit(partial(run_import, name)) for name in sorted(modules)}
        for name, future in imports.items():
            session, outcome, finding = future.result()
            module = modules[name]
            if finding and outcome == "raised":
                if _is_library_for_ctypes(model, module, session.observations.errors[0]):
                    continue
                finding = _adjusted_finding(model, module, session.observations, finding)
            if finding and not finding.file:
                finding = replace(finding, file=module.member)
            yield ModuleRun(name, outcome), finding


def _extension_modules(model: LoadModel) -> dict[str, Node]:
    """Return the extension modules that an `import` statement can load, by their dotted names."""
    modules = {}
    for node in model.importable:
        if node in model.imported and has_init(model, node):
            name = model.code.packages.module_name(node.member)
            if all(part.isidentifier() for part in name.split(".")):
                modules[name] = node
    return modules


def _is_library_for_ctypes(model: LoadModel, module: Node, error: Raised) -> bool:
    """Recognise a library that has an empty init function only to satisfy its build tool."""
    if _NO_MODULE not in error.message:
        return False
    return model.code.opens_any_library() and not model.code.is_required(module.member)


def _adjusted_finding(
    model: LoadModel, module: Node, seen: Observations, finding: Finding
) -> Finding | None:
    """Return the finding for a module whose import raised, adjusted to how much that matters.

    It is None if the failure is intended, and a warning if the package can do without the module.
    """
    if _is_meant_to_fail(model, module, seen):
        # If the package's own import needs this module, the `needed-at-import` rule reports that.
        return None
    # If importing the package does not import the module, it may serve an optional dependency.
    lacks_package = seen.errors[0].type == "ModuleNotFoundError"
    is_optional = lacks_package and not model.code.imports.runs_at_import(module.member)
    if is_optional or severity_if_unimportable(model, module.member) != "error":
        message = f"{finding.message} The package can do without that module."
        return replace(finding, severity="warning", message=message)
    return finding


def _is_meant_to_fail(model: LoadModel, module: Node, seen: Observations) -> bool:
    """Return whether a gate failed the import on purpose, because a needed library is absent."""
    # The errors are the exception that ended the process, and then its causes.
    final_error = seen.errors[0]
    # The module that failed to load may be another, which this one imports.
    location = f"{model.platform.site}/{final_error.module_file}"
    failed = next((node for node in model.importable if node.location == location), module)
    links = gated(model, failed)
    for error in seen.errors:
        # The package may catch the gate's error and raise its own, which quotes it. If the final
        # error does not quote it, the `except` block has failed in some other way.
        is_passed_on = error.message.partition("\n")[0] in final_error.message
        if is_passed_on and link_missed_by_gate(error, links, seen):
            return True
    return False
