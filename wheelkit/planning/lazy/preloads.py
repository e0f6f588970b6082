"""`--defer-preloads`: keeps a package's own Python code from loading or demanding GPU libraries."""

import posixpath
import re
from functools import partial
from pathlib import Path

from wheelkit.analysis import Link, LoadModel, Step, Write, demands
from wheelkit.archive.filename import normalized
from wheelkit.catalog.patterns import matches
from wheelkit.core.fileview import mentioned
from wheelkit.core.results import Action
from wheelkit.formats import for_format, sections_named
from wheelkit.pysource.handlers import OPENERS
from wheelkit.pysource.wrapping import Call, wrapped

_TEMPLATE = Path(__file__).with_name("preloads_template.py")
# The helper's function for each call that looks for a GPU package.
_LOOKUPS = {
    **dict.fromkeys(("__import__", "import_module"), "importing"),
    **dict.fromkeys(("distribution", "files", "version"), "metadata"),
    **dict.fromkeys(("add_dll_directory", "listdir"), "folder"),
}
# These find out whether something is there, so they are answered only where a "no" is fatal.
_QUESTIONS = {
    **dict.fromkeys(("isfile", "exists", "is_file", "isdir", "is_dir"), "asking"),
    "find_spec": "importing",
    "find_library": "finding",
}
_LOADER = re.compile(r"(?i)preload|load_?(\w+_)?(lib|dll|cuda|nvidia)|^(dl)?(load|open)$")


def defer_preloads(model: LoadModel) -> Step:
    if not model.options.defer_preloads:
        return
    code, catalog, platform = model.code, model.catalog, model.platform
    helper = demands.PRELOADS_MARK.decode() + re.sub(r"\W", "_", model.wheel.filename.distribution)
    own = {path.partition("/")[0].partition(".")[0] for path in code.packages.site}
    folders = catalog.pip_folders(platform.format, platform.arch, model.requirements.cuda_major)
    folders = tuple(each for each in folders if each.partition("/")[0] not in own)
    demanding = {each.file for each in demands.objections(model)}
    changed = False

    def is_chosen(module: str) -> bool:
        return any(matches(module.partition(".")[0], each.partition("/")[0]) for each in folders)

    words = (
        *demands.WORDS,
        b"load",
        *(each.partition("/")[0].partition("*")[0].encode() for each in folders),
    )
    for member in code.having(words):
        source = code.read(member)

        if (
            not member.endswith(".py")
            or b"Added by wheelkit, in front" in source
            or demands.PRELOADS_MARK in source + member.encode()
        ):
            continue

        is_demanding = member in demanding
        wrapper = partial(_wrapper, is_demanding, is_demanding or demands.names_gpu(model, member))
        if (new := wrapped(source, helper, wrapper, is_chosen, own)) != source:
            changed = True
            # A freezer follows import statements, even one that never runs.
            new += f"\nif not __name__: import {helper}\n".encode()
            yield from (
                Write(member, new),
                Action("defer-preloads", member, "its lines keep their numbers"),
            )
    if changed:
        distributions = {
            normalized(d.name)
            for each in catalog.libraries
            if each.gpu and not each.framework
            for d in each.distributions
        }
        tables = {
            "_LIBRARIES": (libraries := _libraries(model)),
            "_LOADING_PACKAGES": _loading_packages(model, libraries),
            "_OWN": sorted(own),
            "_FOLDERS": list(folders),
            "_DISTRIBUTIONS": sorted(distributions),
        }
        text = _TEMPLATE.read_text("utf-8")
        for name, value in tables.items():
            before, line, after = re.split(rf"(?m)^({name}: .* = )\[\]$", text)
            text = f"{before}{line}{value!a}{after}"
        yield Write(f"{helper}.py", text.encode())


def _loading_packages(model: LoadModel, libraries: list[tuple[str, str, str]]) -> list[str]:
    """Such as tensorrt_libs, which loads all that it holds, where nvidia.cublas loads nothing."""
    waiting = {name for _, name, route in libraries if route}
    tops: dict[str, bool] = {}
    for library in {link.library for link in model.graph.links if link.library}:
        for top in library.pip_folders(model.platform.format, model.platform.arch, None):
            tops[top] = tops.get(top, True) and library.name in waiting
    return sorted(top for top, can_wait in tops.items() if can_wait and top.endswith("_libs"))


def _wrapper(is_demanding: bool, is_about_gpu: bool, call: Call) -> str | None:
    name = call.name
    if name in OPENERS:
        return "opening"
    if call.is_foreign and _LOADER.search(name) and (is_about_gpu or re.search("_|preload", name)):
        return "delegating"
    if is_about_gpu and name in _LOOKUPS:
        return _LOOKUPS[name]
    if is_demanding and (name in _QUESTIONS or call.is_setup):
        return _QUESTIONS.get(name, "setting_up")
    return None


def _can_wait(model: LoadModel, link: Link) -> bool:
    """Another wheel's library may link it, and native code may open it by its bare name."""
    graph = model.graph
    outside = (k for k in graph.links if not (k.provider or k.is_system or k.is_lazy))
    if any(k.kind == "other" and not (k.is_gpu or k.is_framework) for k in outside):
        return False
    openers = (n for n in graph.nodes if any(s.id.name == "dlopen" for s in n.binary.imports))
    texts = {n: sections_named(n.file, n.binary.format, (".rodata",)) for n in openers}
    return not any(mentioned(node.file, [link.name], parts) for node, parts in texts.items())


def _libraries(model: LoadModel) -> list[tuple[str, str, str]]:
    """For each GPU library that no eager link needs: a glob, its name, and how it will be loaded.

    That is a proxy's path, "+" if it comes with a lazy library, or "" if nothing will load it.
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
    for library in (each for each in catalog.libraries if each.gpu and each not in eager | shipped):
        rows += (
            (glob, library.name, "+" * (library in brought))
            for glob in for_format(library.files, platform.format)
        )
    return list(dict.fromkeys(rows))
