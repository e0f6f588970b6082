"""Imports each extension module in a process of its own."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from wheelkit.analysis import LoadModel
from wheelkit.analysis.fitness import if_unimportable
from wheelkit.analysis.module_inits import has_init
from wheelkit.archive.workers import Workers
from wheelkit.core.results import Finding, ModuleRun, Outcome
from wheelkit.execution.session import Session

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
            member, errors = modules[name].member, session.observations.errors
            is_required = model.code.is_required(member)
            if finding and outcome == "raised":
                # A library for ctypes has an empty init function, to satisfy the build tool.
                if _NO_MODULE in errors[0].message and not is_required and model.code.opens_any():
                    continue
                # Importing the package did not need it, so it may be for an optional dependency.
                is_extra = errors[
                    0
                ].type == "ModuleNotFoundError" and not model.code.runs_at_import(member)
                if is_extra or if_unimportable(model, member) != "error":
                    finding = replace(
                        finding,
                        severity="warning",
                        message=f"{finding.message} The package can do without that module.",
                    )
            yield (
                ModuleRun(name, outcome),
                finding and replace(finding, file=finding.file or member),
            )
