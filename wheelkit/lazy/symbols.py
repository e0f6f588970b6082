"""What is known of the symbols that a file imports, from the library and from the catalog.

The catalog is wheelkit's list of known libraries. A symbol's kind is "unproven" while nothing shows
whether it is a function or a variable.
"""

from wheelkit.analysis.model import LoadModel
from wheelkit.analysis.nodes import Link, Node
from wheelkit.catalog import Library
from wheelkit.core.binary import ImportedSymbol, SymbolId, SymbolKind
from wheelkit.formats.mangling import kind_of_mangled
from wheelkit.lazy.linker import LazyImport, Reference
from wheelkit.proxy.spec import LazyFunction


def settled(model: LoadModel, lazy: LazyImport, reference: Reference) -> LazyImport:
    """The import with each symbol's kind corrected by the library itself and by the catalog."""
    source = lazy.link.provider or reference(lazy.link)
    symbols = tuple(
        symbol._replace(kind=_settled_kind(model, lazy.link, source, symbol))
        for symbol in lazy.symbols
    )
    return lazy._replace(symbols=symbols, source=source)


def _settled_kind(
    model: LoadModel, link: Link, source: Node | None, symbol: ImportedSymbol
) -> SymbolKind:
    name = symbol.id.name
    # The library's own word on a symbol outranks what the importer suggests.
    exported = model.graph.exports(source).get(symbol.id.unversioned) if source else None
    if exported == "data" or exported == "tls":
        return exported
    library = owner_of(model, link, name)
    if library and library.is_variable(name):
        return "data"
    if symbol.kind != "unproven":
        return symbol.kind
    mangled = kind_of_mangled(name)
    if mangled != "unproven":
        return mangled
    is_declared = library is not None and library.is_known_function(name)
    return "function" if exported == "function" or is_declared else "unproven"


def owner_of(model: LoadModel, link: Link, symbol: str) -> Library | None:
    """The catalog's record for a symbol: the link's library, or a library that it needs."""
    library = link.library
    if library is None or not library.needs or library.owns(symbol):
        return library
    others = sorted(model.catalog.with_needs([library]), key=lambda other: other.name)
    return next((other for other in others if other.owns(symbol)), library)


def variables_of(model: LoadModel, lazy: LazyImport) -> dict[SymbolId, str | None]:
    """The imported variables, each with a harmless placeholder if the catalog knows one."""
    placeholders = {}
    for symbol in lazy.symbols:
        if symbol.kind == "data":
            owner = owner_of(model, lazy.link, symbol.id.name)
            placeholders[symbol.id] = owner.placeholder(symbol.id.name) if owner else None
    return placeholders


def described(model: LoadModel, link: Link, symbol: SymbolId) -> LazyFunction:
    """What the catalog knows of a function."""
    library = owner_of(model, link, symbol.name)
    if library is None:
        return LazyFunction(symbol)
    arch = model.platform.arch
    name = symbol.name or library.name_of_ordinal(symbol.ordinal) or str(symbol)
    # Returning from a 32-bit function is safe only if we know what it takes off the stack.
    popped = library.popped_bytes(name) if arch == "i686" else 0
    if popped is None:
        return LazyFunction(symbol)
    return LazyFunction(
        symbol,
        failure=library.failure(name, arch),
        registration=library.registration(name),
        popped=popped,
        handout=library.handout(name),
    )


def is_fatal(model: LoadModel, link: Link, symbol: SymbolId) -> bool:
    """Whether a call of the function ends the process where the library is missing."""
    function = described(model, link, symbol)
    return function.failure is None and function.registration is None
