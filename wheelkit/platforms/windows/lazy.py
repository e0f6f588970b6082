"""Lazy imports where each symbol names its DLL, but nothing says which are functions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from wheelkit.analysis import Edit, Link, LoadModel, Objection, Step
from wheelkit.analysis.nodes import SYSTEM_KINDS
from wheelkit.core.wording import listed
from wheelkit.formats import naming
from wheelkit.formats.pe import called_imports
from wheelkit.formats.pe.calls import addressed_exports, addressed_imports, jumped_imports
from wheelkit.formats.pe.records import PeEdits
from wheelkit.lazy.laziness import (
    SHOW_LIBRARY,
    address_blocker,
    binds_at_import,
    settled,
    variables_of,
    why_eager,
)
from wheelkit.lazy.linker import Blocker, LazyImport, Reference
from wheelkit.platforms.windows.dll_folders import can_extend_path, opens_plainly
from wheelkit.platforms.windows.files import pe
from wheelkit.proxy.spec import Proxy
from wheelkit.rules import DELAY_IMPORT_SEARCH


def imports(model: LoadModel, links: list[Link], host: Reference) -> Iterator[LazyImport]:
    node = links[0].importer
    found = [settled(model, LazyImport(link, link.needed.symbols), host) for link in links]
    # Reading the code is slow, and rarely needed for a library in the catalog.
    in_doubt = {e.link.name.lower() for e in found for s in e.symbols if s.kind == "unproven"}
    with naming(node.member):
        called = called_imports(node.file, in_doubt) if in_doubt else set()
    for lazy in found:
        name = lazy.link.needed.name.lower()
        symbols = (
            replace(s, kind="function") if s.kind == "unproven" and (name, s.id) in called else s
            for s in lazy.symbols
        )
        yield lazy._replace(symbols=tuple(symbols))


def blockers(model: LoadModel, lazy: LazyImport, host: Reference) -> Iterator[Blocker]:
    link, source = lazy.link, lazy.source
    if pe(link.importer).hybrid:
        yield Blocker("wheelkit has no hook for hybrid ARM64 code on Windows")
    if any(
        opens_plainly(model, e) and not can_extend_path(model, e)
        for e in model.starts(link.importer)
    ):
        yield Blocker(
            "Python code opens it in a way that would not find a proxy beside it",
            "Leave `winmode` out.",
        )
    functions = {symbol.id for symbol in lazy.symbols if symbol.kind == "function"}
    # The hook would resolve a forwarder without the search that Python set up for the import.
    for needed in source.binary.needed if source and not link.needed.delayed else ():
        passed = [export for export, _ in needed.forwards if export in functions]
        if passed and model.loader.classify(needed.name) not in SYSTEM_KINDS:
            yield Blocker(f"the library forwards {listed(passed)} to {needed.name}")
    if source is None:
        # Where the library is missing, a jump to a variable's placeholder would crash.
        variables = {symbol for symbol, known in variables_of(model, lazy).items() if not known}
        with naming(link.importer.member):
            jumped = variables and variables & jumped_imports(link.importer.file, link.needed.name)
        if jumped and model.choices.is_optional(link):
            cause = f"wheelkit cannot tell function from variable for {listed(sorted(jumped))}"
            yield Blocker(cause, SHOW_LIBRARY)
    if link.library and link.library.builtin:
        return  # none compares addresses
    if binds_at_import(model, lazy):
        return  # the importer gets the real addresses
    with naming(link.importer.member):
        taken = functions & addressed_imports(link.importer.file, link.needed.name)
    if taken and source:
        with naming(source.member):
            taken = addressed_exports(source.file, taken)
    if taken:
        yield address_blocker(taken, is_seen=source is not None)


def redirect(model: LoadModel, proxied: Sequence[tuple[LazyImport, Proxy, str]]) -> Step:
    """The proxy lies beside its importer, so no Python code has to change."""
    for lazy, proxy, _ in proxied:
        names = {lazy.link.needed.name: proxy.name}
        edits = PeEdits(redirect_delayed=names) if lazy.link.needed.delayed else PeEdits(names)
        yield Edit(lazy.link.importer, edits)


def delay_imports(model: LoadModel) -> Iterator[Objection]:
    """The linker's own helper does not look in the package."""
    delayed = {k: k.provider for k in model.graph.links if k.provider and k.is_lazy and not k.proxy}
    links = [link for link, provider in delayed.items() if {*model.starts(provider)} <= {provider}]
    reasons = why_eager(model, filter(model.choices.is_lazy, links))
    for link in links:
        fix = "Load it by its full path before the first call."
        yield Objection(
            DELAY_IMPORT_SEARCH,
            link.importer,
            f"{link.importer.member} delay-loads {link.name} by name alone,"
            f" so Windows will not look for it at {delayed[link].member}.",
            reasons[link][1] if link in reasons and not reasons[link][0] else fix,
            link.name,
        )
