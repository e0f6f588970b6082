"""Adds the gates, which fail a needed module's import and load its bound libraries on Windows."""

import re
from collections import defaultdict

from wheelkit.analysis import Link, LoadModel, Node, Objection, Step, Write
from wheelkit.analysis.gates import (
    GATE_MODULE,
    Gate,
    gate_member,
    gated,
    has_package,
    load_time_links,
    path_from_gate,
    read_gates,
)
from wheelkit.analysis.laziness import option_name
from wheelkit.analysis.module_names import import_path
from wheelkit.core.results import Action
from wheelkit.core.wording import listed
from wheelkit.planning.lazy.templates import filled
from wheelkit.pysource.patching import patched_at_start
from wheelkit.rules import UNREADABLE_PYTHON


def add_gates(model: LoadModel) -> Step:
    new_gates: dict[str, dict[str, Gate]] = defaultdict(dict)
    for module in (each for each in model.importable if not each.name.startswith("__init__.")):
        links = [link for link in load_time_links(model, module) if link.proxy]
        reasons, before = _reasons_to_need(model, module, links), gated(model, module)
        newly_needed = [link for link in reasons if link not in before]
        bound = _bound_from_python(model, module, links)
        if not (newly_needed or bound):
            continue
        member = gate_member(model, module)
        earlier = read_gates(model, member).get(path_from_gate(model, member, module), Gate([], []))
        # A driver is the likeliest to be missing, and needs nothing to be loaded for a message.
        needed = sorted([*before, *newly_needed], key=lambda link: not link.is_driver)
        new_gates[member][path_from_gate(model, member, module)] = Gate(
            _proxies(model, member, needed), earlier.bound + _proxies(model, member, bound)
        )
        if newly_needed:
            yield _action(module, newly_needed, reasons)
        if not has_package(model, module):
            yield from _stub_for_package(model, module, member)
    for member, gates in new_gates.items():
        yield from _write(model, member, gates)


def _reasons_to_need(model: LoadModel, module: Node, links: list[Link]) -> dict[Link, str]:
    """Empty where an option asks for it. What an earlier repair left plainly lazy stays so."""
    decided = {}
    for deferral in model.view.intents.deferred:
        importer = deferral.borrower or deferral.link.importer
        decided[importer.key, deferral.link.name] = dict(deferral.needed_by).get(module.key)
    reasons = {}
    for link in links:
        if model.choices.is_needed(link):
            reasons[link] = ""
        elif reason := decided.get((link.importer.key, link.name)):
            reasons[link] = reason
    return reasons


def _bound_from_python(model: LoadModel, module: Node, links: list[Link]) -> list[Link]:
    if not (model.platform.loads_from_python and has_package(model, module)):
        return []
    new = (link for link in links if link.is_optional and link.proxy and link.proxy.made_from)
    # What a lazy library of the wheel links in turn loads only with that library.
    return [link for link in new if module in model.openers(link.importer)]


def _proxies(model: LoadModel, member: str, links: list[Link]) -> list[str]:
    paths = (path_from_gate(model, member, link.proxy) for link in links if link.proxy)
    return list(dict.fromkeys(paths))


def _action(module: Node, links: list[Link], reasons: dict[Link, str]) -> Action:
    detail = f"fails to import without {listed(link.name for link in links)}"
    if decided := [link for link in links if reasons[link]]:
        pattern = option_name(decided[0]) if len(decided) == 1 else "gpu"
        detail += f", as {reasons[decided[0]]}; --lazy {pattern} overrides this"
    return Action("needed", module.member, detail)


def _stub_for_package(model: LoadModel, module: Node, member: str) -> Step:
    """Type checkers prefer the package too."""
    stub = f"{import_path(module.member)}.pyi"
    if stub in model.wheel.members:
        yield Write(f"{member}i", re.sub(rb"(?m)^(\s*from\s+)\.", rb"\1..", model.wheel.read(stub)))


def _write(model: LoadModel, member: str, gates: dict[str, Gate]) -> Step:
    earlier = read_gates(model, member)
    table = {path: tuple(gate) for path, gate in (earlier | gates).items()}
    yield Write(member, filled("gate_template.py", model, {"_MODULES": table}))
    if earlier or not member.endswith(f"/{GATE_MODULE}.py"):
        return
    package = member.removesuffix(f"{GATE_MODULE}.py") + "__init__.py"
    try:
        yield Write(
            package, patched_at_start(model.code.read(package), f"from . import {GATE_MODULE}")
        )
    except ValueError as error:
        message = f"The start of {package} cannot be read as Python: {error}."
        yield Objection(UNREADABLE_PYTHON, None, message, "Correct that file.")
    else:
        yield Action("patch", package, f"imports {GATE_MODULE} first")
