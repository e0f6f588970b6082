"""Judges a wheel without executing it. A check is a function from the model to its objections."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from wheelkit.analysis import LoadModel
from wheelkit.analysis.grading import graded
from wheelkit.checks.loading import abi3, frameworks, gpu, libraries, modules, proxies, scripts
from wheelkit.checks.upload import (
    debug_information,
    distribution,
    installing,
    member_names,
    metadata,
)
from wheelkit.core.errors import BadBinaryError, WheelkitError
from wheelkit.core.results import Finding
from wheelkit.formats import readable_systems
from wheelkit.inspection import module_inits
from wheelkit.inspection.fitness import foreign_binaries
from wheelkit.inspection.inspector import Check, Inspector
from wheelkit.lazy import demands, needed
from wheelkit.requirements import providers
from wheelkit.rules import MISSING_LIBRARY, UNSUPPORTED_PLATFORM

_OF_LOADING: tuple[Check, ...] = (
    libraries.unfound,
    libraries.symbols,
    proxies.damaged,
    gpu.eager_imports,
)
_OF_BINARIES: tuple[Check, ...] = (
    *(libraries.duplicates, libraries.identical, libraries.second_copies, providers.objections),
    *(
        frameworks.requirements,
        scripts.first_lines,
        gpu.drivers,
        gpu.mixed_majors,
        needed.objections,
        demands.objections,
    ),
    *(foreign_binaries, modules.wrong_pythons, module_inits.objections, abi3.violations),
)


def judge(
    model: LoadModel, unread_modules: Collection[str], *, private_index: bool
) -> Iterator[Finding]:
    """`unread_modules` are named like extension modules, but are of no format that is known."""
    platform, manifest = model.platform, model.choices.manifest
    if manifest.companion_of or manifest.companions:
        pass  # its binaries are judged where the main wheel has all its companions
    elif platform.format:
        inspector = platform.part(Inspector)
        yield from _run(model, *_OF_LOADING, *_OF_BINARIES)
        yield from _run(model, *inspector.load_checks, *inspector.slow_checks)
        yield from (*modules.suffixes(model, unread_modules), *debug_information.findings(model))
    elif model.wheel.filename.is_pure:
        yield from (*modules.in_pure_wheel(model), *_run(model, scripts.first_lines))
    else:
        message = f"The binaries were not inspected: only {readable_systems()} ones can be."
        yield UNSUPPORTED_PLATFORM.finding(None, message, severity="note")
    yield from (
        *member_names.findings(model.wheel, platform),
        *distribution.findings(model.wheel, model.code),
        *installing.findings(model.wheel),
    )
    if not private_index:
        yield from metadata.findings(model.wheel)


def judge_part(model: LoadModel) -> Iterator[Finding]:
    """One platform's binaries in a wheel tagged `any`. Unless code loads them, they are data."""
    is_loaded = model.code.opens_any() or any(
        model.code.is_required(m.member) for m in model.graph.modules
    )
    for each in _run(model, *_OF_LOADING):
        if each.rule == MISSING_LIBRARY.id:
            each = replace(
                each, fix="Build a wheel for each platform, and repair those.", remedy=None
            )
        yield each if is_loaded or each.severity != "error" else replace(each, severity="warning")


def _run(model: LoadModel, *checks: Check) -> Iterator[Finding]:
    for check in checks:
        try:
            yield from (graded(model, each) for each in check(model))
        except BadBinaryError as error:  # in a table that is read only on demand
            yield damage(model, error)


def damage(model: LoadModel, error: WheelkitError) -> Finding:
    """A file that cannot be read. Test data is often damaged on purpose."""
    is_test_data = error.file is not None and model.code.is_test_data(error.file)
    finding = Finding.of_error(error)
    return replace(finding, severity="warning") if is_test_data else finding
