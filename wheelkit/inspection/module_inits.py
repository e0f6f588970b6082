"""Whether a file that is named like an extension module is one."""

from collections.abc import Iterator

from wheelkit.analysis.model import LoadModel
from wheelkit.analysis.module_names import init_names
from wheelkit.analysis.nodes import Node, Objection
from wheelkit.core.binary import SymbolId
from wheelkit.core.wording import listed
from wheelkit.inspection.fitness import if_unimportable
from wheelkit.inspection.inspector import Inspector
from wheelkit.rules import NO_INIT_FUNCTION

_LOADS_BY_PATH = (b"spec_from_file_location", b"ExtensionFileLoader", b"load_dynamic")


def has_init(model: LoadModel, module: Node) -> bool:
    names = list(map(SymbolId, init_names(module.member)))
    scope = model.platform.part(Inspector).init_scope(model, module)
    return any(name in model.graph.exports(node) for node in scope for name in names)


def objections(model: LoadModel) -> Iterator[Objection]:
    code, graph = model.code, model.graph
    for module in (each for each in model.importable if not has_init(model, each)):
        others = [s.name for s in graph.exports(module) if s.name.startswith("PyInit_")]
        name = code.packages.module_name(module.member)
        message = (
            f"{module.member} has no PyInit_{name.rpartition('.')[2]}, so `import {name}` fails."
        )
        message += f" It has {listed(others)}." if others else ""
        # Build tools give a plain library a module's suffix, for ctypes or another module to load.
        is_linked = any(link.provider is module for link in graph.links)
        is_loaded = code.having(_LOADS_BY_PATH) or (not others and (is_linked or code.opens_any()))
        severity = if_unimportable(model, module.member)
        if is_loaded and not code.is_required(module.member):
            severity = "note"
        fix = "Give the file and the module in its source the same name, and export the function."
        yield Objection(NO_INIT_FUNCTION, module, message, fix, severity=severity)
