"""Edits a package's own Python code that loads GPU libraries, or looks for them, during import.

By default the code still loads a library that is there, and only its absence is forgiven. With
`--defer-preloads`, a lazy library is not loaded at all until it is used.
"""

import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator

from packaging.utils import canonicalize_name

from wheelkit.analysis import Link, LoadModel, Step, Write
from wheelkit.catalog.patterns import matches
from wheelkit.core.results import Action
from wheelkit.core.wording import listed
from wheelkit.formats import for_format
from wheelkit.inspection.strings import opens_by_name
from wheelkit.lazy import demands
from wheelkit.lazy.stages.templates import filled, has_current_hook
from wheelkit.pysource.events import CTYPES_OPENERS, LISTINGS
from wheelkit.pysource.expressions import PRELOADS_MODULE
from wheelkit.pysource.sources import Site
from wheelkit.pysource.statements import Span
from wheelkit.pysource.wrapping import IMPORT_STATEMENT, Wrap, wrapped

# The helper's function for each kind of event that calls a function.
_WRAPPERS = {
    "open": "opening",
    "import": "importing",
    "lookup": "metadata",
    "folder": "folder",
    "listing": "listing",
    "question": "asking",
}
_FOREIGN_LOADER = re.compile(r"(?i)preload|load_?(\w+_)?(lib|dll|cuda|nvidia)")
_Wraps = dict[Span, Wrap]


def edit_preloads(model: LoadModel) -> Step:
    options = model.options
    by_member: dict[str, _Wraps] = defaultdict(dict)
    if options.defer_preloads:
        for member in _files_to_defer(model):
            by_member[member] = {wrap.span: wrap for wrap in _deferring_wraps(model, member)}
    forgiven = defaultdict(list)
    if options.defer_preloads or not options.no_forgive_preloads:
        for demand in demands.find_demands(model):
            if demands.can_be_forgiven(model, demand):
                forgiven[demand.site.member].append(demand)
    for member, its_demands in forgiven.items():
        sites = [demand.site for demand in its_demands]
        by_member[member] |= {wrap.span: wrap for wrap in _forgiving_wraps(model, member, sites)}

    helper = PRELOADS_MODULE + re.sub(r"\W", "_", model.wheel.filename.distribution)
    edited = {member: wraps for member, wraps in by_member.items() if wraps}
    for member, wraps in edited.items():
        yield Write(member, wrapped(model.code.file(member), helper, wraps.values()))
        if options.defer_preloads:
            yield Action("defer-preloads", member, "opens lazy libraries only when they are used")
        else:
            subjects = listed((name for demand in forgiven[member] for name in demand.subjects), 3)
            yield Action("forgive-preloads", member, f"carries on without {subjects}")
    if edited:
        yield Write(f"{helper}.py", _helper(model, forgiven.values()))


def _forgiving_wraps(model: LoadModel, member: str, demanding: list[Site]) -> Iterator[Wrap]:
    """The demands, and the steps of the same code that would fail once a demand is forgiven."""
    for site in demanding:
        yield from _forgiving_wrap(model, site)
    words = ["raise", "assert", "find_spec", *LISTINGS]
    for site in demands.asking_sites(model, member, words):
        event = site.event
        if "wrapped" in event.marks or not _may_fail_next(model, site):
            continue
        if not _runs_beside(site, demanding):
            continue
        if not demands.fails_import(model, site) or _is_survived(model, site):
            continue
        yield from _forgiving_wrap(model, site)


def _runs_beside(site: Site, demanding: list[Site]) -> bool:
    """Whether the site runs as the file is imported, or in a function that leads to a demand."""
    if site.function is None:
        return True
    text = site.function.statement.whole_text
    functions = [demand.function for demand in demanding if demand.function]
    return any(function is site.function or function.name in text for function in functions)


def _forgiving_wrap(model: LoadModel, site: Site) -> Iterator[Wrap]:
    caller = site.event.caller
    if site.event.kind != "raise":
        yield from _wrap(site, forgives=True)
    elif caller and caller.span and "wrapped" not in caller.marks:
        yield Wrap(caller.span, _wrapper_of_own_function(model, site), forgives=True)


def _may_fail_next(model: LoadModel, site: Site) -> bool:
    event = site.event
    if event.kind == "raise":
        return "handling" not in event.marks
    if event.kind == "question":
        is_for_package = event.name == "find_spec" and _is_gpu_package(model, event.texts)
        return "required" in event.marks or (is_for_package and "tested" not in event.marks)
    is_ctypes = event.kind == "open" and event.name in CTYPES_OPENERS
    is_known = not any("*" in text for text in event.texts)
    # A path in a package that is missing leads nowhere.
    return (is_ctypes or event.kind in ("folder", "listing")) and not is_known


def _is_survived(model: LoadModel, site: Site) -> bool:
    survivor = demands.survivor_of_call(model, site)
    return survivor is not None and not survivor.is_possible


def _wrapper_of_own_function(model: LoadModel, site: Site) -> str:
    """By what its caller expects back: nothing, a handle or a path."""
    call = site.event.caller
    if call is None or "dropped" in call.marks:
        return "setting_up"
    openers = model.code.file(site.member).functions_with(CTYPES_OPENERS)
    return "loading" if any(function.name == call.name for function in openers) else "searching"


def _files_to_defer(model: LoadModel) -> list[str]:
    tops = (folder.partition("/")[0].partition("*")[0].encode() for folder in model.vendors_folders)
    members = model.code.having((*demands.WORDS, b"load", *dict.fromkeys(tops)))
    is_edited = PRELOADS_MODULE.encode()
    return [m for m, text in members.items() if m.endswith(".py") and is_edited not in text]


def _deferring_wraps(model: LoadModel, member: str) -> Iterator[Wrap]:
    """Every call that may load a GPU library, also where a handler survives its failure."""
    words = [word for word in model.code.words_in(member) if _FOREIGN_LOADER.search(word)]
    sites = demands.asking_sites(model, member, [*words, "import"])
    foreign = _foreign_names(model, sites)
    for site in sites:
        event = site.event
        if event.span is None or "passed" in event.marks:
            continue
        is_foreign = bool(event.texts) and event.texts[0] in foreign
        if event.kind == "open" and event.name in CTYPES_OPENERS:
            yield Wrap(event.span, "opening", forgives=False)
        elif event.kind == "import" and not event.name and _is_gpu_package(model, event.texts):
            if not model.code.file(member).text[slice(*event.span)].endswith("*"):
                yield from _wrap(site, forgives=False)
        elif event.name == "load_library" or (is_foreign and _FOREIGN_LOADER.search(event.name)):
            is_fatal = demands.fails_import(model, site) and not _is_survived(model, site)
            yield Wrap(event.span, "delegating", forgives=is_fatal)


def _foreign_names(model: LoadModel, sites: list[Site]) -> set[str]:
    """The names that the file imports from other distributions."""
    own, names = _own_names(model), set()
    for _, event, _ in sites:
        for module in event.texts if event.kind == "import" else ():
            top = module.partition(".")[0]
            if top not in own and top not in sys.stdlib_module_names:
                names |= {top, module.rpartition(".")[2]}
    return names


def _wrap(site: Site, *, forgives: bool) -> Iterator[Wrap]:
    event = site.event
    wrapper = _WRAPPERS[event.kind]
    if event.kind == "import" and not event.name:
        wrapper = IMPORT_STATEMENT
    elif event.kind == "question":
        wrapper = {"find_spec": "importing", "find_library": "finding"}.get(event.name, wrapper)
    if event.span:
        yield Wrap(event.span, wrapper, forgives)


def _own_names(model: LoadModel) -> set[str]:
    return {path.partition("/")[0].partition(".")[0] for path in model.code.packages.site}


def _is_gpu_package(model: LoadModel, modules: tuple[str, ...]) -> bool:
    tops = {folder.partition("/")[0] for folder in model.vendors_folders}
    return any(matches(module.partition(".")[0], top) for module in modules for top in tops)


def _helper(model: LoadModel, forgiven: Iterable[list[demands.Demand]]) -> bytes:
    vendors = (each for each in model.catalog.libraries if each.gpu and not each.framework)
    distributions = {
        canonicalize_name(d.name) for library in vendors for d in library.distributions
    }
    libraries, defers = _libraries(model), model.options.defer_preloads
    constants = {
        "_DEFERS": defers,
        "_LIBRARIES": libraries,
        "_DEMANDED": _demanded(model, forgiven),
        "_LOADING_PACKAGES": _loading_packages(model, libraries) if defers else [],
        "_FOLDERS": model.vendors_folders,
        "_DISTRIBUTIONS": sorted(distributions),
    }
    return filled("preloads_template.py", model, constants)


def _demanded(model: LoadModel, forgiven: Iterable[list[demands.Demand]]) -> list[str]:
    """The libraries that the import asks for, and those that come with the ones that are linked."""
    names = (name for group in forgiven for demand in group for name in demand.subjects)
    asked = (model.catalog.entry(name.rstrip("*."), model.platform.format) for name in names)
    linked = (link.library for link in model.graph.links if link.is_gpu)
    return sorted(each.name for each in model.catalog.with_needs(filter(None, [*asked, *linked])))


def _loading_packages(model: LoadModel, libraries: list[tuple[str, str, str]]) -> list[str]:
    """Such as tensorrt_libs, which loads all that it holds, where nvidia.cublas loads nothing."""
    waiting = {name for _, name, route in libraries if route}
    tops: dict[str, bool] = {}
    for library in {link.library for link in model.graph.links if link.library}:
        for top in library.pip_folders(model.platform.format, model.platform.arch, None):
            tops[top] = tops.get(top, True) and library.name in waiting
    return sorted(top for top, can_wait in tops.items() if can_wait and top.endswith("_libs"))


def _can_wait(model: LoadModel, link: Link) -> bool:
    """Another wheel's library may link it, and native code may open it by its bare name."""
    graph = model.graph
    outside = (k for k in graph.links if not (k.provider or k.is_system or k.is_lazy))
    if any(k.kind == "other" and not (k.is_gpu or k.is_framework) for k in outside):
        return False
    is_askable = link.proxy is not None and has_current_hook(model, link.proxy)
    return is_askable and not any(opens_by_name(node, link.name) for node in graph.nodes)


def _libraries(model: LoadModel) -> list[tuple[str, str, str]]:
    """For each GPU library outside the wheel: a glob, its name, and how it will be loaded.

    That is a proxy's path, "+" if it comes with a lazy library, or "" if it cannot wait.
    """
    catalog, graph, platform = model.catalog, model.graph, model.platform
    outside = [link for link in graph.links if link.library and link.is_gpu and not link.provider]
    eager = catalog.with_needs(
        link.library for link in outside if link.library and not link.is_lazy
    )
    lazy = {
        link.library: link
        for link in outside
        if link.library and link.proxy and link.library not in eager and _can_wait(model, link)
    }
    brought = catalog.with_needs(lazy)
    rows = [
        (link.name, library.name, posixpath.relpath(link.proxy.location, platform.site))
        for link in outside
        if link.proxy and (library := link.library) and library in lazy
    ]
    shipped = {catalog.entry(node.name, platform.format) for node in graph.nodes}
    for library in (each for each in catalog.libraries if each.gpu and each not in shipped):
        rows += (
            (glob, library.name, "+" if library in brought - eager else "")
            for glob in for_format(library.files, platform.format)
        )
    return list(dict.fromkeys(rows))
