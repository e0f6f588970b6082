"""Plans the proxies, and points each importer at its own."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Sequence

from wheelkit.binary import SymbolId, library_key
from wheelkit.catalog import Library
from wheelkit.formats import TOOLKITS, naming
from wheelkit.graph.blockers import LazyImport
from wheelkit.graph.model import Link, Node, unhashed
from wheelkit.graph.resolve import origin_folder
from wheelkit.proxy.hook import load_hook
from wheelkit.proxy.spec import LazyFunction, ProxySpec, Search
from wheelkit.repair.cuda import link_cuda_major, wheel_cuda_major
from wheelkit.repair.draft import Draft, PlacedProxy
from wheelkit.results import Action
from wheelkit.wording import counted, listed


def plan_proxies(draft: Draft, imports: Sequence[LazyImport]) -> None:
    if not imports:
        return
    wheel_major = wheel_cuda_major(draft)
    groups: dict[tuple[str, str, Node | None, int | None], list[LazyImport]] = defaultdict(list)
    for lazy in imports:
        link = lazy.link
        # Windows finds a DLL beside its importer, so no Python code has to change.
        folder = link.importer.folder if draft.platform.format == "pe" else draft.libs_folder
        is_cuda = link.library is not None and link.library.group == "cuda"
        major = link_cuda_major(draft, link, wheel_major) if is_cuda else None
        groups[folder, library_key(link.name, draft.platform.format), link.provider, major].append(
            lazy
        )

    specs = {key: _specify(draft, group, key[0], key[3]) for key, group in groups.items()}
    for key, spec in specs.items():
        _place(draft, spec, key[0], groups[key])
    _describe(draft, [(spec, groups[key]) for key, spec in specs.items()])


def _place(draft: Draft, spec: ProxySpec, folder: str, imports: list[LazyImport]) -> None:
    first = imports[0].link.importer
    with naming(first.member):
        proxy = TOOLKITS[draft.platform.format].write_proxy(spec)
    location = f"{folder}/{proxy.name}"
    placed = PlacedProxy(draft.member_at(location, first), location, spec, proxy)
    draft.proxies.append(placed)
    draft.write(placed.member, proxy.content)
    draft.write(draft.member_at(f"{folder}/{spec.hook.name}", first), spec.hook.path.read_bytes())

    for lazy in imports:
        file, needed = draft.file(lazy.link.importer), lazy.link.needed
        if lazy.borrowed:
            file.add_needed.append(proxy.name)
        elif needed.delayed:
            file.redirect_delayed[needed.name] = proxy.name
        else:
            file.rename_needed[needed.name] = proxy.name
        if draft.platform.format == "elf":
            file.rename_symbols.update((s.id, proxy.symbols[s.id]) for s in lazy.symbols)
            file.reach(folder)


def _specify(draft: Draft, imports: list[LazyImport], folder: str, major: int | None) -> ProxySpec:
    link, platform, project = imports[0].link, draft.platform, draft.wheel.filename
    symbols = sorted({symbol.id for lazy in imports for symbol in lazy.symbols})
    importers = listed((lazy.link.importer.member for lazy in imports), most=1)
    if link.provider:
        advice = f"reinstall {project.distribution}, which ships it"
    else:
        advice = link.library.advice(major) if link.library else ""
    return ProxySpec(
        library=link.provider.name if link.provider else link.name,
        arch=platform.arch,
        hook=load_hook(platform.system, platform.arch),
        functions=tuple(_function(symbol, link.library, platform.arch) for symbol in symbols),
        search=_search(draft, [lazy.link for lazy in imports], folder, major),
        importer=f"{project.distribution} {project.version} ({importers})",
        advice=advice,
        versions=tuple(sorted({v for lazy in imports for v in lazy.link.needed.versions})),
    )


def _function(symbol: SymbolId, library: Library | None, arch: str) -> LazyFunction:
    name = symbol.name or (library and library.name_of_ordinal(symbol.ordinal)) or str(symbol)
    # Returning from a 32-bit function is safe only if we know what it takes off the stack.
    popped = library.popped_bytes(name) if library and arch == "i686" else 0
    if library is None or popped is None:
        return LazyFunction(symbol)
    failure, registration = library.failure(name, arch), library.registration(name)
    return LazyFunction(symbol, failure, registration, popped, library.exit_result(name))


def _search(draft: Draft, links: list[Link], folder: str, major: int | None) -> Search:
    link, platform, catalog = links[0], draft.platform, draft.catalog
    library, format, arch = link.library, platform.format, platform.arch
    family = f"{library.family} {major or ''}" if library and library.family else ""
    relatives = [
        (glob, each.advice(major))
        for each in catalog.libraries
        if library and library.group and each.group == library.group
        for glob in _own_format(each.files, draft)
    ]
    own_folders = library.pip_folders(format, arch, major) if library else ()
    provided = filter(None, [draft.choices.providing_folder(link)])
    related_folders = (
        each
        for relative in catalog.libraries
        if library and library.group and relative.group == library.group
        for each in relative.pip_folders(format, arch, major)
    )
    own_folders = _distinct(provided, own_folders)
    return Search(
        driver=bool(library and (library.driver or library.system) and not link.provider),
        family=family,
        site=posixpath.relpath(platform.site, folder),
        shipped_in=posixpath.relpath(link.provider.folder, folder) if link.provider else "",
        run_path=_distinct(*(_run_path(draft, each, folder, major) for each in links)),
        pip_folders=own_folders,
        other_folders=_distinct(own_folders, related_folders),
        homes=library.homes if library else (),
        companions=library.companions(unhashed(link.name), format, major) if library else (),
        drivers=_own_format(
            (g for each in catalog.libraries if each.driver for g in each.files), draft
        ),
        relatives=tuple(relatives),
    )


def _distinct(*groups: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(item for group in groups for item in group))


def _own_format(globs: Iterable[str], draft: Draft) -> tuple[str, ...]:
    windows = draft.platform.format == "pe"
    return tuple(glob for glob in globs if glob.lower().endswith(".dll") == windows)


def _run_path(draft: Draft, link: Link, proxy_folder: str, major: int | None) -> Iterable[str]:
    """Where the loader would have looked for the importer, as seen from the proxy."""
    platform, catalog = draft.platform, draft.catalog
    if platform.format == "pe":
        yield "."
        return
    other_majors = {
        f"{platform.site}/{folder}"
        for folder in set(catalog.pip_folders("elf", platform.arch, None))
        - set(catalog.pip_folders("elf", platform.arch, major))
    }
    inherits = link.importer.binary.run_path_inherited
    for node in reversed(draft.graph.path_to(link.importer)):
        if node is not link.importer and not (inherits and node.binary.run_path_inherited):
            continue
        for entry in draft.file(node).run_path:
            folder = origin_folder(entry, node.folder)
            if folder is None:
                yield entry
            elif folder not in other_majors:
                yield posixpath.relpath(folder, proxy_folder)


def _describe(draft: Draft, proxies: list[tuple[ProxySpec, list[LazyImport]]]) -> None:
    importers: dict[str, set[Node]] = defaultdict(set)
    functions: dict[str, set[LazyFunction]] = defaultdict(set)
    external = set()
    for spec, imports in proxies:
        importers[spec.library].update(lazy.link.importer for lazy in imports)
        functions[spec.library].update(spec.functions)
        if imports[0].link.where not in ("wheel", "system"):
            external.add(spec.library)
    for library, used in sorted(functions.items()):
        users = counted(len(importers[library]), "binary", "binaries")
        draft.actions.append(Action("lazy", library, f"{counted(len(used), 'function')}, {users}"))
        fatal = sorted(f.id for f in used if not f.failure and not f.registration)
        if fatal and library in external:
            draft.report(
                "no-failure-value",
                "note",
                None,
                f"Without {library}, a call to {listed(fatal, 4)} ends the process with a message.",
                "To return an error, give `on-missing` values in [tool.wheelkit.libraries].",
            )
