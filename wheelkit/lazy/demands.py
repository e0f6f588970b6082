"""What a package will ask for during import although no binary links it, as its files show.

Such a request is a demand, as `ctypes.CDLL("libcuda.so.1")` at the top of a module is. An event is
one thing that Python code does, such as a call or an import, and a site is an event with its file.
To forgive a demand is to edit the code so that it carries on without the library.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wheelkit.analysis.model import LoadModel
from wheelkit.analysis.nodes import Link, Node, Objection
from wheelkit.core.fileview import mentioned
from wheelkit.core.wording import listed
from wheelkit.formats import for_format
from wheelkit.inspection.strings import opens_libraries
from wheelkit.lazy.backends import host_of
from wheelkit.lazy.subjects import (
    gpu_folders,
    gpu_libraries,
    may_have_subjects,
    subjects_of,
    words_of,
)
from wheelkit.pysource import events
from wheelkit.pysource.events import Event, outcome_of
from wheelkit.pysource.failing import errors_of
from wheelkit.pysource.file import PythonFile
from wheelkit.pysource.sources import Site
from wheelkit.pysource.statements import Span
from wheelkit.pysource.survival import Survivor
from wheelkit.requirements.declared import requires_gpu_package
from wheelkit.rules import DEMANDS_GPU, UNREADABLE_PYTHON

# A function or a file that has none of these asks for no GPU library.
ASKING_WORDS = (
    *sorted(events.CTYPES_OPENERS),
    "cdll",
    "nvidia",
    "find_library",
    "add_dll_directory",
)
WORDS = tuple(word.encode() for word in ASKING_WORDS)
_TOOLKIT_VARIABLES = [
    f"{toolkit}_{place}"
    for toolkit in ("CUDA", "CUDNN", "ROCM", "HIP")
    for place in ("HOME", "PATH")
]
# A static CUDA runtime opens the driver too, and reports its absence with this error.
_COPES = "cudaErrorInsufficientDriver"
_FIX = "Make that code carry on when the library is missing, or move it to where the GPU is used."
_RUN_REPAIR = (
    "Run `wheelkit repair` on the wheel. It edits that code so that the import carries on."
)
_ALLOW_EDIT = "Repair the wheel with --forgive-preloads, so that the import carries on."
# What each kind of event does with its subject, in a message.
_VERBS = {
    "open": "opens",
    "use": "calls",
    "import": "imports",
    "lookup": "looks up the package",
    "folder": "adds the folder",
    "variable": "reads the environment variable",
    "question": "insists on finding",
    "raise": "raises an error about",
}


class Demand(NamedTuple):
    site: Site
    # The GPU libraries, or their packages, that it needs and the wheel does not hold.
    subjects: list[str]


def find_demands(model: LoadModel) -> list[Demand]:
    """The calls and imports that fail the package's import where a GPU library is missing."""
    return model.once(_find_demands)


def _find_demands(model: LoadModel) -> list[Demand]:
    if not _wants_gpu(model):
        return []
    demands = []
    for member in model.code.with_text(*WORDS):
        if not (member.endswith(".py") and names_gpu(model, member)):
            continue
        for site in _sites_that_may_demand(model, member):
            if _is_forgiven(site.event) or site.event.follows_search:
                continue
            if not may_have_subjects(site.event):
                continue
            if outcome_of(site.event, errors_of(site)).survivor:
                continue
            subjects = subjects_of(model, site)
            if subjects and model.code.failing.fails_import(site):
                demands.append(Demand(site, subjects))
    return demands


def _sites_that_may_demand(model: LoadModel, member: str) -> Iterator[Site]:
    """Those of the `asking_sites` that an import may lead to. The others are not even walked."""
    file = model.code.file(member)
    for event in file.at_import:
        yield Site(member, event)
    asking = [function.name for function in file.functions_with(ASKING_WORDS)]
    for function in file.functions_with([*ASKING_WORDS, *asking]):
        if model.code.failing.may_be_called_at_import(member, function):
            for event in file.events_of(function):
                yield Site(member, event, function)


def _is_forgiven(event: Event) -> bool:
    """Whether an earlier repair has edited the event, or the call within which it happens."""
    if "forgiven" in event.marks:
        return True
    return event.caller is not None and "forgiven" in event.caller.marks


def use_during_import(model: LoadModel, link: Link) -> Site | None:
    """Python code that is sure to call the library through ctypes during import, if any.

    No edit can let such code carry on without the library.
    """
    for member in model.code.with_text(b" CDLL ", b" WinDLL ", b" LoadLibrary "):
        if link.name.encode() not in model.code.read(member):
            continue
        for event in model.code.file(member).at_import:
            if event.kind != "use" or not event.is_certain:
                continue
            site = Site(member, event)
            if link.name in subjects_of(model, site) and model.code.failing.fails_import(site):
                return site
    return None


def asking_sites(model: LoadModel, member: str, more_words: Iterable[str] = ()) -> list[Site]:
    """The events that may ask for a library, also in the callers of the functions that ask."""
    words = [*ASKING_WORDS, *more_words]
    asking = [function.name for function in model.code.file(member).functions_with(words)]
    return list(model.code.sites_in(member, [*words, *asking]))


def survivor_of_call(model: LoadModel, site: Site) -> Survivor | None:
    """The code, such as an `except` clause, that carries on if this call fails, if any.

    All the ways that lead to the call are considered.
    """
    event = site.event
    same_call = model.once(_sites_by_span, site.member, event.name).get(event.span, [])
    return model.code.survival.of_events(same_call, errors_of(site))


def _sites_by_span(model: LoadModel, member: str, called: str) -> dict[Span | None, list[Site]]:
    callers = [function.name for function in model.code.file(member).functions_with([called])]
    by_span = defaultdict(list)
    for site in asking_sites(model, member, [called, *callers]):
        by_span[site.event.span].append(site)
    return by_span


def can_be_forgiven(model: LoadModel, demand: Demand) -> bool:
    """Whether a repair may edit the code so that it carries on without the library."""
    site = demand.site
    if site.event.kind == "raise":
        return _can_edit_caller(model, site.event) and host_of(model) is None
    if not _can_edit(model, site):
        return False
    survivor = survivor_of_call(model, site)
    is_surely_handled = survivor is not None and not survivor.is_possible
    return not is_surely_handled and host_of(model) is None


def _can_edit_caller(model: LoadModel, error: Event) -> bool:
    # The edit goes around the call of the function that raises, and needs the library's name.
    names_library = bool(gpu_libraries(model, words_of(error)))
    return bool(names_library and error.caller and error.caller.span)


def _can_edit(model: LoadModel, site: Site) -> bool:
    event = site.event
    if event.kind == "use" or event.span is None or "wrapped" in event.marks:
        return False
    # No stand-in for a version is sure to satisfy the code that reads it.
    if event.name == "version" and "dropped" not in event.marks:
        return False
    return not is_star_import(model, site.member, event.span)


def is_star_import(model: LoadModel, member: str, span: Span) -> bool:
    """Whether the span is `from package import *`, which no edit can turn into an assignment."""
    start, end = span
    return model.code.file(member).text[start:end].endswith("*")


def is_curable(model: LoadModel, demands: Iterable[Demand]) -> bool:
    return all(can_be_forgiven(model, demand) for demand in demands)


def objections(model: LoadModel) -> Iterator[Objection]:
    by_member = defaultdict(list)
    for demand in find_demands(model):
        by_member[demand.site.member].append(demand)
    for member, demands in by_member.items():
        yield _objection(model, member, demands)
    yield from native_demands(model)
    yield from unread_loaders(model)


def _objection(model: LoadModel, member: str, demands: list[Demand]) -> Objection:
    names = listed(_to_name(model, all_subjects(demands)), 4)
    site, subjects = demands[0]
    message = (
        f"{_importing(model, site)} is likely to fail on a machine without {names}, because"
        f" {site.place} {_VERBS[site.event.kind]} {_to_name(model, subjects)[0]}."
    )
    objection = Objection(DEMANDS_GPU, None, message, _FIX, file=member)
    if not is_curable(model, demands):
        return objection
    if model.options.no_forgive_preloads:
        return objection.with_fix(_ALLOW_EDIT).cured_by("--forgive-preloads")
    return objection.with_fix(_RUN_REPAIR).cured_by()


def _to_name(model: LoadModel, subjects: list[str]) -> list[str]:
    # A file often serves several builds, so the libraries that this one links are the ones to name.
    linked = {link.name for link in model.graph.links}
    return [name for name in subjects if name in linked] or subjects


def _importing(model: LoadModel, site: Site) -> str:
    """The import that leads to the site, as the start of a sentence."""
    tops = model.code.imports.top_level
    module = model.code.packages.module_name(site.member)
    if module in tops and site.function is None:
        return f"`import {module}`"
    return f"`import {min(tops)}`" if len(tops) == 1 else "Importing the package"


def unread_loaders(model: LoadModel) -> Iterator[Objection]:
    """Warns of code that may load a GPU library during import, and that could not be read."""
    if not _wants_gpu(model):
        return
    code = model.code
    openers = events.CTYPES_OPENERS
    for member in code.with_word(*sorted(openers)):
        file = code.file(member)
        if not file.may_use_at_import(openers):
            continue
        unread = next((event for event in file.at_import if event.may_hide_call_of(openers)), None)
        if unread is None or not code.imports.runs_at_import(member):
            continue
        if libraries := gpu_libraries(model, code.texts_known_to(member)):
            site = Site(member, unread)
            message = (
                f"{_importing(model, site)} may fail on a machine without"
                f" {listed(_to_name(model, libraries), 4)}, because {site.place} may open a"
                f" library. wheelkit can neither read nor edit that code: {unread.why_unread}."
            )
            fix = "Open the library in a short statement of its own, in a small file."
            yield Objection(UNREADABLE_PYTHON, None, message, fix, severity="warning", file=member)


def all_subjects(demands: Iterable[Demand]) -> list[str]:
    subjects = []
    for demand in demands:
        subjects += demand.subjects
    return subjects


def native_demands(model: LoadModel) -> Iterator[Objection]:
    """Objects to extension modules that open a driver, and that Python code calls during import."""
    if not _wants_gpu(model):
        return
    for module in filter(opens_libraries, model.importable):
        call = _first_call_into(model, module)
        if call is None:
            continue
        if opened := _drivers_opened(model, module):
            message = (
                f"{_importing(model, call)} may fail on a machine without {listed(opened)}, because"
                f" {call.place} calls {module.member}, which opens {opened[0]} by name."
            )
            yield Objection(DEMANDS_GPU, module, message, _FIX)


def _first_call_into(model: LoadModel, module: Node) -> Site | None:
    """A call of one of the module's functions whose failure would end the package's import."""
    code = model.code
    name = code.packages.module_name(module.member)
    imported_names: dict[str, set[str]] = defaultdict(set)
    for member, import_event, _ in code.imports.importers_at_import(module.member):
        for text in import_event.texts:
            if f"{text}.".startswith(f"{name}."):
                imported_names[member].add(text.rpartition(".")[2])
    for member, names in imported_names.items():
        for event in code.file(member).at_import:
            if event.kind != "call" or "passed" in event.marks or event.follows_search:
                continue
            site = Site(member, event)
            if not names.isdisjoint(event.texts) and model.code.failing.fails_import(site):
                return site
    return None


def _wants_gpu(model: LoadModel) -> bool:
    """Whether the wheel links a GPU library, or requires a package that seems to be for a GPU."""
    return requires_gpu_package(model.wheel) or any(link.is_gpu for link in model.graph.links)


def _drivers_opened(model: LoadModel, module: Node) -> list[str]:
    """The drivers that the module names without linking them, unless it copes without them."""
    drivers: list[str] = []
    for library in model.catalog.libraries:
        if library.driver:
            drivers.extend(glob.rstrip("*") for glob in library.files)
    linked = " ".join(link.name for link in model.graph.links_of(module))
    names = [name for name in for_format(drivers, model.platform.format) if name not in linked]
    found = mentioned(module.file, [*names, _COPES])
    return [] if _COPES in found else found


def names_gpu(model: LoadModel, member: str) -> bool:
    """Whether a file may mention a GPU library. This rough test picks the files worth walking."""
    verdict = model.code.file(member).once(_names_gpu_by_its_words)
    if verdict is not None:
        return verdict
    known = model.code.texts_known_to(member)
    return bool(gpu_libraries(model, known) or gpu_folders(model, known))


def _names_gpu_by_its_words(file: PythonFile) -> bool | None:
    """The answer of `names_gpu`, or None if that depends on the names in the file's strings."""
    if any(variable in file.text for variable in _TOOLKIT_VARIABLES):
        return True
    if not file.has_outside_prose(ASKING_WORDS):
        return False
    if "nvidia" in file.text.lower() or "find_library" in file.text:
        return True
    # The name may be put together, or be given by another file.
    if file.functions_with(events.CTYPES_OPENERS):
        return True
    return None
