"""Imports that must go on failing where a library is missing, though it has a proxy."""

from collections.abc import Iterator, Sequence

from wheelkit.analysis.model import LoadModel
from wheelkit.analysis.nodes import Link, Node, Objection
from wheelkit.core.binary import ImportedSymbol, StartupCalls
from wheelkit.core.wording import listed
from wheelkit.inspection.strings import constants_among
from wheelkit.lazy.backends import host_of
from wheelkit.lazy.demands import use_during_import
from wheelkit.lazy.early_use import called_among, startup_calls
from wheelkit.lazy.gates import gated, load_time_links
from wheelkit.proxy.failure import Failure, NullObject
from wheelkit.pysource.survival import Survivor
from wheelkit.requirements.declared import requirements_of
from wheelkit.rules import EXITS_ON_GPU_ERROR, GPU_BACKEND, IMPORT_GUARD, NEEDED_AT_IMPORT

# Not `_exit`, which is how a forked child ends.
_EXITS = ("exit", "_Exit", "quick_exit")
_DESCRIBES_ERROR = ("ErrorString", "ErrorName", "StatusString", "StatusName")


def may_be_absent(model: LoadModel, link: Link) -> bool:
    """Whether users supply the library, or anything that the wheel's own copy links."""
    if link.provider is None:
        return not link.is_system
    links = load_time_links(model, link.provider)
    return any(
        not (k.provider or k.is_system or k.kind in ("python", "redistributable")) for k in links
    )


def reason_to_need(
    model: LoadModel,
    entry: Node,
    link: Link,
    symbols: Sequence[ImportedSymbol],
    fatal: Sequence[str],
) -> str:
    """Why the entry must go on failing to load without the library, as a clause.

    `fatal` has the imported functions that cannot report an error.
    """
    if entry.binary.executable and not entry.is_module:
        return ""
    if survivor := survivor_of(model, entry, link):
        return str(survivor)
    if host := host_of(model):
        return f"the wheel looks like a backend that {host} tries to load"
    is_plugin = not entry.is_module and not model.graph.modules and entry not in model.imported
    if is_plugin and not model.options.lazy_plugins:
        return "it is a plugin, and its host may do without it"
    if fatal:
        return f"{listed(fatal, 2)} cannot report an error"
    if site := use_during_import(model, link):
        return f"{site.member}:{site.event.line} calls the library during import"
    # If pip installs the library with the wheel, those calls already fail wherever there is no GPU.
    is_tried = requirements_of(model).supplier(link) and not link.is_framework
    calls = StartupCalls() if is_tried else startup_calls(model, link.importer)
    # TensorRT's getPluginRegistry, for one, gives an object that does nothing.
    symbols = [symbol for symbol in symbols if _failure(link, symbol) != Failure(NullObject())]
    if called := called_among(model, symbols, calls.constructors):
        return f"a constructor calls {called[0]}, and cannot report an error"
    # One that returns nothing, such as vkDestroySampler, has no error for a destructor to meet.
    symbols = [symbol for symbol in symbols if _failure(link, symbol) != Failure(0)]
    if called := called_among(model, symbols, calls.destructors):
        return f"a destructor calls {called[0]}, and cannot report an error"
    # Its bindings start it as they are imported, and it aborts when a GPU call fails.
    if link.is_gpu and constants_among(link.importer, ["Kokkos::initialize()"]):
        return "Kokkos ends the process if it starts without a GPU library"
    return ""


def _failure(link: Link, symbol: ImportedSymbol) -> Failure | None:
    return link.library.failure(symbol.id.name) if link.library else None


def survivor_of(model: LoadModel, entry: Node, link: Link) -> Survivor | None:
    """The package's own code that may survive if the entry cannot load for want of the library."""
    code = model.code
    survivor = code.survival.of_import(entry.member) if entry.is_module else None
    if survivor and not survivor.is_possible:
        return survivor
    if opener := code.survivor_of_opening(entry.location):
        return opener
    # No code can survive if the whole package fails to import without the library.
    if not entry.is_module or _is_fatal_to_package(model, entry, link):
        return None
    return survivor or _native_importer(model, entry, link)


def _is_fatal_to_package(model: LoadModel, node: Node, link: Link) -> bool:
    """Whether the file's top-level package cannot be imported without the library."""
    users = (module for module in model.importable if _loads(model, module, link.name))
    names = (model.code.packages.module_name(module.member) for module in users)
    return any(model.code.survival.fails_with(node.member, name) for name in names)


def _native_importer(model: LoadModel, entry: Node, link: Link) -> Survivor | None:
    """Another extension module that names this one. Its handlers cannot be read."""
    name = model.code.packages.module_name(entry.member)
    for module in () if model.code.survival.is_essential(name) else model.importable:
        can_import = any(s.id.name.startswith("PyImport_Import") for s in module.binary.imports)
        if not can_import or _loads(model, module, link.name):
            continue
        names_it = constants_among(module, [name if "." in name else f"\0{name}\0"])
        if names_it and not _is_fatal_to_package(model, module, link):
            return Survivor(module.member, 0, is_possible=True)
    return None


def _loads(model: LoadModel, module: Node, library: str) -> bool:
    return any(link.name == library for link in load_time_links(model, module))


def objections(model: LoadModel) -> Iterator[Objection]:
    """About the modules of a wheel that has proxies."""
    if not any(link.proxy for link in model.graph.links):
        return
    host, told = host_of(model), set[object]()
    for module in (each for each in model.importable if each in model.imported):
        links = load_time_links(model, module)
        absent = [link for link in links if link.proxy and may_be_absent(model, link)]
        kept = [link for link in gated(model, module) if link in absent]
        free = [link for link in absent if link not in kept]
        if kept:
            yield from _still_failing(model, module, kept, is_backend=host is not None)
        elif free and host and host not in told:
            told.add(host)
            message = (
                f"The wheel looks like a backend of {host}, which may take a successful import of"
                f" {module.member} to mean a GPU. That now imports without {_names(free)}."
            )
            yield Objection(GPU_BACKEND, module, message, _fix(free))
        for link in free:
            if (survivor := survivor_of(model, module, link)) and survivor not in told:
                told.add(survivor)
                message = (
                    f"{module.member} now imports without {_names(free)}. It used to fail, and"
                    f" {survivor}."
                )
                yield Objection(IMPORT_GUARD, module, message, _fix(free))
        for link in free:
            if link.importer not in told and _exits_on_error(link):
                told.add(link.importer)
                message = (
                    f"{link.importer.member} may end the process when a call to {link.name} fails,"
                    " as it would on a machine without a GPU. It imports `exit`, and a function"
                    " that describes errors."
                )
                yield Objection(EXITS_ON_GPU_ERROR, link.importer, message, _fix([link]), link.name)


def _still_failing(
    model: LoadModel, module: Node, links: Sequence[Link], *, is_backend: bool
) -> Iterator[Objection]:
    """A module that the package can do without is doing what was asked of it."""
    code = model.code
    is_survived = any(survivor_of(model, module, link) for link in links)
    if is_backend or not is_survived or code.survival.is_insisted_on(module.member):
        message = f"Importing {module.member} raises ImportError without {_names(links)}."
        pattern = "gpu" if links[0].is_gpu else links[0].name
        fix = f"If no code relies on that failure, repair the wheel as built with --lazy {pattern}."
        yield Objection(NEEDED_AT_IMPORT, module, message, fix)


def _exits_on_error(link: Link) -> bool:
    # On Linux, a repair has given the library's functions longer names.
    names = [symbol.id.name.partition(".lazy")[0] for symbol in link.importer.binary.imports]
    describing = {s.name for s in link.wanted if s.name.endswith(_DESCRIBES_ERROR)}
    return (
        link.is_gpu and any(name in _EXITS for name in names) and not describing.isdisjoint(names)
    )


def _names(links: Sequence[Link]) -> str:
    return listed(link.name for link in links)


def _fix(links: Sequence[Link]) -> str:
    pattern = "gpu" if links[0].is_gpu else links[0].name
    return f"To have the import fail as it did, repair the wheel as built with --needed {pattern}."
