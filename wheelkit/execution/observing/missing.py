"""Works out which library a failed load lacked, and the chain that leads to it.

A "link" is one binary's dependency on one library. A "chain" lists the binaries from the one that
Python tried to load down to the absent library. A "gate" is Python code that a repair adds, which
fails a module's import if a library that it needs is absent.
"""

import posixpath
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from wheelkit.analysis import Link, LoadModel, Node
from wheelkit.analysis.nodes import is_eager, lineage
from wheelkit.execution.observing.installation import Installation
from wheelkit.execution.observing.observations import Observations, Raised, file_name

# The loaders of glibc and musl name the library that they lack.
_NAMED_BY_LOADER = re.compile(
    r"([^\s:]+): cannot open shared object file|Error loading shared library ([^\s:]+):"
)
# Windows does not say which file it lacks.
_UNNAMED = re.compile(r"DLL load failed|Could not find module|\[WinError 126\]")


class Missing(NamedTuple):
    """The absent libraries that made a load fail."""

    # All the libraries that are known to be missing. `chain` and `link` lead to the first.
    libraries: tuple[str, ...]
    chain: tuple[str, ...]
    # It is None if the binary that needs the library is not one of the wheel's.
    link: Link | None = None


def missing_library(installation: Installation, seen: Observations) -> Missing | None:
    """Return the library whose absence raised the run's exception, or one of its causes."""
    for error in seen.errors:
        if missing := _missing_for(error, installation, seen):
            return missing
    return None


def link_missed_by_gate(error: Raised, links: Iterable[Link], seen: Observations) -> Link | None:
    """Return the link whose absent library made a gate raise this error, or None."""
    if error.refused_proxy is None:
        return None
    for link in links:
        if link.proxy and link.proxy.name == file_name(error.refused_proxy):
            # If the library was loaded, it is not absent: the gate refused it for lacking a
            # function.
            return None if _is_loaded(link.name, seen) else link
    return None


def _is_loaded(library: str, seen: Observations) -> bool:
    # The file behind libfoo.so.1 may be libfoo.so.1.2.
    prefix = f"{library.lower()}."
    return any(f"{file_name(path).lower()}.".startswith(prefix) for path in seen.loaded)


def _missing_for(error: Raised, installation: Installation, seen: Observations) -> Missing | None:
    """Return the library whose absence raised one error, if a failed load raised it."""
    file = _file_that_failed(error, seen)
    if not file:
        return None
    model = installation.model
    member = installation.members.get(posixpath.normpath(file))
    entries = [node for node in model.graph.nodes if node.member == member]
    parents = model.graph.closure(entries, is_eager)
    links = _links_followed_at_load(model, parents)

    if name := _named_library(error, links, seen):
        absent = [link for link in links if name in _names_of(link)]
        if not absent:
            return _missing_outside_wheel(name, member or file, file)
        names = [link.name if link.proxy else link.needed.name for link in absent]
    elif _UNNAMED.search(error.message):
        absent = _suspects(model, links, seen)
        if not absent:
            return None
        names = [link.needed.name for link in absent]
    else:
        return None
    importers = [node.member for node in reversed(lineage(absent[0].importer, parents))]
    return Missing(tuple(dict.fromkeys(names)), (*importers, names[0]), absent[0])


def _file_that_failed(error: Raised, seen: Observations) -> str | None:
    """Return the extension module that was being imported, or the library that ctypes opened."""
    if error.module_file:
        return error.module_file
    return seen.last_opened if error.type in ("OSError", "FileNotFoundError") else None


def _links_followed_at_load(model: LoadModel, nodes: Iterable[Node]) -> list[Link]:
    links: list[Link] = []
    for node in nodes:
        links += [link for link in model.graph.links_of(node) if not link.needed.delayed]
    return links


def _named_library(error: Raised, links: Sequence[Link], seen: Observations) -> str | None:
    """Return the file name of the absent library, if a gate or the loader tells which it is."""
    if link := link_missed_by_gate(error, links, seen):
        return posixpath.basename(link.name)
    if found := _NAMED_BY_LOADER.search(error.message):
        return posixpath.basename(found[1] or found[2])
    return None


def _names_of(link: Link) -> tuple[str, str]:
    """Return the name that the importer asks for, which may be a proxy's, and the library's."""
    return posixpath.basename(link.needed.name), link.name


def _missing_outside_wheel(library: str, importer: str, failed_file: str) -> Missing | None:
    """Describe an absent library that none of the wheel's binaries links."""
    if posixpath.basename(failed_file) == library:
        # Python code opened the library itself, which is reported as a demand.
        return None
    return Missing((library,), (importer, library))


def _suspects(model: LoadModel, links: Sequence[Link], seen: Observations) -> list[Link]:
    """Guess which links failed on Windows, whose error does not name the missing DLL.

    They are those whose DLL was neither loaded nor in a searched folder. If some of them are GPU
    libraries, only those are returned.
    """
    present = {file_name(path).lower() for path in (*seen.loaded, *seen.findable)}
    suspects = []
    for link in links:
        if _may_be_absent(model, link) and link.needed.name.lower() not in present:
            suspects.append(link)
    return [link for link in suspects if link.is_gpu] or suspects


def _may_be_absent(model: LoadModel, link: Link) -> bool:
    if link.provider or link.proxy:
        return bool(model.failures(link))
    return not link.is_system
