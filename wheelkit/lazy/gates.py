"""The Python modules that `repair` adds, to act just before an extension module loads."""

import ast
import posixpath
import re
from typing import NamedTuple

from wheelkit.analysis.model import LoadModel
from wheelkit.analysis.module_names import import_path
from wheelkit.analysis.nodes import Link, Node
from wheelkit.formats import unhashed

GATE_MODULE = "__wheelkit_imports_"
TABLE_START = '_MODULES: "dict[str, tuple[list[str], list[str], list[str]]]" = '
_TABLE = re.compile(rf"^{re.escape(TABLE_START)}(.*)$".encode(), re.M)
# The gates of the first release have this, and a list of proxies.
_FIRST_GATE_MARK = b"Added by wheelkit, in front of the extension module of the same name."


class Gate(NamedTuple):
    """What happens before one module loads. Paths are from the gate's own folder."""

    # The import fails unless the system's loader would find the library of each of these proxies,
    needed_as_built: list[str]
    # and unless the hook finds those of these.
    needed: list[str]
    # The library of each of these is loaded first, if it is there.
    bound: list[str]


def has_package(model: LoadModel, module: Node) -> bool:
    """Whether an `__init__.py` that can be patched runs before the module is imported."""
    is_plain = module.is_module and not module.name.startswith("__init__.")
    return is_plain and model.code.packages.owner(module.member) is not None


def gate_member(model: LoadModel, module: Node) -> str:
    """Without a package to import the wheel's gate, it is a package in front of the module."""
    return f"{gate_name(model)}.py" if has_package(model, module) else _in_front_of(module)


def gate_name(model: LoadModel) -> str:
    """It is a top-level module, so that code which lists a package's modules does not meet it."""
    return GATE_MODULE + re.sub(r"\W", "_", model.wheel.filename.distribution)


def read_gates(model: LoadModel, member: str) -> dict[str, Gate]:
    """By the path of each module."""
    found = _TABLE.search(_content(model, member))
    try:
        table = ast.literal_eval(found[1].decode().strip()) if found else {}
        return {str(path): Gate(*map(list, lists)) for path, lists in table.items()}
    except (ValueError, SyntaxError, TypeError, AttributeError, RecursionError):
        return {}


def path_from_gate(model: LoadModel, member: str, file: Node) -> str:
    return posixpath.relpath(file.location, posixpath.dirname(model.location_of(member)))


def is_gated(model: LoadModel, module: Node) -> bool:
    member = gate_member(model, module)
    return path_from_gate(model, member, module) in read_gates(model, member)


def gated(model: LoadModel, module: Node) -> list[Link]:
    """The lazy links whose absence fails the module's import."""
    member = gate_member(model, module)
    gate = read_gates(model, member).get(path_from_gate(model, member, module))
    first_release = _content(model, _in_front_of(module))
    if gate is None and _FIRST_GATE_MARK not in first_release:
        return []
    proxies = first_release.decode("unicode_escape")
    if gate:
        proxies = " ".join([*gate.needed_as_built, *gate.needed])
    return [
        link for link in load_time_links(model, module) if link.proxy and link.proxy.name in proxies
    ]


def load_time_links(model: LoadModel, entry: Node) -> list[Link]:
    """Those that the linker left eager, whatever a repair has made of them."""
    key = model.platform.key

    def was_eager(link: Link) -> bool:
        delayed = (each.name for each in link.importer.original.needed if each.delayed)
        return key(unhashed(link.name)) not in (key(unhashed(name)) for name in delayed)

    nodes = model.graph.closure([entry], was_eager)
    return [link for node in nodes for link in model.graph.links_of(node) if was_eager(link)]


def _in_front_of(module: Node) -> str:
    """Python prefers a package to a module of the same name beside it."""
    return f"{import_path(module.member)}/__init__.py"


def _content(model: LoadModel, member: str) -> bytes:
    is_there = member in model.wheel.members or member in model.view.written
    return model.code.read(member) if is_there else b""
