"""Plans the proxies, and points each importer at its own."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from wheelkit.analysis import Add, Defer, Link, LoadModel, Node, Objection, Step, Write
from wheelkit.analysis.contents import read_node
from wheelkit.archive.problems import writing
from wheelkit.core.binary import NeededLibrary, SymbolId
from wheelkit.core.errors import VerificationError
from wheelkit.core.results import Action
from wheelkit.core.wording import counted, listed
from wheelkit.formats import naming, read_binary, toolkit
from wheelkit.lazy.laziness import described, is_left_to_wheelkit, variables_of
from wheelkit.lazy.linker import LazyImport, LazyLinker
from wheelkit.lazy.needed import may_be_absent
from wheelkit.lazy.stages.proxy_search import search_for
from wheelkit.proxy.failure import Failure, Throw
from wheelkit.proxy.hook import load_hook
from wheelkit.proxy.spec import LazyFunction, Proxy, ProxySpec, RunPath
from wheelkit.requirements.declared import requirements_of
from wheelkit.requirements.gpu_extra import install_command
from wheelkit.rules import NO_FAILURE_VALUE, PLACEHOLDER_VARIABLE, UNUSED_PATTERN


class _Kind(NamedTuple):
    """Imports that agree in all of this share a proxy."""

    folder: str
    library: str
    provider: Node | None
    cuda_major: int | None
    run_path: RunPath
    # A proxy's constructor runs once, so it can bind only one importer.
    bound_importer: Node | None
    # An import is refused for want of any function of its proxy, so that must hold no other's.
    needing_importer: Node | None


def add_proxies(model: LoadModel, scratch: Path) -> Step:
    platform, asked = model.platform, model.options.cuda_major
    groups: dict[_Kind, list[LazyImport]] = defaultdict(list)
    for lazy, deferral in _deferred(model):
        groups[_kind_of(model, lazy, deferral)].append(lazy)
    if groups and asked and (shown := requirements_of(model).cuda_major) not in (None, asked):
        message = (
            f"--cuda-major {asked} contradicts the wheel, which shows CUDA {shown}."
            " It applies only to libraries whose names serve both."
        )
        yield Objection(UNUSED_PATTERN, None, message, "Drop the option.")

    specs: list[tuple[ProxySpec, list[LazyImport]]] = []
    proxied: list[tuple[LazyImport, Proxy, str]] = []
    files: dict[str, tuple[Node, Path, tuple[ProxySpec, Proxy] | None]] = {}
    for kind, imports in groups.items():
        link, folder = imports[0].link, kind.folder
        importer = link.importer
        openers = (
            () if kind.bound_importer else platform.part(LazyLinker).openers(model, link, folder)
        )
        spec = _specify(model, imports, kind, openers[-1].name if openers else "")
        with naming(importer.member):
            proxy = toolkit(platform.format).write_proxy(spec)
        for new in (proxy, *openers):
            with writing(f"a proxy for {spec.library}", scratch, "TMPDIR"):
                (scratch / new.name).write_bytes(new.content)
            made_from = (spec, proxy) if new is proxy else None
            files[f"{folder}/{new.name}"] = importer, scratch / new.name, made_from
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
    yield from platform.part(LazyLinker).redirect(model, proxied)
    yield from _describe(model, specs)
    yield from _placeholders(model, specs)


def _deferred(model: LoadModel) -> Iterator[tuple[LazyImport, Defer]]:
    links = {link.key: link for link in model.graph.links}
    for deferral in model.view.intents.deferred:
        link, borrower = links[deferral.link.key], deferral.borrower
        if borrower:
            importer = model.graph.by_key[borrower.key]
            link = replace(link, importer=importer, needed=NeededLibrary(link.name))
        yield LazyImport(link, deferral.symbols, borrowed=borrower is not None), deferral


def _kind_of(model: LoadModel, lazy: LazyImport, deferral: Defer) -> _Kind:
    link, platform = lazy.link, model.platform
    folder = platform.part(LazyLinker).proxy_folder(model, link.importer)
    is_cuda = link.library is not None and link.library.group == "cuda"
    return _Kind(
        folder,
        platform.key(link.name),
        link.provider,
        requirements_of(model).cuda_major_for(link) if is_cuda else None,
        platform.part(LazyLinker).run_path_for_proxy(model, link, folder),
        link.importer if deferral.binds_at_import else None,
        link.importer if deferral.needed_by or model.choices.is_needed(link) else None,
    )


def _specify(model: LoadModel, imports: list[LazyImport], kind: _Kind, opener: str) -> ProxySpec:
    link, platform, project = imports[0].link, model.platform, model.wheel.filename
    library, is_bound = link.library, kind.bound_importer is not None
    symbols = {symbol.id: symbol for lazy in imports for symbol in lazy.symbols}
    variables = variables_of(model, imports[0])
    functions = []
    for symbol in sorted(symbols):
        if symbol in variables:
            functions.append(_variable(symbol, variables[symbol]))
        elif symbols[symbol].kind == "runtime":
            functions.append(LazyFunction(symbol, Failure(Throw()), is_of_runtime=True))
        else:
            functions.append(described(model, link, symbol))
    # A library that is bound at import is called directly, so its companions cannot wait.
    callers = None if is_bound else [symbol.name for symbol in sorted(symbols)]
    search = search_for(
        model, [lazy.link for lazy in imports], kind.folder, kind.cuda_major, callers
    )
    importers = listed((lazy.link.importer.member for lazy in imports), most=1)
    if link.provider:
        advice = f"reinstall {project.distribution}, which ships it"
    elif library:
        advice = install_command(model, library) or library.advice(kind.cuda_major)
    else:
        advice = ""
    # The loader would fail the import if it found the wheel's copy without all that it links.
    may_be_incomplete = link.provider is not None and may_be_absent(model, link)
    was_delayed = any(lazy.link.needed.delayed for lazy in imports)
    return ProxySpec(
        library=link.provider.name if link.provider else link.name,
        arch=platform.arch,
        hook=load_hook(platform.system, platform.arch),
        functions=tuple(functions),
        search=search._replace(opener=opener),
        importer=f"{project.distribution} {project.version} ({importers})",
        advice=advice,
        versions=tuple(sorted({v for lazy in imports for v in lazy.link.needed.versions})),
        handed_out=_handed_out(model, link, functions),
        # Windows has a DirectML.dll too, which is often too old for a wheel that ships its own.
        is_bundled=link.provider is not None and (was_delayed or link.provider.source is not None),
        was_delayed=was_delayed,
        binds_at_import=is_bound,
        is_final=bool(variables) or any(symbol.weak for symbol in symbols.values()),
        is_linked_if_found=is_bound and not may_be_incomplete,
        run_path=kind.run_path,
    )


def _handed_out(
    model: LoadModel, link: Link, functions: list[LazyFunction]
) -> tuple[LazyFunction, ...]:
    """In the catalog's order, where a glob comes after the names that it would match too."""
    handouts = (function.handout for function in functions if function.handout)
    names = dict.fromkeys(name for handout in handouts for name in handout.functions)
    handed_out = (described(model, link, SymbolId(name)) for name in names)
    return tuple(function for function in handed_out if function.failure)


def _variable(symbol: SymbolId, placeholder: str | None) -> LazyFunction:
    by_abi = {"_ZTI": "type", "_ZTV": "object"}.get(symbol.name[:4])
    return LazyFunction(symbol, placeholder=by_abi or placeholder or "zeros")


def _describe(model: LoadModel, proxies: list[tuple[ProxySpec, list[LazyImport]]]) -> Step:
    importers: dict[str, set[Node]] = defaultdict(set)
    functions: dict[str, set[LazyFunction]] = defaultdict(set)
    external = set()
    # Otherwise the import fails without the library, and no such call is made.
    asked_for = {
        spec.library
        for spec, (lazy, *_) in proxies
        if not is_left_to_wheelkit(model, lazy.link) or not model.openers(lazy.link.importer)
    }
    for spec, imports in proxies:
        importers[spec.library].update(lazy.link.importer for lazy in imports)
        functions[spec.library].update(spec.functions)
        if imports[0].link.where not in ("wheel", "system") and not spec.was_delayed:
            external.add(spec.library)
    for library, used in sorted(functions.items()):
        users = counted(len(importers[library]), "binary", "binaries")
        is_bound = any(spec.binds_at_import for spec, _ in proxies if spec.library == library)
        variables = sum(bool(each.placeholder) for each in used)
        counts = [
            counted(len(used) - variables, "function"),
            *[counted(variables, "variable")] * bool(variables),
            users,
        ]
        detail = ", ".join(counts)
        if is_bound and (reason := _reason_for_binding(model, library)):
            detail += f"; loads at import, as {reason}"
        elif is_bound:
            detail += "; loads at import if it is installed"
        yield Action("optional" if is_bound else "lazy", library, detail)
        fatal = sorted(f.id for f in used if not (f.failure or f.registration or f.placeholder))
        if fatal and library in external and library in asked_for:
            message = (
                f"Without {library}, a call to {listed(fatal, 4)} ends the process with a message."
            )
            fix = "To return an error, give `on-missing` values in [tool.wheelkit.libraries]."
            yield Objection(NO_FAILURE_VALUE, None, message, fix)


def _reason_for_binding(model: LoadModel, library: str) -> str:
    deferrals = (each for each in model.view.intents.deferred if each.link.name == library)
    return next((each.early_because for each in deferrals if each.early_because), "")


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
