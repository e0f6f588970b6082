"""Which GPU libraries, packages or folders an event of Python code is about.

An event is one thing that the code does, such as a call, an import or a `raise`, and a site is an
event with its file. `pysource.events` explains the kinds and the marks.
"""

import fnmatch
import re
from collections.abc import Iterable

from wheelkit.analysis.model import LoadModel
from wheelkit.catalog import Library
from wheelkit.core.names import canonicalize_name
from wheelkit.formats import for_format
from wheelkit.pysource import events, texts
from wheelkit.pysource.events import CALLED_BY_DEPENDENTS, Event, Kind
from wheelkit.pysource.sources import Site

_WORD = re.compile(r"[\w+-]+(?:\.[\w+-]+)*")
_GPU_WORD = re.compile(r"(?i)cuda|cudnn|cublas|nvidia|rocm|opencl|vulkan")
_TOOLKIT_FOLDER = "NVIDIA GPU Computing Toolkit"


def subjects_of(model: LoadModel, site: Site) -> list[str]:
    """The GPU libraries, or their packages, that the event needs and the wheel does not hold."""
    event = site.event
    if event.kind == "raise":
        return _named_in_error(model, event)
    if event.kind == "variable":
        # In a branch, the condition has usually asked whether the variable is set.
        return _toolkit_variables(model, event.texts) if event.is_certain else []
    if not _may_need_library(event):
        return []
    names = sorted(model.code.imports.texts_of(site))
    if event.kind == "import":
        return _gpu_packages(model, names)
    subjects = _subjects_among(model, event.kind, event.name, names)
    if _may_be_any_library(model, event, names):
        subjects += model.once(_subjects_known_to, site.member, event.kind, event.name)
    return subjects


def _subjects_known_to(model: LoadModel, member: str, kind: Kind, function: str) -> list[str]:
    return _subjects_among(model, kind, function, model.code.texts_known_to(member))


def _subjects_among(model: LoadModel, kind: Kind, function: str, names: list[str]) -> list[str]:
    """The subjects that a call of this function has if it is given these names."""
    if kind == "folder":
        return gpu_folders(model, names)
    if kind == "lookup":
        return _gpu_distributions(model, names)
    if function == "load_nvidia_dynamic_lib":
        names = _file_names_in_catalog(model, names)
    return gpu_libraries(model, names)


def may_have_subjects(event: Event) -> bool:
    """Whether `subjects_of` can find anything for this kind of event."""
    return event.kind in ("raise", "variable") or _may_need_library(event)


def _may_need_library(event: Event) -> bool:
    opens_module = event.name in events.MODULE_OPENERS and event.name != CALLED_BY_DEPENDENTS
    if opens_module:
        return False
    if event.kind == "question":
        return "required" in event.marks
    return event.kind in ("import", "folder", "lookup", "open", "use")


def _may_be_any_library(model: LoadModel, event: Event, paths: list[str]) -> bool:
    """Whether the name is unknown, so that only the rest of the file can tell what is meant."""
    # Code asks whether all sorts of files exist. If it is a library, a later call opens it.
    if event.kind == "question" and event.name != "find_library":
        return False
    file_names = {texts.file_name_of(path) for path in paths}
    names_own_file = any(node.name in file_names for node in model.graph.nodes)
    return any(map(texts.says_nothing, file_names)) and not names_own_file


def _named_in_error(model: LoadModel, event: Event) -> list[str]:
    """The GPU libraries that a `raise` says are missing.

    One in an `except` clause is skipped, as the error that was caught is the real cause.
    """
    if "handling" in event.marks or "tested" in event.marks:
        return []
    words = words_of(event)
    if "required" in event.marks:
        gpu_words = [word for word in words if _GPU_WORD.match(word)]
        return gpu_libraries(model, words) or gpu_words[:1]
    return gpu_libraries(model, words) if event.caller else []


def words_of(event: Event) -> list[str]:
    """The words of the event's texts. A file name such as libcuda.so.1 is one word."""
    words = []
    for text in event.texts:
        words += _WORD.findall(text)
    return words


def _toolkit_variables(model: LoadModel, names: Iterable[str]) -> list[str]:
    """Those of the environment variables that point to a toolkit, such as CUDA_HOME."""
    homes: set[str] = set()
    for library in model.catalog.libraries:
        homes.update(library.homes)
    return [name for name in names if name in homes]


def _gpu_distributions(model: LoadModel, names: Iterable[str]) -> list[str]:
    known = set()
    for library in model.catalog.libraries:
        if library.gpu:
            for distribution in library.distributions:
                known.add(canonicalize_name(distribution.name))
    return [name for name in names if canonicalize_name(name) in known]


def _file_names_in_catalog(model: LoadModel, names: Iterable[str]) -> list[str]:
    """A file name for each of the catalog's names among these, such as "cublas"."""
    file_names = []
    for name in names:
        library = model.catalog.named(name)
        if library is None:
            continue
        if globs := for_format(library.files, model.platform.format):
            file_names.append(globs[0].rstrip("*"))
    return file_names


def gpu_libraries(model: LoadModel, paths: Iterable[str]) -> list[str]:
    """The file names of the GPU libraries among the paths, except those that the wheel holds."""
    found = []
    for path in paths:
        found += model.once(_gpu_libraries_in, path)
    return found


def _gpu_libraries_in(model: LoadModel, path: str) -> list[str]:
    format = model.platform.format
    meanings = _meanings_of(texts.file_name_of(path), model.once(_linked_gpu_libraries))
    found = []
    for name in for_format(meanings, format):
        entry = model.catalog.entry(name.rstrip("*."), format)
        if entry and entry.gpu and entry not in model.once(_shipped_libraries):
            found.append(name)
    return found


def _linked_gpu_libraries(model: LoadModel) -> list[str]:
    return list(dict.fromkeys(link.name for link in model.graph.links if link.is_gpu))


def _shipped_libraries(model: LoadModel) -> set[Library | None]:
    return {model.catalog.entry(node.name, model.platform.format) for node in model.graph.nodes}


def _meanings_of(glob: str, linked: list[str]) -> list[str]:
    """The file names that a text may stand for. `libcublas.so.*` means the link that it matches."""
    if texts.says_nothing(glob):
        return []
    if texts.UNKNOWN in glob:
        return fnmatch.filter(linked, glob) or [glob]
    return [glob]


def _gpu_packages(model: LoadModel, modules: Iterable[str]) -> list[str]:
    """The modules that are, or lead to, a vendor's folder of libraries, such as nvidia.cublas."""
    folders = model.once(_vendors_folders_and_parents)
    packages = []
    for module in dict.fromkeys(modules):
        known_start = module.partition(texts.UNKNOWN)[0].strip(".")
        if known_start.replace(".", "/") in folders:
            packages.append(known_start)
    return packages


def _vendors_folders_and_parents(model: LoadModel) -> set[str]:
    folders = set()
    for folder in model.vendors_folders:
        while folder:
            folders.add(folder)
            folder = folder.rpartition("/")[0]
    return folders


def gpu_folders(model: LoadModel, paths: Iterable[str]) -> list[str]:
    """The parts of the paths that name a GPU toolkit's folder, or that of a vendor's package."""
    tops = sorted({folder.partition("/")[0] for folder in model.vendors_folders})
    found = []
    for path in paths:
        parts = re.split(r"[/\\]+", path)
        if _TOOLKIT_FOLDER in parts:
            found.append(_TOOLKIT_FOLDER)
        for top in tops:
            if top in parts:
                start = parts.index(top)
                found.append("/".join(parts[start:]))
    return found
