"""Plans the proxies, and points each importer at its own."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from wheelkit.analysis import Add, LoadModel, Node, Objection, Step, Write
from wheelkit.analysis.contents import read_node
from wheelkit.analysis.laziness import LazyImport, is_optional, owner_of, variables_of
from wheelkit.archive.problems import writing
from wheelkit.catalog import Library
from wheelkit.core.binary import NeededLibrary, SymbolId
from wheelkit.core.errors import VerificationError
from wheelkit.core.results import Action
from wheelkit.core.wording import counted, listed
from wheelkit.formats import naming, read_binary, toolkit
from wheelkit.planning.lazy.gpu_extra import install_command
from wheelkit.planning.lazy.proxy_search import search_for
from wheelkit.proxy.hook import load_hook
from wheelkit.proxy.spec import LazyFunction, Proxy, ProxySpec
from wheelkit.rules import NO_FAILURE_VALUE, PLACEHOLDER_VARIABLE, UNUSED_PATTERN


def add_proxies(model: LoadModel, scratch: Path) -> Step:
    platform, asked = model.platform, model.options.cuda_major
    groups: dict[tuple[str, str, Node | None, int | None, Node | None], list[LazyImport]] = (
        defaultdict(list)
    )
    for lazy in _deferred(model):
        link, folder = lazy.link, platform.proxy_folder(model, lazy.link.importer)
        is_cuda = link.library is not None and link.library.group == "cuda"
        major = model.requirements.cuda_major_for(link) if is_cuda else None
        # A proxy's constructor runs once, so it can bind only one importer.
        alone = link.importer if is_optional(model, lazy) else None
        groups[folder, platform.key(link.name), link.provider, major, alone].append(lazy)
    if groups and asked and (shown := model.requirements.cuda_major) not in (None, asked):
        message = (
            f"--cuda-major {asked} contradicts the wheel, which shows CUDA {shown}."
            " It applies only to libraries whose names serve both."
        )
        yield Objection(UNUSED_PATTERN, None, message, "Drop the option.")

    specs: list[tuple[ProxySpec, list[LazyImport]]] = []
    proxied: list[tuple[LazyImport, Proxy, str]] = []
    files: dict[str, tuple[Node, Path, tuple[ProxySpec, Proxy] | None]] = {}
    for (folder, _, _, major, _), imports in groups.items():
        spec, importer = _specify(model, imports, folder, major), imports[0].link.importer
        with naming(importer.member):
            proxy = toolkit(platform.format).write_proxy(spec)
        file = scratch / f"proxy-{len(specs)}"
        with writing(f"a proxy for {spec.library}", scratch, "TMPDIR"):
            file.write_bytes(proxy.content)
        files[f"{folder}/{proxy.name}"] = importer, file, (spec, proxy)
        files[f"{folder}/{spec.hook.name}"] = importer, spec.hook.path, None
        specs.append((spec, imports))
        proxied += ((lazy, proxy, folder) for lazy in imports)
    # They are read as any other binary is, so the model holds what the loader will see.
    for location, (importer, file, made_from) in files.items():
        member = model.member_at(location, importer)
        yield Write(member, file.read_bytes())
        if member not in model.wheel.members:
            if (binary := read_binary(member, file)) is None:
                raise VerificationError(f"{member} does not read back as a library.")
            yield Add(replace(read_node(member, location, file, binary), made_from=made_from))
    yield from platform.redirect(model, proxied)
    yield from _describe(specs)
    yield from _placeholders(model, specs)


def _deferred(model: LoadModel) -> Iterator[LazyImport]:
    links = {link.key: link for link in model.graph.links}
    for then, symbols, borrower in model.view.intents.deferred:
        link = links[then.key]
        if borrower:
            importer = model.graph.by_key[borrower.key]
            link = replace(link, importer=importer, needed=NeededLibrary(link.name))
        yield LazyImport(link, symbols, borrowed=borrower is not None)


def _specify(
    model: LoadModel, imports: list[LazyImport], folder: str, major: int | None
) -> ProxySpec:
    link, platform, project = imports[0].link, model.platform, model.wheel.filename
    library = link.library
    symbols = sorted({symbol.id for lazy in imports for symbol in lazy.symbols})
    importers = listed((lazy.link.importer.member for lazy in imports), most=1)
    variables = variables_of(model, imports[0])
    if link.provider:
        advice = f"reinstall {project.distribution}, which ships it"
    else:
        advice = (install_command(model, library) or library.advice(major)) if library else ""
    return ProxySpec(
        library=link.provider.name if link.provider else link.name,
        arch=platform.arch,
        hook=load_hook(platform.system, platform.arch),
        functions=tuple(
            _variable(each, variables[each])
            if each in variables
            else _function(each, owner_of(model, link, each.name), platform.arch)
            for each in symbols
        ),
        search=search_for(
            model, [lazy.link for lazy in imports], folder, major, [s.name for s in symbols]
        ),
        importer=f"{project.distribution} {project.version} ({importers})",
        advice=advice,
        versions=tuple(sorted({v for lazy in imports for v in lazy.link.needed.versions})),
        # Skipping a call that would have flushed a file is worse than a crash, so users opt in.
        skips_at_exit=bool(library and (library.builtin or library.exit_error is not None)),
        was_delayed=any(lazy.link.needed.delayed for lazy in imports),
        is_optional=is_optional(model, imports[0]),
    )


def _variable(symbol: SymbolId, placeholder: str | None) -> LazyFunction:
    by_abi = {"_ZTI": "type", "_ZTV": "object"}.get(symbol.name[:4])
    return LazyFunction(symbol, placeholder=by_abi or placeholder or "zeros")


def _function(symbol: SymbolId, library: Library | None, arch: str) -> LazyFunction:
    name = symbol.name or (library and library.name_of_ordinal(symbol.ordinal)) or str(symbol)
    # Returning from a 32-bit function is safe only if we know what it takes off the stack.
    popped = library.popped_bytes(name) if library and arch == "i686" else 0
    if library is None or popped is None:
        return LazyFunction(symbol)
    failure, registration = library.failure(name, arch), library.registration(name)
    return LazyFunction(symbol, failure, registration, popped, library.exit_result(name))


def _describe(proxies: list[tuple[ProxySpec, list[LazyImport]]]) -> Step:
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
        is_bound = any(spec.is_optional for spec, _ in proxies if spec.library == library)
        variables = sum(bool(each.placeholder) for each in used)
        counts = [
            counted(len(used) - variables, "function"),
            *[counted(variables, "variable")] * bool(variables),
            users,
        ]
        yield Action("optional" if is_bound else "lazy", library, ", ".join(counts))
        fatal = sorted(f.id for f in used if not (f.failure or f.registration or f.placeholder))
        if fatal and library in external:
            message = (
                f"Without {library}, a call to {listed(fatal, 4)} ends the process with a message."
            )
            fix = "To return an error, give `on-missing` values in [tool.wheelkit.libraries]."
            yield Objection(NO_FAILURE_VALUE, None, message, fix)


def _placeholders(model: LoadModel, proxies: list[tuple[ProxySpec, list[LazyImport]]]) -> Step:
    for spec, (lazy, *_) in proxies:
        if unknown := [each for each, known in variables_of(model, lazy).items() if not known]:
            message = (
                f"Without {spec.library}, {lazy.link.importer.member} reads zeros from"
                f" {listed(unknown, 4)}."
                " Following a pointer there, or calling a virtual method through one, crashes."
            )
            fix = "Have the code call a function of the library first, and stop if that fails."
            yield Objection(PLACEHOLDER_VARIABLE, lazy.link.importer, message, fix, spec.library)
