"""Lazy imports where all files share one space of symbols."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from wheelkit.analysis import Edit, Link, LoadModel, Node, Step
from wheelkit.archive import PREFIX
from wheelkit.core.binary import ImportedSymbol, NeededLibrary
from wheelkit.formats.elf.records import ElfEdits
from wheelkit.lazy.laziness import searched_for, settled
from wheelkit.lazy.linker import Blocker, LazyImport, Reference
from wheelkit.platforms.linux import bindings
from wheelkit.platforms.linux.attribution import (
    attribute,
    is_python_api,
    runtime_copies,
    unseen_links,
)
from wheelkit.platforms.linux.run_paths import Need, extend
from wheelkit.proxy.spec import Proxy
from wheelkit.requirements.declared import requirements_of


def imports(model: LoadModel, links: list[Link], host: Reference) -> Iterator[LazyImport]:
    found = attribute(model.graph, links[0].importer, host)
    for link in links:
        lazy = LazyImport(link, tuple(found.by_link[link]), tuple(found.doubts[link]))
        yield settled(model, lazy, host)


def borrowers(model: LoadModel, link: Link, host: Reference) -> Iterator[LazyImport]:
    graph, source = model.graph, link.provider or host(link)
    own = graph.closure([source] if source else [])
    others = [node for node in graph.nodes if node not in own]

    def provided(symbols: Iterable[ImportedSymbol]) -> list[ImportedSymbol]:
        loose = (s for s in symbols if s.untyped and not s.weak and not is_python_api(s))
        if source:
            return [symbol for symbol in loose if graph.defines([source], symbol)]
        return [s for s in loose if link.library and link.library.owns(s.id.name)]

    for node in (each for each in others if provided(each.binary.unattributed)):
        found = attribute(graph, node, host)
        # It may also reach them through a library that it does link.
        through = [s for k in graph.links_of(node) if k.name != link.name for s in found.by_link[k]]
        used = provided([*found.borrowed, *(through if link.provider else ())])
        if symbols := tuple(symbol for symbol in used if not graph.defines(others, symbol)):
            unlinked = replace(link, importer=node, needed=NeededLibrary(link.name))
            yield settled(model, LazyImport(unlinked, symbols, borrowed=True), host)


def blockers(model: LoadModel, lazy: LazyImport, host: Reference) -> Iterator[Blocker]:
    if not model.platform.in_site(lazy.link.importer.location) and not _can_reach_home(
        model, lazy.link
    ):
        yield Blocker("it is installed outside site-packages, where no proxy is in reach")
    yield from dict.fromkeys(bindings.blockers(model, lazy, host))


def _can_reach_home(model: LoadModel, link: Link) -> bool:
    """A script is moved when libraries are bundled for it, and its folder is on users' PATH."""
    return model.wheel.installed(link.importer.member).scheme == "data"


def proxy_folder(model: LoadModel, importer: Node) -> str:
    """The way from the prefix to site-packages differs between installations."""
    if model.platform.in_site(importer.location):
        return model.libs_folder
    return f"{PREFIX}/lib{model.libs_folder.removeprefix(model.platform.site)}"


def reason_to_load_early(model: LoadModel, link: Link) -> str:
    for node in model.graph.nodes if link.library else ():
        weak = (symbol.id for symbol in node.binary.unattributed if symbol.weak)
        if own := next((s for s in weak if link.library and link.library.owns(s.name)), None):
            return f"{node.name} tests whether {own} is there"
    links = model.graph.links_of(link.importer)
    copied = runtime_copies(link.importer)
    # A library that has versions would have given those functions one. Where only one library can
    # have supplied them, its proxy stands in for them.
    if copied and not (link.provider or link.needed.versions) and len(unseen_links(links)) > 1:
        return f"{link.importer.name} may take {copied[0].id} of the C++ runtime from it"
    return ""


def redirect(model: LoadModel, proxied: Sequence[tuple[LazyImport, Proxy, str]]) -> Step:
    for lazy, proxy, _ in proxied:
        symbols = {symbol.id: proxy.symbols[symbol.id] for symbol in lazy.symbols}
        edits = ElfEdits({lazy.link.needed.name: proxy.name}, rename_symbols=symbols)
        if lazy.borrowed:
            edits = ElfEdits(add_needed=(proxy.name,), rename_symbols=symbols)
        yield Edit(lazy.link.importer, edits)
    yield from _umbrellas(model, [lazy.link for lazy, _, _ in proxied])
    links = [lazy.link for lazy, _, _ in proxied]
    names = {link.name for link in links}
    eager = (link for link in model.graph.links if link.name in names and not link.is_proxied)
    needs = [need for link in eager for need in _still_needed(model, link, links)]
    yield from extend(model, [*needs, *(Need(lazy.link.importer, to) for lazy, _, to in proxied)])


def _umbrellas(model: LoadModel, lazy: Sequence[Link]) -> Step:
    """A framework's halves share namespaces, so a symbol of the lazy one may have no proxy."""
    wanted = {
        k.importer: k.library.umbrella
        for k in lazy
        if k.library and not k.provider and k.library.umbrella
    }
    for node, umbrella in wanted.items():
        rest = {k.name for k in model.graph.links_of(node) if k.is_framework and not k.is_gpu}
        if rest and umbrella not in rest:
            yield Edit(node, ElfEdits(add_needed=(umbrella,)))


def _still_needed(model: LoadModel, eager: Link, lazy: Sequence[Link]) -> list[Need]:
    """An importer that stays eager may have relied on a lazy one to load the library first."""
    platform = model.platform
    lazy = [link for link in lazy if link.name == eager.name]
    major = requirements_of(model).cuda_major_for(lazy[0])
    if eager.provider:
        folders = [] if model.is_ambiguous(eager) else [eager.provider.folder]
    else:
        folders = [to for link in lazy for to, own in searched_for(model, link, major) if own]
        if eager.library and (known := eager.library.pip_folders("elf", platform.arch, major)):
            folders = [f for f in folders if any(fnmatchcase(f, f"*/{glob}") for glob in known)]
    searched = {folder for folder, _ in searched_for(model, eager, major)}
    if not platform.in_site(eager.importer.location) or searched.intersection(folders):
        return []
    return [Need(eager.importer, folder, eager.name) for folder in folders]
