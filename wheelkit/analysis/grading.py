"""How much it matters that a file cannot load."""

import re
from collections.abc import Iterable, Sequence

from wheelkit.analysis.model import LoadModel
from wheelkit.analysis.nodes import Node, Objection
from wheelkit.core.results import Finding
from wheelkit.formats import library_stem


def graded(model: LoadModel, objection: Objection) -> Finding:
    """The finding for an objection. A file that cannot load is a warning if the import survives."""
    node = objection.node
    message = objection.message
    severity = objection.severity
    if node and objection.blocks and (excuse := _excuse(model, node, objection.entries)):
        message = f"{message} {excuse}"
        severity = "warning"
    return objection.rule.finding(
        node.member if node else objection.file,
        message,
        objection.fix,
        _chain(model, objection),
        severity=severity,
        remedy=objection.remedy,
    )


def _chain(model: LoadModel, objection: Objection) -> list[str]:
    """The way from the file that Python loads to the library at fault."""
    node = objection.node
    if node is None:
        return []
    is_linked = model.platform.runs(node.binary) and not node.is_wheelkits
    chain = [step.member for step in model.graph.path_to(node)] if is_linked else []
    return [*chain, objection.library] if objection.library else chain


def breaks_import(model: LoadModel, node: Node, entries: Sequence[Node] = ()) -> bool:
    """Whether an import that the package does not guard fails if `node` cannot load."""
    return not all(_is_optional(model, entry) for entry in model.starts(node, entries))


def earlier(model: LoadModel, entry: Node) -> set[str]:
    """The modules that may be imported before it, as `PythonFacts.may_precede` gives them."""
    names = model.code.imports.may_precede(entry.member, in_order=True)
    native = (m for m in model.importable if model.code.packages.module_name(m.member) in names)
    # An extension module's own imports cannot be read.
    is_unknown = any(s.id.name.startswith("PyImport_") for m in native for s in m.binary.imports)
    return model.code.imports.may_precede(entry.member, in_order=False) if is_unknown else names


def imported_earlier(
    model: LoadModel, entries: Iterable[Node], copies: Iterable[Node]
) -> Node | None:
    """A module that finds a copy, if the package may import one before each entry."""
    finders = (entry for copy in copies for entry in model.finders(copy) if entry.is_module)
    modules = {model.code.packages.module_name(m.member): m for m in finders if m in model.imported}
    helpers = [
        [module for name, module in modules.items() if module is not entry and name in names]
        for entry in entries
        if modules and entry in model.imported
        for names in [earlier(model, entry)]
    ]
    return helpers[-1][0] if helpers and all(helpers) else None


def _is_optional(model: LoadModel, entry: Node) -> bool:
    if entry.is_module:
        return model.code.is_optional(entry.member)
    # Without modules, only a name tells a plugin: libcufile_rdma beside libcufile.
    libraries = (node for node in (entry, *model.graph.nodes) if not node.binary.executable)
    words = [re.split("[-_]", library_stem(node.name).lower()) for node in libraries]
    is_extension = any(host[0] == words[0][0] and len(host) < len(words[0]) for host in words)
    return is_extension and not (entry.binary.executable or model.code.opens(entry.name))


def _excuse(model: LoadModel, node: Node, entries: Sequence[Node]) -> str | None:
    starts, code = model.starts(node, entries), model.code
    if not breaks_import(model, node, entries):
        if any(entry.is_module for entry in starts):
            return "The package catches the ImportError."
        return "No import is known to load that file."
    # The first copy loaded serves every importer, whatever lies beside them.
    copies = [c for c in model.graph.named(node.name) if c is not node and not node.is_module]
    if helper := imported_earlier(model, starts, copies):
        return f"It works only if {helper.member} is imported first, and loads its own copy."
    for copy in copies if copies and code.opens(node.name) else ():
        is_whole = all(link.where != "missing" for link in model.graph.links_of(copy))
        if is_whole and not model.starts(copy) and code.opens_files_in(copy.folder):
            return f"The package's Python code may load {copy.member} instead."
    return None
