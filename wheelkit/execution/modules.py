"""Imports each extension module in a process of its own."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from wheelkit.analysis import LoadModel, Node
from wheelkit.archive.workers import Workers
from wheelkit.core.results import Finding, ModuleRun, Outcome
from wheelkit.execution.observing.observations import Raised
from wheelkit.execution.session import Session
from wheelkit.inspection.fitness import if_unimportable
from wheelkit.inspection.module_inits import has_init
from wheelkit.lazy.gates import gated

Import = Callable[[str], tuple[Session, Outcome, Finding | None]]
_NO_MODULE = "failed without raising an exception"


def import_modules(model: LoadModel, run: Import) -> Iterator[tuple[ModuleRun, Finding | None]]:
    name_of = model.code.packages.module_name
    modules = {
        name_of(each.member): each
        for each in model.importable
        if each in model.imported and has_init(model, each)
    }
    names = [name for name in sorted(modules) if all(map(str.isidentifier, name.split(".")))]
    with Workers(model.options.jobs) as workers:
        for name, result in [(name, workers.submit(partial(run, name))) for name in names]:
            session, outcome, finding = result.result()
            module = modules[name]
            member = module.member
            if finding and outcome == "raised":
                error = session.observations.errors[0]
                # A library for ctypes has an empty init function, to satisfy the build tool.
                is_for_ctypes = _NO_MODULE in error.message and model.code.opens_any()
                if is_for_ctypes and not model.code.is_required(member):
                    continue
                finding = _weighed(model, module, error, finding)
            yield (
                ModuleRun(name, outcome),
                finding and replace(finding, file=finding.file or member),
            )


def _weighed(model: LoadModel, module: Node, error: Raised, finding: Finding) -> Finding | None:
    """By how much the package depends on the module that raised."""
    # A needed module is meant to fail. Where that matters, `needed-at-import` says so.
    location = f"{model.platform.site}/{error.module_file}"
    failed = next((each for each in model.importable if each.location == location), module)
    if any(f"cannot load {link.name}, which" in error.message for link in gated(model, failed)):
        return None
    # Importing the package did not need it, so it may be for an optional dependency.
    lacks_package = error.type == "ModuleNotFoundError"
    is_extra = lacks_package and not model.code.imports.runs_at_import(module.member)
    if is_extra or if_unimportable(model, module.member) != "error":
        message = f"{finding.message} The package can do without that module."
        return replace(finding, severity="warning", message=message)
    return finding
