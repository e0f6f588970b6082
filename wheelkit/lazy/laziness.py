"""Whether an import can be lazy, and why not."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from wheelkit.analysis.library_options import Precision
from wheelkit.analysis.loader import Loader, Process
from wheelkit.analysis.model import LoadModel
from wheelkit.analysis.nodes import Link, Node
from wheelkit.archive import PREFIX
from wheelkit.catalog import Library
from wheelkit.core.binary import ImportedSymbol, SymbolId, SymbolKind
from wheelkit.core.wording import listed
from wheelkit.formats.mangling import kind_of_mangled
from wheelkit.lazy.early_use import reason_to_load_early, registers_kernels
from wheelkit.lazy.gates import has_package
from wheelkit.lazy.linker import Blocker, LazyImport, LazyLinker, Reference
from wheelkit.lazy.needed import may_be_absent, reason_to_need
from wheelkit.proxy.hook import has_hook
from wheelkit.proxy.spec import LazyFunction

SHOW_LIBRARY = "Pass the library's folder to --add-path, so that wheelkit can see if it is safe."
_REGISTRATION = re.compile(r"__(cuda|hip)(Unr|R)egister")
_SYMBOL_PROBLEMS = {
    "data": ("the variable", "a read makes no call that could load the library"),
    "tls": ("the thread-local variable", "a read makes no call that could load the library"),
    "unproven": ("the symbol", "wheelkit cannot tell function from variable there"),
    "vector-call": (
        "the vector-call function",
        "the hook does not save the registers of such calls",
    ),
    "weak": ("the weak symbol", "a test for absence would always find the proxy"),
}


class Blocked(NamedTuple):
    # The import at fault, which may be a borrower's.
    link: Link
    cause: str
    fix: str
    is_deliberate: bool = False


def laziness(
    model: LoadModel, links: Iterable[Link], reference: Reference = lambda link: None
) -> dict[Link, list[LazyImport] | list[Blocked]]:
    """For each link, its own lazy import and those that must come with it, or what blocks it."""
    linker = model.platform.part(LazyLinker)
    verdicts: dict[Link, list[LazyImport] | list[Blocked]] = {}
    by_library: dict[str, list[LazyImport]] = defaultdict(list)
    for _, own_links in groupby(links, lambda link: link.importer):
        for found in linker.imports(model, list(own_links), reference):
            lazy = _without_doubt(model, found)
            if blocked := _blocked(model, lazy, reference):
                verdicts[lazy.link] = [blocked]
            else:
                by_library[lazy.link.name].append(lazy)
    for imports in by_library.values():
        verdicts.update(_with_borrowers(model, imports, reference))
    return verdicts


def _with_borrowers(
    model: LoadModel, imports: list[LazyImport], reference: Reference
) -> dict[Link, list[LazyImport] | list[Blocked]]:
    """The verdicts for one library's imports, given the files that use it without linking it.

    Such a borrower loses the library when another file's link turns lazy, so it must turn lazy too.
    """
    found = model.platform.part(LazyLinker).borrowers(model, imports[0].link, reference)
    borrowers = [_without_doubt(model, borrower) for borrower in found]
    faults = []
    for borrower in borrowers:
        if blocked := _blocked(model, borrower, reference):
            faults.append(blocked)
    if faults:
        return {lazy.link: faults for lazy in imports}
    verdicts: dict[Link, list[LazyImport] | list[Blocked]] = {lazy.link: [lazy] for lazy in imports}
    last = imports[-1]
    verdicts[last.link] = [last, *borrowers]
    return verdicts


def _without_doubt(model: LoadModel, lazy: LazyImport) -> LazyImport:
    """Treats the unproven symbols of an optional library as variables.

    That is safe, because the importer then gets each symbol's real address, whatever lies there.
    """
    if not model.choices.is_optional(lazy.link):
        return lazy
    symbols = tuple(
        replace(symbol, kind="data") if symbol.kind == "unproven" else symbol
        for symbol in lazy.symbols
    )
    return lazy._replace(symbols=symbols)


class WhyEager(NamedTuple):
    # What keeps the link from being lazy. It is empty if nothing does.
    cause: str
    fix: str
    # The options with which `repair` makes it lazy.
    remedy: tuple[str, ...] | None = None


def why_eager(model: LoadModel, links: Iterable[Link]) -> dict[Link, WhyEager]:
    """Explains each link that is meant to be lazy, and is not."""
    links = list(links)
    verdicts = laziness(model, (link for link in links if not model.choices.vendor_of(link)))
    answers = {}
    for link in links:
        verdict = next(iter(verdicts.get(link, ())), None)
        if isinstance(verdict, Blocked):
            answers[link] = WhyEager(verdict.cause, verdict.fix)
        elif vendor := model.choices.vendor_of(link):
            fix = f"Accept it with --eager {option_name(link)}."
            answers[link] = WhyEager(f"it is {vendor.title}'s own import", fix)
        else:
            remedy = () if link.importer in model.graph.reached else ("--lazy-plugins",)
            command = " ".join(["wheelkit repair", *remedy])
            fix = f"Run `{command}` to import without it, or pass --eager LIB."
            answers[link] = WhyEager("", fix, remedy)
    return answers


def settled(model: LoadModel, lazy: LazyImport, reference: Reference) -> LazyImport:
    """The import with each symbol's kind corrected by the library itself and by the catalog."""
    source = lazy.link.provider or reference(lazy.link)
    symbols = tuple(
        replace(symbol, kind=_settled_kind(model, lazy.link, source, symbol))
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
    """The entry that describes a symbol: the link's own, or that of a library which it brings."""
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


def option_name(link: Link) -> str:
    """How an option names the library."""
    return link.library.name if link.library else link.name


def is_left_to_wheelkit(model: LoadModel, link: Link) -> bool:
    """Whether neither an option nor a delay import says when the library loads."""
    choice = model.choices.loading(link)
    if choice is None or link.needed.delayed:
        return False
    return choice.precision == Precision.DEFAULT or choice.option == "needed"


def binds_variables(model: LoadModel, lazy: LazyImport) -> bool:
    """Whether the importer may read variables and weak symbols, which cannot wait for a call."""
    if _cannot_bind(model, lazy.link):
        return False
    if model.choices.is_optional(lazy.link):
        return True
    placeholders = variables_of(model, lazy).values()
    return bool(placeholders) and all(placeholders)


def binds_at_import(model: LoadModel, lazy: LazyImport) -> bool:
    """Whether the library loads with its importer where it is installed."""
    link = lazy.link
    if binds_variables(model, lazy):
        return True
    if _cannot_bind(model, link) or not is_left_to_wheelkit(model, link):
        return False
    return gains_nothing_by_waiting(lazy) or bool(reason_to_load_early(model, link, lazy.symbols))


def gains_nothing_by_waiting(lazy: LazyImport) -> bool:
    library = lazy.link.library
    return bool(library and library.is_cheap) or registers_kernels(lazy.link, lazy.symbols)


def is_best_left_linked(model: LoadModel, lazy: LazyImport) -> bool:
    """Whether a proxy would gain nothing, as the library is always there and loads at import."""
    link = lazy.link
    is_always_there = link.provider is not None and not may_be_absent(model, link)
    return is_always_there and is_left_to_wheelkit(model, link) and binds_at_import(model, lazy)


def needing_entries(model: LoadModel, lazy: LazyImport) -> dict[Node, str]:
    """The files that must go on failing to load without the library, each with the reason.

    This applies only where no option decides the matter.
    """
    link = lazy.link
    choice = model.choices.loading(link)
    is_default = choice is not None and choice.precision == Precision.DEFAULT
    if not is_default or link.needed.delayed or not may_be_absent(model, link):
        return {}
    functions = (symbol.id for symbol in lazy.symbols if symbol.kind == "function")
    fatal = [str(function) for function in functions if _is_fatal(model, link, function)]
    reasons = {}
    for entry in model.openers(link.importer):
        if reason := reason_to_need(model, entry, link, lazy.symbols, fatal):
            reasons[entry] = reason
    return reasons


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


def _is_fatal(model: LoadModel, link: Link, symbol: SymbolId) -> bool:
    """Whether a call of the function ends the process where the library is missing."""
    function = described(model, link, symbol)
    return function.failure is None and function.registration is None


def _is_program(node: Node) -> bool:
    return node.binary.executable and not node.is_module


def _cannot_bind(model: LoadModel, link: Link) -> bool:
    """Whether there is no way to load the library as its importer loads."""
    if _is_program(link.importer):
        return True
    # A framework has loaded its own libraries by then.
    if not model.platform.loads_from_python or link.is_framework or model.choices.is_optional(link):
        return False
    entries = model.openers(link.importer)
    return not (entries and all(has_package(model, entry) for entry in entries))


def searched_for(model: LoadModel, link: Link, major: int | None) -> Iterator[tuple[str, bool]]:
    """Each folder to which the binaries send the loader, and whether it is in the installation."""
    platform = model.platform
    of_any_major = model.catalog.pip_folders(platform.format, platform.arch, None)
    of_this_major = model.catalog.pip_folders(platform.format, platform.arch, major)
    of_other_majors = {
        f"{platform.site}/{folder}" for folder in of_any_major if folder not in of_this_major
    }
    chain = model.graph.path_to(link.importer)[::-1]
    process = Process(first=[chain[-1].folder])
    for folder in platform.part(Loader).search("", chain, process):
        if not folder.startswith(PREFIX):
            yield folder, False
            continue
        installed = posixpath.normpath(folder)
        if installed not in of_other_majors:
            yield installed, True


def address_blocker(functions: Iterable[object], *, is_seen: bool) -> Blocker:
    """The blocker for an importer that takes the addresses of these functions.

    It would get the proxy's address for each, while the library has the real one.
    """
    names = listed(sorted(map(str, functions)))
    cause = f"it takes the address of {names}, which the library may compare with its own"
    return Blocker(cause, "" if is_seen else SHOW_LIBRARY)


def _blocked(model: LoadModel, lazy: LazyImport, reference: Reference) -> Blocked | None:
    """All the reasons why the import cannot be lazy, as one. None if it can be."""
    blockers = list(_blockers(model, lazy, reference))
    if not blockers:
        return None
    causes = [blocker.cause for blocker in blockers]
    if lazy.borrowed:
        causes.insert(0, "it uses the library without linking it")
    fix = f"{blockers[0].fix} Pass --eager {option_name(lazy.link)} to accept that.".strip()
    is_deliberate = any(blocker.is_deliberate for blocker in blockers)
    return Blocked(lazy.link, "; ".join(causes), fix, is_deliberate)


def _blockers(model: LoadModel, lazy: LazyImport, reference: Reference) -> Iterator[Blocker]:
    link = lazy.link
    if blocker := _outright_blocker(model, link):
        yield blocker
        return
    yield from _timing_blockers(model, lazy)
    if "/" in link.name:
        yield Blocker("it is linked by path, not by name", "Give the library a soname and relink.")
    is_bound = binds_variables(model, lazy)
    yield from _symbol_blockers(lazy, is_bound=is_bound)
    if unknown := _unknown_registrations(model, lazy):
        yield Blocker(f"wheelkit cannot replay the load-time call {listed(unknown)}")
    if lazy.doubts:
        names = listed(symbol.id for symbol in lazy.doubts)
        yield Blocker(
            f"nothing shows which library provides {names}",
            "Pass the libraries' folder to --add-path, or list their `symbols` in the config.",
        )
    if not lazy.borrowed and model.is_ambiguous(link):
        yield Blocker("the wheel has several libraries of that name, and no path leads to one")
    if link.provider and not (lazy.symbols or link.is_gpu or is_bound):
        yield Blocker("it calls none of its functions, so the library would never load")
    yield from model.platform.part(LazyLinker).blockers(model, lazy, reference)


def _outright_blocker(model: LoadModel, link: Link) -> Blocker | None:
    """A reason that rules a proxy out, whatever the importer takes from the library."""
    platform = model.platform
    if not has_hook(platform.system, platform.arch):
        return Blocker(f"wheelkit has no hook for {platform.arch} on {platform.title}")
    if re.fullmatch(platform.essential, link.name):
        return Blocker("Python and the hook need it to run", "Narrow the --lazy pattern.")
    if link.needed.indirect:
        return Blocker("it passes its own exports on to the library, which the loader must do")
    return None


def _symbol_blockers(lazy: LazyImport, *, is_bound: bool) -> Iterator[Blocker]:
    """One blocker for each kind of imported symbol that a proxy cannot stand in for."""
    kinds: dict[SymbolId, str] = {}
    for symbol in lazy.symbols:
        kinds[symbol.id] = "weak" if symbol.weak and not is_bound else symbol.kind
    for problem in _SYMBOL_PROBLEMS:
        if problem == "data" and is_bound:
            continue
        if symbols := [symbol for symbol, kind in kinds.items() if kind == problem]:
            yield _symbol_blocker(lazy.link, problem, symbols)


def _symbol_blocker(link: Link, problem: str, symbols: list[SymbolId]) -> Blocker:
    noun, reason = _SYMBOL_PROBLEMS[problem]
    if len(symbols) > 1:
        noun += "s"
    if problem == "data" and _is_program(link.importer):
        reason += "; nor can it be --optional, since a program copies variables at its start"
    cause = f"it imports {noun} {listed(symbols, 20)}, and {reason}"
    return Blocker(cause, _fix_for_symbols(link, problem))


def _fix_for_symbols(link: Link, problem: str) -> str:
    if problem == "unproven":
        if link.provider or link.is_gpu:
            return "If they are functions, a direct call to each is proof."
        return "If they are functions, pass the library's folder to --add-path."
    if problem in ("data", "weak") and not _is_program(link.importer):
        name = option_name(link)
        return f"To bind them at import where the library is found, pass --optional {name}."
    return "Reach them through a function or dlsym, or move that code to its own module."


def _timing_blockers(model: LoadModel, lazy: LazyImport) -> Iterator[Blocker]:
    """The blockers where only the link as built can fail the load, or load the library in time."""
    link = lazy.link
    if model.choices.is_needed(link):
        modules = [entry for entry in model.openers(link.importer) if entry.is_module]
        if not modules or any(module.name.startswith("__init__.") for module in modules):
            yield Blocker(
                "only an extension module's import can be made to fail, and no such import loads it"
            )
    override = f"To make it lazy all the same, pass --lazy {option_name(link)}."
    for entry, reason in needing_entries(model, lazy).items():
        if not has_package(model, entry) or model.code.survivor_of_opening(entry.location):
            cause = f"{entry.name} must go on failing to load, as {reason}"
            yield Blocker(cause, override, is_deliberate=True)
            return
    must_wait = is_left_to_wheelkit(model, link) and _cannot_bind(model, link)
    if not must_wait:
        return
    if reason := reason_to_load_early(model, link, lazy.symbols):
        yield Blocker(f"it must load with its importer, as {reason}", override)


def _unknown_registrations(model: LoadModel, lazy: LazyImport) -> list[SymbolId]:
    """The imported functions that register kernels in a way that the catalog does not know.

    Such a call, from a newer compiler, would end the process during import without the runtime.
    """
    unknown = []
    for symbol in lazy.symbols:
        name = symbol.id.name
        if not _REGISTRATION.match(name):
            continue
        library = owner_of(model, lazy.link, name)
        if library and library.gpu and not (library.registration(name) or library.failure(name)):
            unknown.append(symbol.id)
    return unknown
