"""Judges a wheel without executing it. A check is a function from the model to its objections."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from wheelkit.analysis import LoadModel
from wheelkit.analysis.fitness import foreign_binaries
from wheelkit.analysis.grading import graded
from wheelkit.analysis.platform import Check
from wheelkit.checks.loading import abi3, gpu, libraries, modules, proxies
from wheelkit.checks.upload import debug_information, distribution, member_names, metadata
from wheelkit.core.errors import BadBinaryError, WheelkitError
from wheelkit.core.results import Finding
from wheelkit.formats import readable_systems
from wheelkit.rules import UNSUPPORTED_PLATFORM

_OF_BINARIES: tuple[Check, ...] = (
    *(libraries.unfound, libraries.duplicates, libraries.symbols, proxies.damaged),
    *(gpu.eager_imports, gpu.drivers, gpu.mixed_majors),
    *(foreign_binaries, modules.wrong_pythons, abi3.violations),
)


def judge(
    model: LoadModel, unread_modules: Collection[str], *, private_index: bool
) -> Iterator[Finding]:
    """`unread_modules` are named like extension modules, but are of no format that is known."""
    platform = model.platform
    if platform.format:
        for check in (*_OF_BINARIES, platform.objections, *platform.inspections(model)):
            try:
                yield from (graded(model, each) for each in check(model))
            except BadBinaryError as error:  # in a table that is read only on demand
                yield damage(model, error)
        yield from (*modules.suffixes(model, unread_modules), *debug_information.findings(model))
    elif model.wheel.filename.is_pure:
        yield from modules.in_pure_wheel(model)
    else:
        message = f"The binaries were not inspected: only {readable_systems()} ones can be."
        yield UNSUPPORTED_PLATFORM.finding(None, message, severity="note")
    yield from (
        *member_names.findings(model.wheel, platform),
        *distribution.findings(model.wheel, model.code),
    )
    if not private_index:
        yield from metadata.findings(model.wheel)


def damage(model: LoadModel, error: WheelkitError) -> Finding:
    """A file that cannot be read. Test data is often damaged on purpose."""
    is_test_data = error.file is not None and model.code.is_test_data(error.file)
    finding = Finding.of_error(error)
    return replace(finding, severity="warning") if is_test_data else finding
