"""The reasons why an import cannot be lazy."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from wheelkit.core.wording import listed
from wheelkit.formats.elf.interposition import replaceable, replacements
from wheelkit.formats.toolkits import naming
from wheelkit.graph.imports import LazyImport
from wheelkit.graph.model import Graph, Link, Node, closure
from wheelkit.graph.symbols import defines, is_python_api
from wheelkit.proxy.hook import has_hook

# What the hook and Python themselves run on.
_FOUNDATION = re.compile(
    r"ld-.*|libc\..*|lib(dl|pthread)\.so.*|libpython.*|kernel32\.dll|ntdll\.dll|python\d.*\.dll",
    re.I,
)
# GCC's start-up code refers to these weakly in every file.
_OPTIONAL = re.compile(r"__(de)?register_frame_info|__gmon_start__|_ITM_|__cxa_finalize|_Jv_")
_REGISTRATION = re.compile(r"__(cuda|hip)(Unr|R)egister")
_SYMBOL_PROBLEMS = {
    "data": ("the variable", "a read makes no call that could load the library"),
    "tls": ("the thread-local variable", "a read makes no call that could load the library"),
    "unproven": ("the symbol", "wheelkit cannot tell function from variable there"),
    "vector-call": (
        "the vector-call function",
        "the hook does not save the registers of such calls",
    ),
    "weak": ("the weak symbol", "a test for absence would always find the proxy"),
}


@dataclass(frozen=True)
class Blocker:
    # Continues "… cannot load lazily: ".
    cause: str
    fix: str


def blockers(graph: Graph, lazy: LazyImport) -> Iterator[Blocker]:
    link, platform = lazy.link, graph.platform
    importer = link.importer
    leave = f"Pass --eager {link.library.name if link.library else link.name} to accept that."
    if not has_hook(platform.system, platform.arch) or importer.binary.hybrid:
        arch = "hybrid ARM64 code" if importer.binary.hybrid else platform.arch
        yield Blocker(f"wheelkit has no hook for {arch} on {platform.name.title()}", leave)
        return
    if _FOUNDATION.fullmatch(link.name):
        yield Blocker("Python and the hook need it to run", "Narrow the --lazy pattern.")
        return
    if platform.format == "elf" and not platform.in_site(importer.location):
        yield Blocker("it is installed outside site-packages, where no proxy is in reach", leave)
    if "/" in link.name:
        yield Blocker("it is linked by path, not by name", "Give the library a soname and relink.")

    for problem, (noun, reason) in _SYMBOL_PROBLEMS.items():
        names = [s.id for s in lazy.symbols if problem == ("weak" if s.weak else s.kind)]
        if names:
            plural = "s" if len(names) > 1 else ""
            fix = (
                "Reach them through a function or dlsym, or move that code to a module of its own."
            )
            if problem == "unproven":
                fix = "If they are functions, a direct call to each is proof."
            if problem == "unproven" and not link.provider and not link.is_gpu:
                fix = "If they are functions, pass the library's folder to --add-path."
            cause = f"it imports {noun}{plural} {listed(names, 20)}, and {reason}"
            yield Blocker(cause, f"{fix} {leave}")
    if unknown := [s.id for s in lazy.symbols if _is_unknown_registration(link, s.id.name)]:
        yield Blocker(f"wheelkit cannot replay the load-time call {listed(unknown)}", leave)
    if lazy.doubts:
        yield Blocker(
            f"nothing shows which library provides {listed(s.id for s in lazy.doubts)}",
            "Pass the libraries' folder to --add-path, or list their `symbols` in the config.",
        )
    if link.ambiguous:
        yield Blocker(
            "the wheel has several libraries of that name, and no path leads to one", leave
        )
    if link.provider and not lazy.symbols and not link.is_gpu:
        yield Blocker("it calls none of its functions, so the library would never load", leave)
    if lazy.source and platform.format == "elf" and (taken := _taken(graph, link, lazy.source)):
        yield Blocker(f"the library takes {listed(taken)} from the file that links it", leave)


def _is_unknown_registration(link: Link, name: str) -> bool:
    """A newer compiler's call would end the process during import if the runtime were missing."""
    library = link.library
    is_known = library is not None and (library.registration(name) or library.failure(name))
    return link.is_gpu and bool(_REGISTRATION.match(name)) and not is_known


def _taken(graph: Graph, link: Link, library: Node) -> list[str]:
    """Loaded on its own, a library no longer sees the definitions of the files that led to it."""
    own = closure([library])
    others = [node for node in closure(graph.path_to(link.importer)) if node not in own]
    undefined = [
        symbol.id.name
        for node in own
        for symbol in node.binary.unattributed
        if symbol.untyped and not is_python_api(symbol) and not _OPTIONAL.match(symbol.id.name)
        if any(defines(other, symbol) for other in others)
        and not any(defines(each, symbol) for each in own)
    ]
    # Only files ahead of it in the lookup order replace its own definitions.
    with naming(library.member):
        overridable = replaceable(library.file)
    overridden: set[str] = set()
    for node in graph.path_to(link.importer) if overridable else ():
        with naming(node.member):
            overridden |= overridable & replacements(node.file)
    return [*undefined, *sorted(overridden)]
