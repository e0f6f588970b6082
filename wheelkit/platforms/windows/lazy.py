"""Lazy imports on Windows, where each symbol names its DLL but nothing says which are functions.

A repair points a lazy import at a proxy, a small DLL that has wheelkit's hook load the real one at
the first call.
"""

from collections.abc import Iterator, Sequence

from wheelkit.analysis import Edit, Link, LoadModel, Node, Objection, Step
from wheelkit.analysis.nodes import SYSTEM_KINDS
from wheelkit.core.binary import SymbolId
from wheelkit.core.wording import listed
from wheelkit.formats import naming
from wheelkit.formats.pe import called_imports
from wheelkit.formats.pe.calls import addressed_exports, addressed_imports, jumped_imports
from wheelkit.formats.pe.records import PeEdits
from wheelkit.lazy.binding import binds_at_import
from wheelkit.lazy.blockers import SHOW_LIBRARY, address_blocker
from wheelkit.lazy.laziness import why_eager
from wheelkit.lazy.linker import Blocker, LazyImport, Reference
from wheelkit.lazy.symbols import settled, variables_of
from wheelkit.platforms.windows.dll_folders import can_extend_path, opens_plainly
from wheelkit.platforms.windows.files import pe
from wheelkit.proxy.spec import Proxy
from wheelkit.rules import DELAY_IMPORT_SEARCH


def imports(model: LoadModel, links: list[Link], host: Reference) -> Iterator[LazyImport]:
    """What one file takes from each of these links. A symbol that its code calls is a function."""
    node = links[0].importer
    lazy_imports = [settled(model, LazyImport(link, link.needed.symbols), host) for link in links]
    in_doubt = set()
    for lazy in lazy_imports:
        if any(symbol.kind == "unproven" for symbol in lazy.symbols):
            in_doubt.add(_name_in_file(lazy.link).lower())
    # Reading the code is slow, and rarely needed for a library in the catalog.
    with naming(node.member):
        called = called_imports(node.file, in_doubt) if in_doubt else set()
    for lazy in lazy_imports:
        library = _name_in_file(lazy.link).lower()
        symbols = []
        for symbol in lazy.symbols:
            is_proven = symbol.kind == "unproven" and (library, symbol.id) in called
            symbols.append(symbol._replace(kind="function") if is_proven else symbol)
        yield lazy._replace(symbols=tuple(symbols))


def _name_in_file(link: Link) -> str:
    """The DLL's name in the importer's bytes, which show no planned edit."""
    return link.needed.linked_as or link.needed.name


def blockers(model: LoadModel, lazy: LazyImport, host: Reference) -> Iterator[Blocker]:
    """The reasons particular to Windows why the import cannot be lazy."""
    importer = lazy.link.importer
    if pe(importer).hybrid:
        yield Blocker("wheelkit cannot edit the imports of hybrid (ARM64EC or ARM64X) code")
    if any(_would_miss_proxy(model, entry) for entry in model.imported_entries_loading(importer)):
        yield Blocker(
            f"Python code opens {importer.name} with a search that would miss wheelkit's stand-in",
            "Open the file with ctypes.CDLL, and leave `winmode` out.",
        )
    functions = {symbol.id for symbol in lazy.symbols if symbol.kind == "function"}
    if lazy.source is None:
        yield from _jumps_to_variables(model, lazy)
    elif not lazy.link.needed.delayed:
        yield from _forwarders(model, lazy.source, functions)
    yield from _compared_addresses(model, lazy, functions)


def _would_miss_proxy(model: LoadModel, entry: Node) -> bool:
    return opens_plainly(model, entry) and not can_extend_path(model, entry)


def _jumps_to_variables(model: LoadModel, lazy: LazyImport) -> Iterator[Blocker]:
    """Blocks an optional import if the importer jumps to a symbol that is taken for a variable.

    Where the library is missing, the jump would land in the data that stands in for it, and crash.
    """
    link = lazy.link
    placeholders = variables_of(model, lazy)
    variables = {symbol for symbol, placeholder in placeholders.items() if not placeholder}
    if not variables:
        return
    with naming(link.importer.member):
        jumped = variables & jumped_imports(link.importer.file, _name_in_file(link))
    if jumped and model.choices.is_optional(link):
        cause = f"wheelkit cannot tell function from variable for {listed(sorted(jumped))}"
        yield Blocker(cause, SHOW_LIBRARY)


def _forwarders(model: LoadModel, library: Node, functions: set[SymbolId]) -> Iterator[Blocker]:
    """Blocks an import of functions that the library forwards to a DLL which is not Windows' own.

    The hook would look for that DLL without the search that Python set up for the import.
    """
    for needed in library.binary.needed:
        forwarded = [export for export, _ in needed.forwards if export in functions]
        if forwarded and model.loader.classify(needed.name) not in SYSTEM_KINDS:
            yield Blocker(f"the library forwards {listed(forwarded)} to {needed.name}")


def _compared_addresses(
    model: LoadModel, lazy: LazyImport, functions: set[SymbolId]
) -> Iterator[Blocker]:
    """Finds functions whose address the importer takes, as it would get the proxy's instead."""
    link = lazy.link
    source = lazy.source
    if link.library and link.library.builtin:
        return  # No vendor's library compares addresses.
    if binds_at_import(model, lazy):
        return  # The importer gets the real addresses.
    with naming(link.importer.member):
        taken = functions & addressed_imports(link.importer.file, _name_in_file(link))
    if taken and source:
        with naming(source.member):
            taken = addressed_exports(source.file, taken)
    if taken:
        yield address_blocker(taken, is_seen=source is not None)


def redirect(model: LoadModel, proxied: Sequence[tuple[LazyImport, Proxy, str]]) -> Step:
    """Points each import at its proxy. That lies beside the importer, so no Python code changes."""
    for lazy, proxy, _ in proxied:
        names = {lazy.link.needed.name: proxy.name}
        edits = PeEdits(redirect_delayed=names) if lazy.link.needed.delayed else PeEdits(names)
        yield Edit(lazy.link.importer, edits)


def delay_imports(model: LoadModel) -> Iterator[Objection]:
    """Reports delay imports of the wheel's DLLs, where the linker's own helper will not look."""
    providers = {}
    for link in model.graph.links:
        if link.provider is None or not link.is_lazy or link.proxy:
            continue
        is_loaded_anyway = any(
            start is not link.provider for start in model.imported_entries_loading(link.provider)
        )
        if not is_loaded_anyway:
            providers[link] = link.provider
    reasons = why_eager(model, filter(model.choices.is_lazy, providers))
    for link, provider in providers.items():
        message = (
            f"The first call into {link.name} may crash, because {link.importer.member} delay-loads"
            f" that DLL by name alone, and Windows will not look at {provider.member}."
        )
        fix = f"Load {link.name} by its full path before the first call."
        reason = reasons.get(link)
        if reason and not reason.cause:
            fix = reason.fix  # Nothing blocks a proxy, so a repair can cure it.
        yield Objection(DELAY_IMPORT_SEARCH, link.importer, message, fix, link.name)
