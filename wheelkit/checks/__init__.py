"""Judges a wheel without executing it. A check is a function from the model to its objections.

An objection is something wrong with the wheel. Grading gives it a severity and makes it a finding.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace

from wheelkit.analysis import LoadModel
from wheelkit.analysis.builds import is_merged
from wheelkit.analysis.grading import graded
from wheelkit.checks import debug_information, installing
from wheelkit.checks.installing import member_names
from wheelkit.checks.loading import (
    abi3,
    frameworks,
    gpu,
    libraries,
    modules,
    proxies,
    python_symbols,
    scripts,
)
from wheelkit.checks.upload import distribution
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
    libraries.duplicates,
    libraries.identical,
    libraries.second_copies,
    providers.objections,
    frameworks.requirements,
    scripts.first_lines,
    gpu.drivers,
    gpu.mixed_majors,
    needed.objections,
    demands.objections,
    foreign_binaries,
    modules.wrong_pythons,
    modules.abi_tag_none,
    python_symbols.objections,
    module_inits.objections,
    abi3.violations,
)


def judge(model: LoadModel, unread_modules: Collection[str]) -> Iterator[Finding]:
    """Yields the findings about a wheel's binaries, and about what its installer will do.

    `unread_modules` are named like extension modules, but are of no known format.
    """
    manifest = model.choices.manifest
    # The binaries of a split wheel are judged once its parts have been joined, and those of a
    # merged wheel build by build.
    if not (manifest.companion_of or manifest.companions or is_merged(model.wheel)):
        yield from judge_binaries(model, unread_modules)
    yield from member_names.findings(model.wheel, model.platform)
    yield from distribution.findings(model.wheel, model.code)
    yield from installing.findings(model)


def judge_binaries(model: LoadModel, unread_modules: Collection[str]) -> Iterator[Finding]:
    if model.platform.format:
        inspector = model.platform.part(Inspector)
        yield from _run(model, *_OF_LOADING, *_OF_BINARIES)
        yield from _run(model, *inspector.load_checks, *inspector.slow_checks)
        yield from modules.suffixes(model, unread_modules)
        yield from debug_information.findings(model)
    elif model.wheel.filename.is_pure:
        yield from modules.in_pure_wheel(model)
        yield from _run(model, scripts.first_lines)
    else:
        message = (
            "The wheel's binaries were not inspected, so nothing shows that it will import."
            f" wheelkit reads only wheels for one architecture of {readable_systems('or')}."
        )
        fix = "Import the wheel on its own platform before you release it."
        yield UNSUPPORTED_PLATFORM.finding(None, message, fix)


def judge_part(model: LoadModel) -> Iterator[Finding]:
    """Yields the findings about one platform's binaries in a wheel that is tagged `any`.

    Unless some code loads them, they are only data, and their errors become warnings.
    """
    is_loaded = model.code.opens_any_library() or any(
        model.code.is_required(module.member) for module in model.graph.modules
    )
    for finding in _run(model, *_OF_LOADING):
        if finding.rule == MISSING_LIBRARY.id:
            fix = "Build a wheel for each platform, and repair each of those wheels."
            finding = replace(finding, fix=fix, remedy=None)
        if finding.severity == "error" and not is_loaded:
            finding = replace(finding, severity="warning")
        yield finding


def _run(model: LoadModel, *checks: Check) -> Iterator[Finding]:
    for check in checks:
        try:
            yield from (graded(model, objection) for objection in check(model))
        except BadBinaryError as error:  # Some tables are read only when a check needs them.
            yield damage(model, error)


def damage(model: LoadModel, error: WheelkitError) -> Finding:
    """Returns the finding for a file that cannot be read.

    Test data is often damaged on purpose, so it gets only a warning.
    """
    is_test_data = error.file is not None and model.code.is_test_data(error.file)
    finding = Finding.of_error(error)
    return replace(finding, severity="warning") if is_test_data else finding
