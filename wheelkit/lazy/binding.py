"""When a library with a proxy is loaded and bound: with its importer, or at its first call.

A proxy is a small library that is linked in place of the real one. To bind is to give the importer
the real library's addresses. An entry is a binary that is opened by path, such as an extension
module.
"""

from wheelkit.analysis.library_options import Precision
from wheelkit.analysis.model import LoadModel
from wheelkit.analysis.nodes import Link, Node
from wheelkit.lazy.early_use import reason_to_load_early, registers_kernels
from wheelkit.lazy.gates import has_package
from wheelkit.lazy.linker import LazyImport
from wheelkit.lazy.needed import may_be_absent, reason_to_need
from wheelkit.lazy.symbols import is_fatal, variables_of


def is_left_to_wheelkit(model: LoadModel, link: Link) -> bool:
    """Whether wheelkit chooses when the library loads, as no option or delay import does."""
    choice = model.choices.loading(link)
    if choice is None or link.needed.delayed:
        return False
    return choice.precision == Precision.DEFAULT or choice.option == "needed"


def binds_variables(model: LoadModel, lazy: LazyImport) -> bool:
    """Whether the library is bound at import so that the importer can read its variables.

    A read makes no call that could load the library. This holds for an --optional library, and
    where each imported variable has a placeholder to stand in while the library is missing.
    """
    if cannot_bind(model, lazy.link):
        return False
    if model.choices.is_optional(lazy.link):
        return True
    placeholders = variables_of(model, lazy).values()
    return bool(placeholders) and all(placeholders)


def binds_at_import(model: LoadModel, lazy: LazyImport) -> bool:
    """Whether the library, where it is installed, loads with its importer despite the proxy."""
    link = lazy.link
    if binds_variables(model, lazy):
        return True
    if cannot_bind(model, link) or not is_left_to_wheelkit(model, link):
        return False
    return gains_nothing_by_waiting(lazy) or bool(reason_to_load_early(model, link, lazy.symbols))


def gains_nothing_by_waiting(lazy: LazyImport) -> bool:
    """Whether the library is cheap to load, or the importer calls it while loading anyway."""
    library = lazy.link.library
    return bool(library and library.is_cheap) or registers_kernels(lazy.link, lazy.symbols)


def is_best_left_linked(model: LoadModel, lazy: LazyImport) -> bool:
    """Whether a proxy would gain nothing, as the library is always there and loads at import."""
    link = lazy.link
    is_always_there = link.provider is not None and not may_be_absent(model, link)
    return is_always_there and is_left_to_wheelkit(model, link) and binds_at_import(model, lazy)


def needing_entries(model: LoadModel, lazy: LazyImport) -> dict[Node, str]:
    """The entries that must go on failing to load without the library, each with the reason.

    For example, a package may catch the ImportError to fall back on the CPU. The result is empty if
    an option says how the library loads.
    """
    link = lazy.link
    choice = model.choices.loading(link)
    is_default = choice is not None and choice.precision == Precision.DEFAULT
    if not is_default or link.needed.delayed or not may_be_absent(model, link):
        return {}
    functions = (symbol.id for symbol in lazy.symbols if symbol.kind == "function")
    fatal = [str(function) for function in functions if is_fatal(model, link, function)]
    reasons = {}
    for entry in model.usable_entries_loading(link.importer):
        if reason := reason_to_need(model, entry, link, lazy.symbols, fatal):
            reasons[entry] = reason
    return reasons


def cannot_bind(model: LoadModel, link: Link) -> bool:
    """Whether there is no way to load the library as its importer loads."""
    if is_program(link.importer):
        return True
    # A framework, such as torch, has loaded its own libraries before the importer loads.
    if not model.platform.loads_from_python or link.is_framework or model.choices.is_optional(link):
        return False
    # Python code has to load the library here, so each entry needs an `__init__.py` to patch.
    entries = model.usable_entries_loading(link.importer)
    return not (entries and all(has_package(model, entry) for entry in entries))


def is_program(node: Node) -> bool:
    return node.binary.executable and not node.is_module
