"""Binaries that were built for another platform than the wheel's tag names."""

import re
from collections.abc import Iterator

from wheelkit.analysis.model import LoadModel
from wheelkit.analysis.module_names import import_path
from wheelkit.analysis.nodes import Node, Objection
from wheelkit.core.results import Severity
from wheelkit.formats import FORMATS
from wheelkit.rules import WRONG_ARCHITECTURE

REBUILD = "Clean the build folder, and check which platform the compiler targets."
_PLATFORM_FOLDER = re.compile(r"(x86|x64|amd64|arm|aarch|i[36]86|win|linux).*/", re.I)


def foreign_binaries(model: LoadModel) -> Iterator[Objection]:
    graph = model.graph
    importable = {import_path(node.member) for node in model.importable} if graph.foreign else ()
    native = {node.name.partition(".")[0] for node in graph.nodes}
    for node in graph.foreign:
        if model.platform.is_portable(node.binary):
            continue
        # A wheel for several platforms has each one's build in a folder of its own.
        has_twin = _PLATFORM_FOLDER.search(node.member) and node.name.partition(".")[0] in native
        severity: Severity = "note"
        if node.is_module:
            if not (import_path(node.member) in importable or has_twin):
                severity = if_unimportable(model, node.member)
        elif not graph.nodes and not model.code.is_test_data(node.member):
            is_emulated = node.binary.executable and model.platform.may_emulate(node.binary)
            severity = "warning" if is_emulated else "error"
        yield foreign(model, node)._replace(severity=severity)


def foreign(model: LoadModel, node: Node) -> Objection:
    binary, platform = node.binary, model.platform
    message = (
        f"{node.member} is for {FORMATS[binary.format].title} on {binary.arch}, but the"
        f" wheel is for {platform.title} on {platform.arch}."
    )
    return Objection(WRONG_ARCHITECTURE, node, message, REBUILD)


def if_unimportable(model: LoadModel, member: str) -> Severity:
    """How much it matters that this module cannot be imported."""
    code, wheel = model.code, model.wheel
    in_a_package = all(part.isidentifier() for part in code.packages.module_name(member).split("."))
    if code.is_test_data(member) or wheel.installed(member).scheme != "site" or not in_a_package:
        return "note"
    has_fallback = f"{import_path(member)}.py" in wheel.members or code.is_optional(member)
    return "warning" if has_fallback else "error"
