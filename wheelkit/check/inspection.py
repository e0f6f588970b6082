"""Everything that can be learned of one wheel without executing it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path

from wheelkit.archive import Problem, Wheel
from wheelkit.check import (
    abi3,
    absent,
    archive,
    gpu,
    hygiene,
    linux,
    metadata,
    modules,
    names,
    proxies,
    reach,
    symbols,
    upload,
)
from wheelkit.check.python_code import PythonCode
from wheelkit.check.regressions import Release
from wheelkit.check.subject import Subject
from wheelkit.config import Settings
from wheelkit.core.errors import BadBinaryError, BadWheelError, WheelkitError
from wheelkit.core.progress import Progress
from wheelkit.core.results import Finding
from wheelkit.graph.choices import Choices
from wheelkit.graph.contents import may_be_binary, read_nodes
from wheelkit.graph.manifest import Manifest, read_manifest
from wheelkit.graph.model import has_module_suffix
from wheelkit.graph.platform import is_pure, platform_of
from wheelkit.graph.resolve import resolve
from wheelkit.rules.archive import DAMAGED_BINARY
from wheelkit.rules.general import UNSUPPORTED_PLATFORM
from wheelkit.show.binaries import describe_binaries

_BINARY_FAMILIES: tuple[Callable[[Subject], Iterator[Finding]], ...] = tuple(
    family.findings
    for family in (absent, gpu, reach, proxies, symbols, hygiene, modules, linux, abi3)
)


def inspect(
    wheel: Wheel, settings: Settings, scratch: Path, progress: Progress, *, private_index: bool
) -> tuple[Release, list[Finding]]:
    platform = platform_of(wheel.filename)
    problems: list[Problem] = []
    with progress(f"Reading {wheel.path.name}", wheel.source.size) as advance:
        files = wheel.unpack(
            scratch,
            may_be_binary if platform else lambda name, head: False,
            jobs=settings.options_for(platform.name if platform else "").jobs,
            progress=advance,
            problems=problems,
        )
    code = PythonCode(wheel)
    findings = list(archive.findings(problems, private_index=private_index))
    release = Release(wheel, None, ())
    if platform:
        subject = _read_binaries(wheel, files, settings, code, findings)
        release = Release(wheel, subject.graph, describe_binaries(subject.graph, subject.choices))
        for family in _BINARY_FAMILIES:
            try:
                findings += family(subject)
            except BadBinaryError as error:  # in a table that is read only on demand
                findings.append(_damage(error, code))
    elif is_pure(wheel.filename):
        findings += modules.pure_wheel_findings(wheel, code)
    else:
        message = "The binaries were not inspected: only Linux and Windows ones can be."
        findings.append(UNSUPPORTED_PLATFORM.finding(None, message, severity="note"))
    findings += (*names.findings(wheel), *upload.findings(wheel, code))
    if not private_index:
        findings += metadata.findings(wheel)
    return release, findings


def _read_binaries(
    wheel: Wheel,
    files: dict[str, Path],
    settings: Settings,
    code: PythonCode,
    findings: list[Finding],
) -> Subject:
    errors: list[WheelkitError] = []
    platform, nodes = read_nodes(wheel, files, errors.append)
    assert platform is not None
    try:
        manifest = read_manifest(wheel)
    except BadWheelError as error:
        manifest = Manifest()
        findings.append(Finding.of_error(error))
    findings += (_damage(error, code) for error in errors)
    known = {node.member for node in nodes} | {error.file for error in errors}
    return Subject(
        wheel,
        resolve(platform, nodes, settings.catalog),
        Choices(settings.options_for(platform.name), settings.catalog, manifest, platform.format),
        code,
        frozenset(name for name in files if has_module_suffix(name) and name not in known),
    )


def _damage(error: WheelkitError, code: PythonCode) -> Finding:
    is_test_data = error.file is not None and code.is_test_data(error.file)
    return DAMAGED_BINARY.finding(
        error.file, error.message, error.fix, severity="warning" if is_test_data else "error"
    )
