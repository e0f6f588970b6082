"""What a package will ask for during import although no binary links it, as its files show."""

import fnmatch
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from packaging.utils import canonicalize_name

from wheelkit.analysis.model import LoadModel
from wheelkit.analysis.nodes import Link, Node, Objection
from wheelkit.core.fileview import mentioned
from wheelkit.core.wording import listed
from wheelkit.formats import for_format
from wheelkit.inspection.strings import opens_libraries
from wheelkit.lazy.backends import host_of
from wheelkit.pysource import events, texts
from wheelkit.pysource.events import Event, outcome_of
from wheelkit.pysource.sources import Site
from wheelkit.pysource.survival import Survivor
from wheelkit.rules import DEMANDS_GPU

# A function or a file that has none of these asks for no GPU library.
ASKING_WORDS = (
    *sorted(events.CTYPES_OPENERS),
    "cdll",
    "nvidia",
    "find_library",
    "add_dll_directory",
)
WORDS = tuple(word.encode() for word in ASKING_WORDS)
# RAPIDS' library wheels have this, and the packages that require them call it as they import.
_CALLED_BY_DEPENDENTS = "load_library"
# How many files deep a call made at import is followed.
_DEEPEST_CALL = 3
# A static CUDA runtime opens the driver too, and reports its absence with this error.
_COPES = "cudaErrorInsufficientDriver"
_WORD = re.compile(r"[\w+-]+(?:\.[\w+-]+)*")
_GPU_WORD = re.compile(r"(?i)cuda|cudnn|cublas|nvidia|rocm|opencl|vulkan")
_TOOLKIT_FOLDER = "NVIDIA GPU Computing Toolkit"
_FIX = "Let that code carry on without it, or move it to where the GPU is first used."
_RUN_REPAIR = "Run `wheelkit repair`, which lets the import carry on where that is missing."
_ALLOW_EDIT = (
    "Repair the wheel without --no-forgive-preloads, or let that code carry on without it."
)


class Demand(NamedTuple):
    site: Site
    # The GPU libraries, or their packages, that it needs and the wheel does not hold.
    subjects: list[str]


def find_demands(model: LoadModel) -> list[Demand]:
    """The calls and imports that fail the package's import where a GPU library is missing."""
    if not _wants_gpu(model):
        return []
    demands = []
    for member in model.code.having(WORDS):
        if not (member.endswith(".py") and names_gpu(model, member)):
            continue
        for site in asking_sites(model, member):
            event = site.event
            is_forgiven = "forgiven" in (event.caller or event).marks | event.marks
            if is_forgiven or event.follows_search:
                continue
            subjects = _subjects(model, site)
            if subjects and fails_import(model, site):
                demands.append(Demand(site, subjects))
    return demands


def use_during_import(model: LoadModel, link: Link) -> Site | None:
    """Python code that is sure to call the library through ctypes, which nothing can forgive."""
    for member in model.code.with_text(b" CDLL ", b" WinDLL ", b" LoadLibrary "):
        if link.name.encode() not in model.code.read(member):
            continue
        for event in model.code.file(member).at_import:
            site, is_use = Site(member, event), event.kind == "use" and event.is_certain
            if is_use and link.name in _subjects(model, site) and fails_import(model, site):
                return site
    return None


def asking_sites(model: LoadModel, member: str, more_words: Iterable[str] = ()) -> list[Site]:
    """With the events of the functions that call the asking ones."""
    words = [*ASKING_WORDS, *more_words]
    asking = [function.name for function in model.code.file(member).functions_with(words)]
    return list(model.code.sites_in(member, [*words, *asking]))


def errors_of(site: Site) -> frozenset[str]:
    """What the event raises where the library is missing."""
    event = site.event
    if event.kind == "variable":
        return events.raised_classes("KeyError")
    if event.kind in ("import", "lookup"):
        return events.PACKAGE_IS_MISSING
    if event.kind in ("question", "raise"):
        return events.raised_classes(event.name)
    is_foreign = event.kind == "call" or event.name == "load_nvidia_dynamic_lib"
    return events.FILE_IS_MISSING | (events.PATHFINDER_FAILS if is_foreign else frozenset())


def fails_import(model: LoadModel, site: Site) -> bool:
    """Whether a failure of the event may end the import of a top-level package."""
    return _fails_import(model, site, errors_of(site), _DEEPEST_CALL)


def _fails_import(model: LoadModel, site: Site, errors: frozenset[str], calls_left: int) -> bool:
    imports = model.code.imports
    survivor, errors = outcome_of(site.event, errors)
    if survivor:
        return False
    if site.function is None or site.function.name == _CALLED_BY_DEPENDENTS:
        return imports.runs_at_import(site.member, errors)
    for caller in imports.callers_that_import(site) if calls_left else ():
        # A call that was followed has its own events, with the arguments that it passes.
        is_plain = not (caller.event.marks & {"followed", "passed"} or caller.event.follows_search)
        if is_plain and _fails_import(model, caller, errors, calls_left - 1):
            return True
    return False


def survivor_of_call(model: LoadModel, site: Site) -> Survivor | None:
    """One call in the source may be reached in several ways, and any of them may be survived."""
    _, event, _ = site
    is_open = [
        function.name for function in model.code.file(site.member).functions_with([event.name])
    ]
    others = asking_sites(model, site.member, [event.name, *is_open])
    same = [other for other in others if other.event.span == event.span]
    return model.code.survival.of_events(same, errors_of(site))


def can_be_forgiven(model: LoadModel, demand: Demand) -> bool:
    event = demand.site.event
    if event.kind == "raise":
        # The call of the function that raises is edited, and it goes by the library's name.
        is_named = any(_gpu_libraries(model, _WORD.findall(text)) for text in event.texts)
        is_editable = bool(event.caller and event.caller.span and is_named)
        return is_editable and host_of(model) is None
    # `from package import *` cannot become an assignment.
    text = model.code.file(demand.site.member).text
    is_editable = event.span is not None and not text[slice(*event.span)].endswith("*")
    # No stand-in for a version is sure to satisfy the code that reads it.
    if event.name == "version" and "dropped" not in event.marks:
        return False
    if event.kind == "use" or not is_editable or "wrapped" in event.marks:
        return False
    survivor = survivor_of_call(model, demand.site)
    return (survivor is None or survivor.is_possible) and host_of(model) is None


def is_curable(model: LoadModel, demands: Iterable[Demand]) -> bool:
    return all(can_be_forgiven(model, demand) for demand in demands)


def objections(model: LoadModel) -> Iterator[Objection]:
    by_member = defaultdict(list)
    for demand in find_demands(model):
        by_member[demand.site.member].append(demand)
    linked = {link.name for link in model.graph.links}
    for member, demands in by_member.items():
        every = [name for demand in demands for name in demand.subjects]
        # A file often serves several builds.
        names = listed([name for name in every if name in linked] or every, 4)
        message = (
            f"{member}:{demands[0].site.event.line} demands {names} during import, and is likely"
            " to fail where that is missing."
        )
        objection = Objection(DEMANDS_GPU, None, message, _FIX, file=member)
        if not is_curable(model, demands):
            yield objection
        elif model.options.no_forgive_preloads:
            yield objection.with_fix(_ALLOW_EDIT).cured_by("--forgive-preloads")
        else:
            yield objection.with_fix(_RUN_REPAIR).cured_by()
    yield from native_demands(model)


def native_demands(model: LoadModel) -> Iterator[Objection]:
    """Extension modules that open a driver, and that Python code calls during import."""
    for module in filter(opens_libraries, model.importable if _wants_gpu(model) else ()):
        if (call := _first_call_into(model, module)) and (opened := _drivers_opened(model, module)):
            message = (
                f"{call.member}:{call.event.line} calls {module.member} during import,"
                f" which opens {listed(opened)} by itself."
            )
            yield Objection(DEMANDS_GPU, module, message, _FIX)


def _first_call_into(model: LoadModel, module: Node) -> Site | None:
    code = model.code
    name = code.packages.module_name(module.member)
    for member, imported, _ in code.imports.importers(module.member):
        taken = {
            text.rpartition(".")[2] for text in imported.texts if f"{text}.".startswith(f"{name}.")
        }
        for event in code.file(member).at_import:
            is_call = event.kind == "call" and "passed" not in event.marks
            calls_module = is_call and not taken.isdisjoint(event.texts)
            site = Site(member, event)
            if calls_module and not event.follows_search and fails_import(model, site):
                return site
    return None


def _wants_gpu(model: LoadModel) -> bool:
    requirements = " ".join(model.wheel.requirements)
    is_required = re.search(r"cuda|nvidia|tensorrt|rocm|-cu1\d", requirements)
    return bool(is_required) or any(link.is_gpu for link in model.graph.links)


def _drivers_opened(model: LoadModel, module: Node) -> list[str]:
    globs = (
        glob.rstrip("*") for each in model.catalog.libraries if each.driver for glob in each.files
    )
    linked = " ".join(link.name for link in model.graph.links_of(module))
    names = [name for name in for_format(globs, model.platform.format) if name not in linked]
    found = mentioned(module.file, [*names, _COPES])
    return [] if _COPES in found else found


def names_gpu(model: LoadModel, member: str) -> bool:
    """Roughly, and only to choose the files that are worth walking."""
    source = model.code.read(member)
    if re.search(rb"(?i:nvidia)|find_library|\b(CUDA|CUDNN|ROCM|HIP)_(HOME|PATH)", source):
        return True
    # The name may be put together, or be given by another file.
    if model.code.file(member).functions_with(events.CTYPES_OPENERS):
        return True
    known = model.code.texts_known_to(member)
    return bool(_gpu_libraries(model, known) or _gpu_folders(model, known))


def _subjects(model: LoadModel, site: Site) -> list[str]:
    event = site.event
    if event.kind == "raise":
        return _named_in_error(model, event)
    if event.kind == "variable":
        homes = {home for library in model.catalog.libraries for home in library.homes}
        # In a branch, the condition has usually asked whether the variable is set.
        return [text for text in event.texts if text in homes] if event.is_certain else []
    if event.kind not in ("import", "folder", "lookup", "open", "use", "question"):
        return []
    if event.name in events.MODULE_OPENERS - {_CALLED_BY_DEPENDENTS}:
        return []
    if event.kind == "question" and "required" not in event.marks:
        return []
    about = sorted(model.code.imports.texts_of(site))
    if event.kind == "import":
        return _gpu_packages(model, about)
    if _may_be_any_library(model, event, about):
        about += model.code.texts_known_to(site.member)
    if event.kind == "folder":
        return _gpu_folders(model, about)
    if event.kind == "lookup":
        known = {
            canonicalize_name(d.name)
            for each in model.catalog.libraries
            if each.gpu
            for d in each.distributions
        }
        return [text for text in about if canonicalize_name(text) in known]
    if event.name == "load_nvidia_dynamic_lib":
        entries = filter(None, map(model.catalog.named, about))
        files = (for_format(entry.files, model.platform.format) for entry in entries)
        about = [globs[0].rstrip("*") for globs in files if globs]
    return _gpu_libraries(model, about)


def _may_be_any_library(model: LoadModel, event: Event, paths: list[str]) -> bool:
    """Whether the name is unknown, so that only the rest of the file can tell what is meant."""
    # Code asks whether all sorts of files exist. If it is a library, a later call opens it.
    if event.kind == "question" and event.name != "find_library":
        return False
    file_names = {texts.file_name_of(path) for path in paths}
    names_own_file = any(node.name in file_names for node in model.graph.nodes)
    return any(map(texts.says_nothing, file_names)) and not names_own_file


def _named_in_error(model: LoadModel, event: Event) -> list[str]:
    """What code says that it has not found. An error in a handler has its own cause."""
    if "handling" in event.marks or "tested" in event.marks:
        return []
    words = [word for text in event.texts for word in _WORD.findall(text)]
    if "required" in event.marks:
        return _gpu_libraries(model, words) or list(filter(_GPU_WORD.match, words))[:1]
    return _gpu_libraries(model, words) if event.caller else []


def _gpu_libraries(model: LoadModel, paths: Iterable[str]) -> list[str]:
    catalog, format = model.catalog, model.platform.format
    linked = [link.name for link in model.graph.links if link.is_gpu]
    shipped = {catalog.entry(node.name, format) for node in model.graph.nodes}
    found = []
    for glob in map(texts.file_name_of, paths):
        if texts.says_nothing(glob):
            continue
        # `libcublas.so.*` is taken for the linked library that it matches.
        names = (fnmatch.filter(linked, glob) if texts.UNKNOWN in glob else []) or [glob]
        for name in for_format(names, format):
            entry = catalog.entry(name.rstrip("*."), format)
            if entry and entry.gpu and entry not in shipped:
                found.append(name)
    return found


def _gpu_packages(model: LoadModel, modules: Iterable[str]) -> list[str]:
    folders = [f"{folder}/" for folder in model.vendors_folders]
    known_starts = {module: module.partition(texts.UNKNOWN)[0].strip(".") for module in modules}
    return [
        start
        for start in known_starts.values()
        if start and any(folder.startswith(start.replace(".", "/") + "/") for folder in folders)
    ]


def _gpu_folders(model: LoadModel, paths: Iterable[str]) -> list[str]:
    tops = {folder.partition("/")[0] for folder in model.vendors_folders}
    found = []
    for parts in (re.split(r"[/\\]+", path) for path in paths):
        found += [_TOOLKIT_FOLDER] if _TOOLKIT_FOLDER in parts else []
        found += ["/".join(parts[parts.index(top) :]) for top in sorted(tops) if top in parts]
    return found
