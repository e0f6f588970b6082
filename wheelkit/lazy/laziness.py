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
    verdicts: dict[Link, list[LazyImport] | list[Blocked]] = {}
    by_library: dict[str, list[LazyImport]] = defaultdict(list)
    for _, own in groupby(links, lambda link: link.importer):
        for found in model.platform.part(LazyLinker).imports(model, list(own), reference):
            lazy = _without_doubt(model, found)
            if blocked := _blocked(model, lazy, reference):
                verdicts[lazy.link] = [blocked]
            else:
                by_library[lazy.link.name].append(lazy)
    for imports in by_library.values():
        # A file that uses a library without linking it loses it when another's link turns lazy.
        borrowing = model.platform.part(LazyLinker).borrowers(model, imports[0].link, reference)
        borrowers = [_without_doubt(model, each) for each in borrowing]
        faults = list(filter(None, (_blocked(model, each, reference) for each in borrowers)))
        for lazy in imports:
            verdicts[lazy.link] = faults or [lazy, *(borrowers if lazy is imports[-1] else ())]
    return verdicts


def _without_doubt(model: LoadModel, lazy: LazyImport) -> LazyImport:
    """An optional library's importer gets the real address of a symbol, whatever that holds."""
    if not model.choices.is_optional(lazy.link):
        return lazy
    symbols = (replace(s, kind="data") if s.kind == "unproven" else s for s in lazy.symbols)
    return lazy._replace(symbols=tuple(symbols))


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


def option_name(link: Link) -> str:
    """How an option names the library."""
    return link.library.name if link.library else link.name


def is_left_to_wheelkit(model: LoadModel, link: Link) -> bool:
    """Whether no option says when the library loads. A delay import was late as built."""
    choice = model.choices.loading(link)
    if choice is None or link.needed.delayed:
        return False
    return choice.precision == Precision.DEFAULT or choice.option == "needed"


def binds_variables(model: LoadModel, lazy: LazyImport) -> bool:
    """Whether the importer may read variables and weak symbols, which cannot wait for a call."""
    if _cannot_bind(model, lazy.link):
        return False
    variables = variables_of(model, lazy)
    return model.choices.is_optional(lazy.link) or (bool(variables) and all(variables.values()))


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
    """A proxy gains nothing for a library that is always there and loads at import."""
    link = lazy.link
    is_always_there = link.provider is not None and not may_be_absent(model, link)
    return is_always_there and is_left_to_wheelkit(model, link) and binds_at_import(model, lazy)


def needing_entries(model: LoadModel, lazy: LazyImport) -> dict[Node, str]:
    """The files that must go on failing to load without the library, though no option says so."""
    link, choice = lazy.link, model.choices.loading(lazy.link)
    is_default = choice is not None and choice.precision == Precision.DEFAULT
    if not is_default or link.needed.delayed or not may_be_absent(model, link):
        return {}
    fatal = [
        str(s.id) for s in lazy.symbols if s.kind == "function" and _is_fatal(model, link, s.id)
    ]
    reasons = {
        entry: reason_to_need(model, entry, link, lazy.symbols, fatal)
        for entry in model.openers(link.importer)
    }
    return {entry: reason for entry, reason in reasons.items() if reason}


def described(model: LoadModel, link: Link, symbol: SymbolId) -> LazyFunction:
    """What the catalog knows of a function."""
    library, arch = owner_of(model, link, symbol.name), model.platform.arch
    name = symbol.name or (library and library.name_of_ordinal(symbol.ordinal)) or str(symbol)
    # Returning from a 32-bit function is safe only if we know what it takes off the stack.
    popped = library.popped_bytes(name) if library and arch == "i686" else 0
    if library is None or popped is None:
        return LazyFunction(symbol)
    failure, registration = library.failure(name, arch), library.registration(name)
    return LazyFunction(symbol, failure, registration, popped, handout=library.handout(name))


def _is_fatal(model: LoadModel, link: Link, symbol: SymbolId) -> bool:
    function = described(model, link, symbol)
    return function.failure is None and function.registration is None


def _is_program(node: Node) -> bool:
    return node.binary.executable and not node.is_module


def _cannot_bind(model: LoadModel, link: Link) -> bool:
    if _is_program(link.importer):
        return True
    # A framework has loaded its own libraries by then.
    if not model.platform.loads_from_python or link.is_framework or model.choices.is_optional(link):
        return False
    entries = model.openers(link.importer)
    return not (entries and all(has_package(model, entry) for entry in entries))


def searched_for(model: LoadModel, link: Link, major: int | None) -> Iterator[tuple[str, bool]]:
    """Where the link's own files send the loader, and whether that is in the installation."""
    platform, pip_folders = model.platform, model.catalog.pip_folders
    every, own = (pip_folders(platform.format, platform.arch, each) for each in (None, major))
    other_majors = {f"{platform.site}/{folder}" for folder in every if folder not in own}
    chain = model.graph.path_to(link.importer)[::-1]
    for folder in platform.part(Loader).search("", chain, Process(first=[chain[-1].folder])):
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
    leave = f"Pass --eager {option_name(link)} to accept that."
    is_deliberate = any(blocker.is_deliberate for blocker in found)
    return Blocked(link, "; ".join(causes), f"{found[0].fix} {leave}".strip(), is_deliberate)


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
    yield from _timing_blockers(model, lazy)
    if "/" in link.name:
        yield Blocker("it is linked by path, not by name", "Give the library a soname and relink.")
    is_bound = binds_variables(model, lazy)
    problems = {s.id: "weak" if s.weak and not is_bound else s.kind for s in lazy.symbols}
    for problem, (noun, reason) in _SYMBOL_PROBLEMS.items():
        if problem == "data" and is_bound:
            continue
        if names := [symbol for symbol, its in problems.items() if its == problem]:
            fix = "Reach them through a function or dlsym, or move that code to its own module."
            if problem == "data" and _is_program(link.importer):
                reason += (
                    "; nor can it be --optional, since a program copies variables at its start"
                )
            elif problem in ("data", "weak") and not _is_program(link.importer):
                name = option_name(link)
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
    yield from platform.part(LazyLinker).blockers(model, lazy, reference)


def _timing_blockers(model: LoadModel, lazy: LazyImport) -> Iterator[Blocker]:
    """Where only the link as built can fail the load, or load the library in time."""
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
            yield Blocker(f"{entry.name} must go on failing to load, as {reason}", override, True)
            return
    must_wait = is_left_to_wheelkit(model, link) and _cannot_bind(model, link)
    if must_wait and (reason := reason_to_load_early(model, link, lazy.symbols)):
        yield Blocker(f"it must load with its importer, as {reason}", override)


def _is_unknown_registration(library: Library | None, name: str) -> bool:
    """A newer compiler's call would end the process during import if the runtime were missing."""
    if not (library and library.gpu and _REGISTRATION.match(name)):
        return False
    return not (library.registration(name) or library.failure(name))
