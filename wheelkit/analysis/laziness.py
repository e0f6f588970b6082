"""Whether an import can be lazy, and why not."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from wheelkit.analysis.fallbacks import lacks_gate
from wheelkit.analysis.model import LoadModel
from wheelkit.analysis.nodes import Link, Node
from wheelkit.analysis.platform import Process
from wheelkit.archive import PREFIX
from wheelkit.catalog import Library
from wheelkit.core.binary import ImportedSymbol, SymbolId, SymbolKind
from wheelkit.core.wording import listed
from wheelkit.formats.mangling import kind_of_mangled
from wheelkit.proxy.hook import has_hook

# A copy of a library outside the wheel, which can be read but will not be bundled.
Reference = Callable[[Link], Node | None]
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


class LazyImport(NamedTuple):
    """The symbols that a lazy import must cover, with the best knowledge of each one's kind."""

    link: Link
    symbols: tuple[ImportedSymbol, ...]
    # Symbols that may be this library's or another's.
    doubts: tuple[ImportedSymbol, ...] = ()
    # The importer uses the library's symbols without linking it.
    borrowed: bool = False
    # The library itself, where it can be read.
    source: Node | None = None


class Blocker(NamedTuple):
    # Continues "… cannot load lazily: ".
    cause: str
    # Empty if all that can be done is to accept it.
    fix: str = ""


class Blocked(NamedTuple):
    # The import at fault, which may be a borrower's.
    link: Link
    cause: str
    fix: str


def laziness(
    model: LoadModel, links: Iterable[Link], reference: Reference = lambda link: None
) -> dict[Link, list[LazyImport] | list[Blocked]]:
    """For each link, its own lazy import and those that must come with it, or what blocks it."""
    verdicts: dict[Link, list[LazyImport] | list[Blocked]] = {}
    by_library: dict[str, list[LazyImport]] = defaultdict(list)
    for _, own in groupby(links, lambda link: link.importer):
        for lazy in model.platform.imports(model, list(own), reference):
            if blocked := _blocked(model, lazy, reference):
                verdicts[lazy.link] = [blocked]
            else:
                by_library[lazy.link.name].append(lazy)
    for imports in by_library.values():
        # A file that uses a library without linking it loses it when another's link turns lazy.
        borrowers = list(model.platform.borrowers(model, imports[0].link, reference))
        faults = list(filter(None, (_blocked(model, each, reference) for each in borrowers)))
        for lazy in imports:
            verdicts[lazy.link] = faults or [lazy, *(borrowers if lazy is imports[-1] else ())]
    return verdicts


def why_eager(model: LoadModel, links: Iterable[Link]) -> dict[Link, tuple[str, str]]:
    """For links that are meant to be lazy: what prevents that, if anything, and what to do."""
    answers, links = {}, list(links)
    verdicts = laziness(model, (link for link in links if not model.choices.vendor_of(link)))
    for link in links:
        name = link.library.name if link.library else link.name
        vendor, first = model.choices.vendor_of(link), next(iter(verdicts.get(link, ())), None)
        command = "wheelkit repair" + " --lazy-plugins" * (link.importer not in model.graph.reached)
        if isinstance(first, Blocked):
            answers[link] = first.cause, first.fix
        elif vendor:
            answers[link] = f"it is {vendor.title}'s own import", f"Accept it with --eager {name}."
        else:
            answers[link] = "", f"Run `{command}` to load it on first call, or pass --eager LIB."
    return answers


def settled(model: LoadModel, lazy: LazyImport, reference: Reference) -> LazyImport:
    """The library's own word on a symbol outranks what the importer suggests."""
    source = lazy.link.provider or reference(lazy.link)

    def kind(symbol: ImportedSymbol) -> SymbolKind:
        exported = source and model.graph.exports(source).get(symbol.id.unversioned)
        if exported in ("data", "tls"):
            return "tls" if exported == "tls" else "data"
        library = owner_of(model, lazy.link, symbol.id.name)
        if library and library.is_variable(symbol.id.name):
            return "data"
        if symbol.kind != "unproven":
            return symbol.kind
        if (mangled := kind_of_mangled(symbol.id.name)) != "unproven":
            return mangled
        is_declared = library is not None and library.is_known_function(symbol.id.name)
        return "function" if exported == "function" or is_declared else "unproven"

    symbols = tuple(replace(symbol, kind=kind(symbol)) for symbol in lazy.symbols)
    return lazy._replace(symbols=symbols, source=source)


def owner_of(model: LoadModel, link: Link, symbol: str) -> Library | None:
    """The entry that describes a symbol: the link's own, or that of a library which it brings."""
    library = link.library
    if library is None or not library.needs or library.owns(symbol):
        return library
    others = sorted(model.catalog.with_needs([library]), key=lambda each: each.name)
    return next((each for each in others if each.owns(symbol)), library)


def variables_of(model: LoadModel, lazy: LazyImport) -> dict[SymbolId, str | None]:
    """Each with the placeholder that the catalog knows to be harmless, if it knows one."""
    names = (symbol.id for symbol in lazy.symbols if symbol.kind == "data")
    owners = {each: owner_of(model, lazy.link, each.name) for each in names}
    return {each: owner.placeholder(each.name) if owner else None for each, owner in owners.items()}


def is_optional(model: LoadModel, lazy: LazyImport) -> bool:
    """Whether the import is to be bound as its importer loads."""
    if model.platform.cannot_bind_at_load(lazy.link.importer):
        return False
    variables = variables_of(model, lazy)
    return model.choices.is_optional(lazy.link) or (bool(variables) and all(variables.values()))


def searched_for(model: LoadModel, link: Link, major: int | None) -> Iterator[tuple[str, bool]]:
    """Where the link's own files send the loader, and whether that is in the installation."""
    platform, pip_folders = model.platform, model.catalog.pip_folders
    every, own = (pip_folders(platform.format, platform.arch, each) for each in (None, major))
    other_majors = {f"{platform.site}/{folder}" for folder in every if folder not in own}
    for folder in platform.search("", model.graph.path_to(link.importer)[::-1], Process()):
        if not folder.startswith(PREFIX):
            yield folder, False
        elif (installed := posixpath.normpath(folder)) not in other_majors:
            yield installed, True


def address_blocker(functions: Iterable[object], *, is_seen: bool) -> Blocker:
    """The importer gets the proxy's address for a function, and the library has the real one."""
    names = listed(sorted(map(str, functions)))
    cause = f"it takes the address of {names}, which the library may compare with its own"
    return Blocker(cause, "" if is_seen else SHOW_LIBRARY)


def _blocked(model: LoadModel, lazy: LazyImport, reference: Reference) -> Blocked | None:
    link = lazy.link
    if not (found := list(_blockers(model, lazy, reference))):
        return None
    causes = ["it uses the library without linking it"] * lazy.borrowed + [b.cause for b in found]
    leave = f"Pass --eager {link.library.name if link.library else link.name} to accept that."
    return Blocked(link, "; ".join(causes), f"{found[0].fix} {leave}".strip())


def _blockers(model: LoadModel, lazy: LazyImport, reference: Reference) -> Iterator[Blocker]:
    link, platform = lazy.link, model.platform
    if not has_hook(platform.system, platform.arch):
        yield Blocker(f"wheelkit has no hook for {platform.arch} on {platform.title}")
        return
    if re.fullmatch(platform.essential, link.name):
        yield Blocker("Python and the hook need it to run", "Narrow the --lazy pattern.")
        return
    if link.needed.indirect:
        yield Blocker("it passes its own exports on to the library, which the loader must do")
        return
    if not lazy.borrowed and (cause := lacks_gate(model, link)):
        yield Blocker(cause, "Pass --lazy to make it lazy all the same.")
    if "/" in link.name:
        yield Blocker("it is linked by path, not by name", "Give the library a soname and relink.")
    is_bound = is_optional(model, lazy)
    problems = {s.id: "weak" if s.weak and not is_bound else s.kind for s in lazy.symbols}
    for problem, (noun, reason) in _SYMBOL_PROBLEMS.items():
        if problem == "data" and is_bound:
            continue
        if names := [symbol for symbol, its in problems.items() if its == problem]:
            fix = "Reach them through a function or dlsym, or move that code to its own module."
            if problem == "data" and (obstacle := platform.cannot_bind_at_load(link.importer)):
                reason += f"; nor can it be --optional, since {obstacle}"
            elif problem in ("data", "weak") and not platform.cannot_bind_at_load(link.importer):
                name = link.library.name if link.library else link.name
                fix = f"To bind them at import where the library is found, pass --optional {name}."
            if problem == "unproven":
                fix = "If they are functions, a direct call to each is proof."
            if problem == "unproven" and not link.provider and not link.is_gpu:
                fix = "If they are functions, pass the library's folder to --add-path."
            plural = "s" if len(names) > 1 else ""
            yield Blocker(f"it imports {noun}{plural} {listed(names, 20)}, and {reason}", fix)
    if unknown := [
        s.id
        for s in lazy.symbols
        if _is_unknown_registration(owner_of(model, link, s.id.name), s.id.name)
    ]:
        yield Blocker(f"wheelkit cannot replay the load-time call {listed(unknown)}")
    if lazy.doubts:
        yield Blocker(
            f"nothing shows which library provides {listed(s.id for s in lazy.doubts)}",
            "Pass the libraries' folder to --add-path, or list their `symbols` in the config.",
        )
    if not lazy.borrowed and model.is_ambiguous(link):
        yield Blocker("the wheel has several libraries of that name, and no path leads to one")
    if link.provider and not (lazy.symbols or link.is_gpu or is_bound):
        yield Blocker("it calls none of its functions, so the library would never load")
    yield from platform.blockers(model, lazy, reference)


def _is_unknown_registration(library: Library | None, name: str) -> bool:
    """A newer compiler's call would end the process during import if the runtime were missing."""
    if not (library and library.gpu and _REGISTRATION.match(name)):
        return False
    return not (library.registration(name) or library.failure(name))
