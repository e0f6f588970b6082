"""Whether the binaries are for the platform and the Python that the tag names."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from wheelkit.archive import Wheel
from wheelkit.check.module_names import (
    import_path,
    is_abi3,
    python_of_suffix,
    pythons_of_tag,
    suffix_fault,
)
from wheelkit.check.python_code import PythonCode
from wheelkit.check.subject import Subject
from wheelkit.core.results import Finding, Severity
from wheelkit.core.wording import listed
from wheelkit.graph.model import Node, has_module_suffix
from wheelkit.rules.platform import MODULE_SUFFIX, WRONG_ARCHITECTURE, WRONG_PYTHON_DLL

_PYTHON_DLL = re.compile(r"python(3\d+t?)\.dll", re.I)
_REBUILD = "Clean the build folder, and check which platform the compiler targets."


def python_of_dll(name: str) -> str | None:
    match = _PYTHON_DLL.fullmatch(name)
    return match[1].lower() if match else None


def findings(subject: Subject) -> Iterator[Finding]:
    yield from _foreign_binaries(subject)
    yield from _suffixes(subject)
    yield from _python_dlls(subject)


def pure_wheel_findings(wheel: Wheel, code: PythonCode) -> Iterator[Finding]:
    for builds in _by_import_path(filter(has_module_suffix, wheel.members)).values():
        # The author may mean it as an accelerator, or ship a build for each platform.
        is_needed = len(builds) == 1 and code.is_required(builds[0])
        severity = _unimportable(wheel, code, builds[0])
        if severity == "error" and not is_needed:
            severity = "warning"
        yield WRONG_ARCHITECTURE.finding(
            builds[0],
            f"{builds[0]} is an extension module, but the wheel's tag claims every platform.",
            "Have the build backend make a platform wheel.",
            severity=severity,
        )


def _by_import_path(members: Iterable[str]) -> dict[str, list[str]]:
    builds = defaultdict(list)
    for member in members:
        builds[import_path(member)].append(member)
    return builds


def _unimportable(wheel: Wheel, code: PythonCode, member: str) -> Severity:
    """How much it matters that this module cannot be imported."""
    in_a_package = all(part.isidentifier() for part in code.module_name(member).split("."))
    if code.is_test_data(member) or wheel.installed(member).scheme != "site" or not in_a_package:
        return "note"
    has_fallback = f"{import_path(member)}.py" in wheel.members or code.is_optional(member)
    return "warning" if has_fallback else "error"


def _foreign_binaries(subject: Subject) -> Iterator[Finding]:
    graph, wheel = subject.graph, subject.wheel
    importable = {import_path(node.member) for node in subject.modules}
    # A wheel for several platforms has each one's build in a folder of its own.
    native_names = {node.name.partition(".")[0] for node in graph.nodes}
    for node in graph.foreign:
        if any(needed.name.lower() == "mscoree.dll" for needed in node.binary.needed):
            continue  # .NET code runs on any architecture, whatever its header says
        severity: Severity = "note"
        if node.is_module:
            if not (import_path(node.member) in importable or _has_twin(node, native_names)):
                severity = _unimportable(wheel, subject.code, node.member)
        elif not graph.nodes and not subject.code.is_test_data(node.member):
            severity = "warning" if _may_be_emulated(subject, node) else "error"
        system = "Windows" if node.binary.format == "pe" else "Linux"
        yield WRONG_ARCHITECTURE.finding(
            node.member,
            f"{node.member} is for {system} on {node.binary.arch}, but the wheel is for"
            f" {graph.platform.name.title()} on {graph.platform.arch}.",
            _REBUILD,
            severity=severity,
        )


def _has_twin(node: Node, native_names: set[str]) -> bool:
    is_in_platform_folder = re.search(
        r"x86|x64|amd64|arm|aarch|i[36]86|win|linux", node.member.rpartition("/")[0], re.I
    )
    return bool(is_in_platform_folder) and node.name.partition(".")[0] in native_names


def _may_be_emulated(subject: Subject, node: Node) -> bool:
    platform, binary = subject.graph.platform, node.binary
    runs_x86 = platform.format == "pe" or platform.arch == "x86_64"
    return (
        binary.executable
        and binary.format == platform.format
        and runs_x86
        and binary.arch in ("i686", "x86_64")
        and platform.arch != "i686"
    )


def _suffixes(subject: Subject) -> Iterator[Finding]:
    wheel, platform = subject.wheel, subject.graph.platform
    foreign = {node.member for node in subject.graph.foreign}
    modules = {node.member for node in subject.graph.nodes if node.is_module}
    tag = wheel.filename.joined_tags
    for builds in _by_import_path(sorted(modules | subject.other_format_modules)).values():
        faults = {member: suffix_fault(member, wheel.filename, platform) for member in builds}
        fitting = [member for member in builds if member in modules and not faults[member]]
        for member in (each for each in builds if each not in fitting and each not in foreign):
            severity = "note" if fitting else _unimportable(wheel, subject.code, member)
            if member in modules:
                message = f"No Python that takes {tag} imports {member}: {faults[member]}."
                fix = "Have the build use the suffix of the Python that the wheel is for."
                yield MODULE_SUFFIX.finding(member, message, fix, severity=severity)
            else:
                message = f"{member} is not a {platform.name.title()} binary."
                yield WRONG_ARCHITECTURE.finding(member, message, _REBUILD, severity=severity)
        yield from _too_few_pythons(subject, fitting, tag)


def _too_few_pythons(subject: Subject, builds: list[str], tag: str) -> Iterator[Finding]:
    wheel = subject.wheel
    served, promised = set(map(python_of_suffix, builds)), pythons_of_tag(wheel.filename)
    if not builds or None in served or (promised and promised <= served):
        return
    severity = _unimportable(wheel, subject.code, builds[0])
    # Requires-Python may close a range that the tag leaves open.
    if severity == "error" and not promised and not (is_abi3(wheel.filename) and len(builds) == 1):
        severity = "warning"
    yield MODULE_SUFFIX.finding(
        builds[0],
        f"Only {listed(sorted(f'cp{python}' for python in served))} can import {builds[0]},"
        f" but other Pythons take {tag} too.",
        "Tag the wheel for that Python, or build against the limited API with a plain suffix.",
        severity=severity,
    )


def _python_dlls(subject: Subject) -> Iterator[Finding]:
    promised = pythons_of_tag(subject.wheel.filename)
    for node in subject.entry_points:
        for link in node.links:
            python = python_of_dll(link.name)
            if python and promised and python not in promised and link.where == "system":
                tags = listed(sorted(f"cp{each}" for each in promised))
                cause = f"{node.member} needs {link.name}, but the wheel is for {tags}"
                fix = "Build with the Python that the wheel is for."
                yield subject.load_failure(WRONG_PYTHON_DLL, node, cause, fix, link.name)
