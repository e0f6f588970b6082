"""Whether each eager link will get its library, and the symbols that it asks of it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from wheelkit.analysis.grading import breaks_import, imported_earlier
from wheelkit.analysis.model import LoadModel
from wheelkit.analysis.nodes import Link, Objection, cannot_load, is_eager
from wheelkit.core.wording import counted, listed
from wheelkit.inspection.inspector import Inspector
from wheelkit.proxy.spec import proxy_tag
from wheelkit.requirements.declared import requirements_of
from wheelkit.rules import MISSING_LIBRARY, MISSING_SYMBOL

_ELSEWHERE = "If something else provides it, pass --provided-by LIB=FOLDER or --exclude LIB."


def absent(model: LoadModel) -> Iterator[Objection]:
    """The libraries that the wheel does not hold, other than those meant to be lazy."""
    # Where a library comes from is one question, however many binaries need it.
    alike: dict[tuple[str, str], list[Objection]] = defaultdict(list)
    for link in model.graph.links:
        is_settled = link.provider or link.proxy or link.is_system or proxy_tag(link.name)
        if is_settled or link.is_gpu or model.choices.is_lazy(link):
            continue
        special = model.platform.part(Inspector).absence(model, link)
        for each in _absence(model, link) if special is None else special:
            if each.blocks or link.needed.delayed:
                yield each
            else:
                alike[model.platform.key(link.name), each.fix].append(each)
    for first, *others in alike.values():
        if others:
            # A module that must load speaks for the rest.
            first = max(first, *others, key=lambda o: bool(o.node and breaks_import(model, o.node)))
            more = counted(len(others), "more binary needs", "more binaries need")
            first = first._replace(message=f"{first.message} {more} it.")
        yield first


def missing(model: LoadModel, link: Link) -> Objection:
    state, name = "which is not in the wheel", link.name.rpartition("/")[2]
    # Such as the text that a symbolic link becomes in some checkouts.
    for member in filter(lambda each: each.endswith(f"/{name}"), model.wheel.members):
        if not model.graph.named(name):
            state = f"but {member} is no library that can be loaded"
    for other in filter(lambda each: each.name.lower() == name.lower(), model.graph.foreign):
        state = f"but {other.member} is for {other.binary.arch}"
    cause = f"{link.importer.member} needs {link.name}, {state}"
    fix = f"To bundle it, run `wheelkit repair --add-path DIR` with a copy's folder. {_ELSEWHERE}"
    objection = cannot_load(MISSING_LIBRARY, link.importer, cause, fix, link.name)
    return objection.cured_by("--add-path", "DIR")


def _absence(model: LoadModel, link: Link) -> Iterator[Objection]:
    if model.choices.is_provided(link):
        return
    objection = missing(model, link)
    if link.needed.delayed:
        yield objection.doubted("It is a delay import, so the first call into it will crash.")
    elif model.graph.is_dispensable(link):
        yield objection.doubted("Only the exports that are passed on to it are affected.")
    elif supplier := requirements_of(model).supplier(link):
        fix = "Prove it with --run, then accept it with --provided-by LIB=FOLDER."
        yield objection.with_fix(fix).doubted(f"The requirement {supplier} may supply it.")
    elif loader := model.code.opens(link.name):
        yield objection.doubted(f"{loader} may load it from elsewhere.")
    else:
        yield objection


def out_of_reach(model: LoadModel) -> Iterator[Objection]:
    """The libraries that the wheel holds, where the loader will not look."""
    links = (link for link in model.graph.links if link.provider and is_eager(link))
    return filter(None, (unreached(model, link) for link in links))


def unreached(model: LoadModel, link: Link) -> Objection | None:
    node, provider, code = link.importer, link.provider, model.code
    entries = tuple(dict.fromkeys(each.opened for each in model.failures(link)))
    if not (provider and entries) or model.choices.is_provided(link):
        return None
    copies = model.graph.named(provider.name)
    is_plugin = model.imported.isdisjoint(entries) and not node.binary.executable
    # The host of a plugin has loaded its own libraries by then.
    if is_plugin and any(map(model.starts, copies)):
        return None
    cause = f"{node.member} needs {link.name}, but the loader will not look at {provider.member}"
    fix = "Run `wheelkit repair` to make it reachable."
    plain = (
        cannot_load(MISSING_LIBRARY, node, cause, fix, link.name)
        ._replace(entries=entries)
        .cured_by()
    )
    objection = model.platform.part(Inspector).unfound(model, link, plain)
    if objection is None or not objection.blocks:
        return objection
    if model.graph.is_dispensable(link):
        return objection.doubted("Only the exports that are passed on to it are affected.")
    if loader := code.opens(link.name):
        return objection.doubted(f"{loader} may load it first.")
    if supplier := requirements_of(model).supplier(link):
        return objection.doubted(f"The requirement {supplier} may load its own copy first.")
    itself = provider if provider.is_module and code.may_import(provider.member) else None
    if helper := itself or imported_earlier(model, entries, copies):
        return objection.doubted(f"It works only if {helper.member} is imported first.")
    # Code may open every file of a folder, or one file that needs this one.
    openers = (entry for copy in copies for entry in model.finders(copy) if not entry.is_module)
    is_opened = any(code.opens_files_in(copy.folder) for copy in copies)
    if is_opened or any(code.opens(entry.name) for entry in openers):
        return objection.doubted("The package's Python code may load it first.")
    return objection


def lacking_symbols(model: LoadModel, links: Iterable[Link]) -> Iterator[Objection]:
    for link in links:
        node, provider = link.importer, link.provider
        # Of several copies out of the loader's reach, any may be the one that is loaded.
        if provider is None or model.is_ambiguous(link) or proxy_tag(link.name):
            continue
        if lacking := model.platform.part(Inspector).lacking(model, link, provider):
            cause = f"{node.member} imports {listed(lacking)}, which {provider.member} lacks"
            fix = "Bundle the version of the library that the importer was linked against."
            objection = cannot_load(MISSING_SYMBOL, node, cause, fix, link.name)
            objection = objection._replace(culprits=(provider,))
            yield objection.doubted("Only a call fails.") if link.is_lazy else objection
