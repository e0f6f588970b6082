"""Signs that a wheel needs a library before the library's first call.

A lazy library loads only at that call, which is too late for code that counts on it being loaded
already. The reasons here are clauses for messages, such as "_core.so opens libfoo.so by name".
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from wheelkit.analysis.model import LoadModel
from wheelkit.analysis.nodes import Link, Node
from wheelkit.catalog import Library
from wheelkit.core.binary import ImportedSymbol, StartupCalls
from wheelkit.formats import naming, toolkit
from wheelkit.inspection.strings import opens_by_name, opens_libraries, words_among_constants
from wheelkit.lazy.linker import LazyLinker
from wheelkit.pysource import texts

_STARTS_THREAD = ("pthread_create", "_ZNSt6thread15_M_start", "CreateThread", "_beginthread")


def startup_calls(model: LoadModel, node: Node) -> StartupCalls:
    """What the file calls during loading and shutdown, also on behalf of the files that link it."""
    return model.once(_startup_calls, node)


def _importers(model: LoadModel) -> dict[Node | None, list[Node]]:
    importers: dict[Node | None, list[Node]] = defaultdict(list)
    for link in model.graph.links:
        importers[link.provider].append(link.importer)
    return importers


def _startup_calls(model: LoadModel, node: Node) -> StartupCalls:
    importers = model.once(_importers)
    # The list grows during the loop, until it has every file that leads to this one.
    users = [node]
    seen = {node}
    for user in users:
        users += [importer for importer in dict.fromkeys(importers[user]) if importer not in seen]
        seen.update(importers[user])

    # Files may link one another in a circle, so this repeats until it finds nothing new.
    found: dict[Node, StartupCalls] = {}
    while True:
        before = dict(found)
        for user in reversed(users):
            called = _merged(found.get(importer, StartupCalls()) for importer in importers[user])
            with naming(user.member):
                found[user] = _read_calls(user.file, user.binary.format, called)
        if found == before:
            return found[node]


def _merged(all_calls: Iterable[StartupCalls]) -> StartupCalls:
    merged = StartupCalls()
    for constructors, destructors in all_calls:
        merged = StartupCalls(merged.constructors | constructors, merged.destructors | destructors)
    return merged


@lru_cache(256)
def _read_calls(file: Path, format: str, called: StartupCalls) -> StartupCalls:
    return toolkit(format).startup_calls(file, called)


def called_among(
    model: LoadModel, symbols: Iterable[ImportedSymbol], calls: frozenset[str]
) -> list[str]:
    """The imported functions that are among `calls`, except those that only register kernels."""
    names = (str(symbol.id) for symbol in symbols if symbol.kind == "function")
    return [name for name in names if name in calls and not _is_registration(model, name)]


def _is_registration(model: LoadModel, function: str) -> bool:
    """Whether any library registers kernels with it. A module may reach HIP through hipBLAS."""
    return any(library.registration(function) for library in model.catalog.libraries)


def reason_to_load_early(model: LoadModel, link: Link, symbols: Iterable[ImportedSymbol]) -> str:
    """Why the wheel may not act as built if the library waits for its first call, as a clause."""
    constructors = startup_calls(model, link.importer).constructors
    if called := called_among(model, symbols, constructors):
        return f"a constructor of {link.importer.name} calls {called[0]}"
    # The loader holds its lock while constructors run, and a first call needs that lock.
    if any(name.startswith(_STARTS_THREAD) for name in constructors):
        return f"a constructor of {link.importer.name} starts a thread"
    return model.once(_reason_in_other_code, link)


def _reason_in_other_code(model: LoadModel, link: Link) -> str:
    return (
        _shared_globally(model, link)
        or _opened_by_python(model, link)
        or _opened_by_binary(model, link)
        or model.platform.part(LazyLinker).reason_to_load_early(model, link)
    )


def registers_kernels(link: Link, symbols: Iterable[ImportedSymbol]) -> bool:
    """Whether the importer registers kernels with the library, which it does as it loads."""
    library = link.library
    return library is not None and any(library.registration(symbol.id.name) for symbol in symbols)


def _shared_globally(model: LoadModel, link: Link) -> str:
    """A clause on where RTLD_GLOBAL lets other files use the library without linking it, or ""."""
    code = model.code
    if not (model.platform.has_global_symbols and code.shares_symbols()):
        return ""
    for member in code.having((b"setdlopenflags",)):
        if member in code.having((b"RTLD_GLOBAL",)):
            return f"{member} imports modules with RTLD_GLOBAL"
    for entry in model.usable_entries_loading(link.importer):
        for site in code.openers_of(entry.location):
            if "global" in site.event.marks:
                return f"{site.place} opens {entry.name} with RTLD_GLOBAL"
    return ""


def _opened_by_python(model: LoadModel, link: Link) -> str:
    """A clause on where Python code counts on the library being loaded, or ""."""
    code = model.code
    if model.options.defer_preloads or not code.opens_any_library():
        return ""
    for site, paths in code.openings():
        if any(_is_bare_name_of(model, link, site.member, path) for path in paths):
            return f"{site.place} opens {link.name} by name"
    return model.once(_looked_up_by_python, link.library) if link.library else ""


def _is_bare_name_of(model: LoadModel, link: Link, member: str, path: str) -> bool:
    """Whether a path that the member opens may be the library's name, without any folder."""
    if texts.file_name_of(path) != path:
        return False
    name = link.name.lower()
    if texts.says_nothing(path):
        return any(text.lower() == name for text in model.code.texts_known_to(member))
    return texts.may_be(path.lower(), name) or f"{path.lower()}.dll" == name


def _looked_up_by_python(model: LoadModel, library: Library) -> str:
    """A clause on which Python file may look up one of the library's functions, or ""."""
    # A module's handle also leads to the functions of the libraries that it links.
    for member in dict.fromkeys(site.member for site, _ in model.code.openings()):
        for word in model.code.words_in(member):
            if library.is_known_function(word):
                return f"{member} may look up {word} through ctypes"
    return ""


def _opened_by_binary(model: LoadModel, link: Link) -> str:
    """A clause on which binary counts on the library being loaded, or ""."""
    for node in model.once(_own_openers):
        if node is not link.provider and opens_by_name(node, link.name):
            return f"{node.name} opens {link.name} by name"
    if not any(symbol.id.name == "dlsym" for symbol in link.importer.binary.imports):
        return ""
    function = _function_named_by(link)
    return f"{link.importer.name} may look up {function} with dlsym" if function else ""


def _own_openers(model: LoadModel) -> list[Node]:
    """The binaries, other than a vendor's, that can open a library by its name."""
    nodes = model.graph.nodes
    return [node for node in nodes if opens_libraries(node) and not model.is_vendors(node)]


def _function_named_by(link: Link) -> str | None:
    """A function of the library whose name, and nothing else, is one of the importer's strings."""
    library = link.library
    if library is None:
        return None
    for word in words_among_constants(link.importer):
        if library.is_known_function(word):
            return word
    return None
