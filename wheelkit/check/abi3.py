"""Whether an abi3 wheel keeps to the stable ABI, by the data that abi3audit uses."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from wheelkit.check.module_names import is_abi3, python_of_suffix
from wheelkit.check.modules import python_of_dll
from wheelkit.check.subject import Subject
from wheelkit.core.binary import SymbolId
from wheelkit.core.results import Finding
from wheelkit.core.wording import listed
from wheelkit.graph.model import Node, closure
from wheelkit.rules.platform import ABI3_VIOLATION

_C_API = re.compile(r"_?Py(?!Init_|ModExport_)[A-Z_]")
_STABLE_DLL = re.compile(r"python3t?\.dll", re.I)
_FIX = "Define Py_LIMITED_API as the tag's version for every source file, or change the tag."


@cache
def _minor_that_added() -> dict[str, int]:
    import abi3info

    items = [*abi3info.FUNCTIONS.values(), *abi3info.DATAS.values()]
    return {item.symbol.name: item.added.minor for item in items}


def findings(subject: Subject) -> Iterator[Finding]:
    filename = subject.wheel.filename
    minors = [int(m[1]) for tag in filename.python_tags if (m := re.fullmatch(r"cp3(\d+)", tag))]
    if not (is_abi3(filename) and minors):
        return
    # A module named for one Python is never loaded by another.
    for node in closure(each for each in subject.modules if not python_of_suffix(each.member)):
        yield from _violations(subject, node, min(minors))


def _imported_api(subject: Subject, node: Node) -> list[str]:
    if node.binary.format == "pe":
        stable = (each for each in node.binary.needed if _STABLE_DLL.fullmatch(each.name))
        return [symbol.id.name for needed in stable for symbol in needed.symbols if symbol.id.name]
    # Other libraries have names like Python's; the linker gave their symbols a type.
    return [
        symbol.id.name
        for symbol in node.binary.unattributed
        if symbol.untyped and not symbol.weak and _C_API.match(symbol.id.name)
        if symbol.id.name in _minor_that_added()
        or not any(SymbolId(symbol.id.name) in other.exports for other in subject.graph.nodes)
    ]


def _violations(subject: Subject, node: Node, oldest: int) -> Iterator[Finding]:
    for link in node.links:
        if python_of_dll(link.name):
            cause = f"{node.member} needs {link.name}, which only one Python has, not python3.dll"
            yield subject.load_failure(ABI3_VIOLATION, node, cause, _FIX, link.name)

    imported, added = _imported_api(subject, node), _minor_that_added()
    if newer := [f"{name} (3.{added[name]})" for name in imported if added.get(name, 0) > oldest]:
        cause = f"{node.member} uses {listed(newer)}, which the stable ABI of 3.{oldest} lacks"
        if node.binary.format == "pe":
            yield subject.load_failure(ABI3_VIOLATION, node, cause, _FIX)
        else:
            yield subject.finding(ABI3_VIOLATION, node, f"{cause}.", _FIX, severity="warning")
    if unstable := [name for name in imported if name not in added]:
        message = f"{node.member} uses {listed(unstable)}, which is not in the stable ABI."
        yield subject.finding(ABI3_VIOLATION, node, message, _FIX, severity="warning")
