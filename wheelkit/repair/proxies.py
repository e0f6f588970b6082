"""Plans the proxies, and points each importer at its own."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from wheelkit.catalog import Library
from wheelkit.core.binary import SymbolId, library_key
from wheelkit.core.results import Action
from wheelkit.core.wording import counted, listed
from wheelkit.formats.toolkits import TOOLKITS, naming
from wheelkit.graph.imports import LazyImport
from wheelkit.graph.model import Node
from wheelkit.proxy.hook import load_hook
from wheelkit.proxy.spec import LazyFunction, ProxySpec
from wheelkit.repair.cuda import link_cuda_major, wheel_cuda_major
from wheelkit.repair.draft import Draft, PlacedProxy
from wheelkit.repair.gpu_extra import install_command
from wheelkit.repair.search import keep_reachable, search_for


def plan_proxies(draft: Draft, imports: Sequence[LazyImport]) -> None:
    if not imports:
        return
    wheel_major = wheel_cuda_major(draft)
    if wheel_major and draft.options.cuda_major not in (None, wheel_major):
        draft.report(
            "unused-pattern",
            "warning",
            None,
            f"--cuda-major {draft.options.cuda_major} contradicts the wheel, which shows CUDA"
            f" {wheel_major}. It applies only to libraries whose names serve both.",
            "Drop the option.",
        )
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
    if draft.platform.format == "elf":
        converted = {lazy.link for lazy in imports}
        still_eager = [
            link for link in draft.graph.links if link not in converted and not link.proxy
        ]
        for (_, name, _, major), group in groups.items():
            for link in still_eager:
                if link.name == name:
                    keep_reachable(draft, link, [lazy.link for lazy in group], major)
    for key, spec in specs.items():
        _place(draft, spec, key[0], groups[key])
    _describe(draft, [(spec, groups[key]) for key, spec in specs.items()])


def _place(draft: Draft, spec: ProxySpec, folder: str, imports: list[LazyImport]) -> None:
    first = imports[0].link.importer
    format = draft.platform.format
    with naming(first.member):
        proxy = TOOLKITS[format].write_proxy(spec)
    location = f"{folder}/{proxy.name}"
    placed = PlacedProxy(draft.member_at(location, first), location, format, spec, proxy)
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
    library = link.library
    symbols = sorted({symbol.id for lazy in imports for symbol in lazy.symbols})
    importers = listed((lazy.link.importer.member for lazy in imports), most=1)
    if link.provider:
        advice = f"reinstall {project.distribution}, which ships it"
    else:
        advice = (install_command(draft, library) or library.advice(major)) if library else ""
    return ProxySpec(
        library=link.provider.name if link.provider else link.name,
        arch=platform.arch,
        hook=load_hook(platform.system, platform.arch),
        functions=tuple(_function(symbol, library, platform.arch) for symbol in symbols),
        search=search_for(draft, [lazy.link for lazy in imports], folder, major),
        importer=f"{project.distribution} {project.version} ({importers})",
        advice=advice,
        versions=tuple(sorted({v for lazy in imports for v in lazy.link.needed.versions})),
        # Skipping a call that would have flushed a file is worse than a crash, so users opt in.
        skips_at_exit=bool(library and (library.builtin or library.exit_error is not None)),
        was_delayed=any(lazy.link.needed.delayed for lazy in imports),
    )


def _function(symbol: SymbolId, library: Library | None, arch: str) -> LazyFunction:
    name = symbol.name or (library and library.name_of_ordinal(symbol.ordinal)) or str(symbol)
    # Returning from a 32-bit function is safe only if we know what it takes off the stack.
    popped = library.popped_bytes(name) if library and arch == "i686" else 0
    if library is None or popped is None:
        return LazyFunction(symbol)
    failure, registration = library.failure(name, arch), library.registration(name)
    return LazyFunction(symbol, failure, registration, popped, library.exit_result(name))


def _describe(draft: Draft, proxies: list[tuple[ProxySpec, list[LazyImport]]]) -> None:
    importers: dict[str, set[Node]] = defaultdict(set)
    functions: dict[str, set[LazyFunction]] = defaultdict(set)
    external = set()
    for spec, imports in proxies:
        importers[spec.library].update(lazy.link.importer for lazy in imports)
        functions[spec.library].update(spec.functions)
        if imports[0].link.where not in ("wheel", "system") and not spec.was_delayed:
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
