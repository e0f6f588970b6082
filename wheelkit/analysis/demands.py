"""What a package will ask for during import although no binary links it, as its files show."""

import fnmatch
import re
from collections.abc import Iterable, Iterator
from functools import partial

from wheelkit.analysis.model import LoadModel
from wheelkit.analysis.nodes import Node, Objection
from wheelkit.archive.filename import normalized
from wheelkit.core.fileview import mentioned
from wheelkit.core.wording import listed
from wheelkit.formats import for_format
from wheelkit.pysource.handlers import OPENERS
from wheelkit.pysource.startup import Step
from wheelkit.rules import DEMANDS_GPU

WORDS = (
    *(name.encode() for name in sorted(OPENERS)),
    b"nvidia",
    b"find_library",
    b"add_dll_directory",
)
# RAPIDS' library wheels have this, and the packages that require them call it as they import.
_CALLED_BY_DEPENDENTS = "load_library"
# A static CUDA runtime opens the driver too, and reports its absence with this error.
_COPES = "cudaErrorInsufficientDriver"
_FIX = "Let that code carry on without it, or move it to where the GPU is first used."


CURABLE = "Pass --defer-preloads to `repair`, or have that code carry on without."
PRELOADS_MARK = b"__wheelkit_preloads_"


def objections(model: LoadModel) -> Iterator[Objection]:
    code = model.code
    wants_gpu = any(link.is_gpu for link in model.graph.links)
    if not (
        wants_gpu
        or re.search(r"cuda|nvidia|tensorrt|rocm|-cu1\d", " ".join(model.wheel.requirements))
    ):
        return

    steps = partial(code.startup, tuple(model.platform.markers.items()))

    def calls_into(member: str, own: set[str]) -> Iterator[str]:
        """Those of these functions that its importers call as they are imported."""
        named = re.compile(rb"\b(%s)\b" % "|".join(own).encode())
        for source in code.early_importers(member, named) if own else ():
            called = (name for s in steps(source) if s.kind == "call" for name in s.texts)
            if (its := [name for name in called if name in own]) and code.runs_at_import(source):
                yield from its

    linked, tops = {link.name for link in model.graph.links}, _foreign_folders(model)
    for member, text in code.having(WORDS).items():
        if not (code.may_run_at_import(member) and names_gpu(model, member)):
            continue
        # Following imports parses many files, so it waits until there is something to find.
        lines = {step.line for step in steps(member, None) if _subjects(model, tops, step)}
        if lines and code.runs_at_import(member):
            called = set(calls_into(member, code.functions_leading_to(member, lines)))
            found = (
                (s, _subjects(model, tops, s))
                for s in steps(member, frozenset({*called, _CALLED_BY_DEPENDENTS}))
            )
            if demands := [(step, names) for step, names in found if names]:
                every = [name for _, each in demands for name in each]
                # A file often serves several builds.
                names = listed([name for name in every if name in linked] or every, 4)
                message = (
                    f"{member}:{demands[0][0].line} demands {names} during import, and is likely"
                    " to fail without."
                )
                is_used = any(step.kind == "use" for step, _ in demands)
                fix = _FIX if is_used or PRELOADS_MARK in text else CURABLE
                yield Objection(DEMANDS_GPU, None, message, fix, file=member)
    for module in filter(_opens_libraries, model.importable):
        name = module.name.partition(".")[0]
        for source in filter(code.runs_at_import, code.early_importers(module.member)):
            taken = (
                each.module for each in code.imports_in(source) if f".{name}." in f".{each.module}"
            )
            own = {name, *(each.rpartition(".")[2] for each in taken)}
            calls = [step for step in steps(source) if step.kind == "call" and own & {*step.texts}]
            if calls and (opened := _drivers_opened(model, module)):
                message = (
                    f"{source}:{calls[0].line} calls {module.member} during import,"
                    f" which opens {listed(opened)} by itself."
                )
                yield Objection(DEMANDS_GPU, module, message, _FIX)


def _drivers_opened(model: LoadModel, module: Node) -> list[str]:
    globs = (
        glob.rstrip("*") for each in model.catalog.libraries if each.driver for glob in each.files
    )
    linked = " ".join(link.name for link in model.graph.links_of(module))
    names = [name for name in for_format(globs, model.platform.format) if name not in linked]
    found = mentioned(module.file, [*names, _COPES])
    return [] if _COPES in found else found


def _opens_libraries(node: Node) -> bool:
    return any(s.id.name.startswith(("dlopen", "LoadLibrary")) for s in node.binary.imports)


def names_gpu(model: LoadModel, member: str) -> bool:
    """Roughly, and only to choose the files that are worth parsing."""
    text = " ".join([model.code.read(member).decode("latin-1"), *model.code.settings_of(member)])
    words = set(re.findall(r"[\w*+-]+\.(?:so[.\d*]*|dll)", re.sub(r"\{\w+\}", "*", text)))
    words = set(_spelled_out(model, words))
    return (
        "nvidia" in text
        or "find_library" in text
        or any(model.catalog.entry(w, model.platform.format) for w in words)
    )


def _spelled_out(model: LoadModel, names: Iterable[str]) -> Iterator[str]:
    """In place of a glob with more than a suffix to it, the linked libraries that it matches."""
    linked = [link.name for link in model.graph.links if link.is_gpu]
    for name in names:
        is_glob = "*" in name and re.match(r"(?!lib\W)\w{3}", name)
        yield from fnmatch.filter(linked, name) if is_glob else [name]


def _foreign_folders(model: LoadModel) -> set[str]:
    """The top folders of the vendors' packages, other than the wheel's own."""
    folders = model.catalog.pip_folders(model.platform.format, model.platform.arch, None)
    return {f.partition("/")[0] for f in folders} - {
        m.partition("/")[0] for m in model.wheel.members
    }


def _subjects(model: LoadModel, tops: set[str], step: Step) -> list[str]:
    """The GPU libraries, or their packages, that the step needs and the wheel does not hold."""
    if step.kind == "call":
        return []
    catalog, format = model.catalog, model.platform.format
    if step.kind == "import":
        if tops.isdisjoint(name.strip(".").partition(".")[0] for name in step.texts):
            return []
        folders = catalog.pip_folders(format, model.platform.arch, model.requirements.cuda_major)
        paths = {name.strip("."): name.strip(".").replace(".", "/") + "/" for name in step.texts}
        return [
            n
            for n, path in paths.items()
            if path.partition("/")[0] in tops and any(f"{f}/".startswith(path) for f in folders)
        ]
    if step.kind == "folder":
        return (
            [re.sub(r"[/\\]+", "/", "/".join(step.texts)).strip("./")]
            if tops & {*re.split(r"[/\\]", "/".join(step.texts))}
            else []
        )
    if step.kind == "metadata":
        known = {normalized(d.name) for each in catalog.libraries for d in each.distributions}
        return [text for text in step.texts if normalized(text) in known]
    shipped = {catalog.entry(node.name, format) for node in model.graph.nodes}
    names = (
        for_format(_spelled_out(model, (re.split(r"[/\\]", t)[-1] for t in step.texts)), format)
        if step.kind in ("open", "use")
        else ()
    )
    entries = {
        name: catalog.entry(name, format) or (catalog.named(name) if len(names) == 1 else None)
        for name in names
    }
    return [
        name if "." in name else for_format(entry.files, format)[0].rstrip("*")
        for name, entry in entries.items()
        if entry
        and entry.in_group("gpu")
        and entry not in shipped
        and for_format(entry.files, format)
    ]
