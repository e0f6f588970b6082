"""Works out which library a failed load lacked, and the chain that leads to it."""

import posixpath
import re
from typing import NamedTuple

from wheelkit.analysis import Link, LoadModel
from wheelkit.analysis.nodes import is_eager, lineage
from wheelkit.execution.observing.installation import Installation
from wheelkit.execution.observing.observations import Observations, Raised

_NAMED_BY_LOADER = re.compile(
    r"([^\s:]+): cannot open shared object file|Error loading shared library ([^\s:]+):"
    r"|cannot load (\S+), which "
)
# Windows does not say which file it lacks.
_UNNAMED = re.compile(r"DLL load failed|Could not find module|\[WinError 126\]")


class Missing(NamedTuple):
    # All that is missing, as far as is known; `chain` leads to the first.
    libraries: tuple[str, ...]
    chain: tuple[str, ...]
    link: Link | None = None


def missing_library(installation: Installation, seen: Observations) -> Missing | None:
    return next(
        filter(None, (_missing_for(error, installation, seen) for error in seen.errors)), None
    )


def _missing_for(error: Raised, installation: Installation, seen: Observations) -> Missing | None:
    named = _NAMED_BY_LOADER.search(error.message)
    opened = seen.last_opened if error.type in ("OSError", "FileNotFoundError") else None
    file = error.module_file or opened
    if not file or not (named or _UNNAMED.search(error.message)):
        return None
    member = installation.members.get(posixpath.normpath(file))
    model = installation.model
    parents = model.graph.closure((n for n in model.graph.nodes if n.member == member), is_eager)
    links = [k for node in parents for k in model.graph.links_of(node) if not k.needed.delayed]
    if named:
        name = posixpath.basename(named[1] or named[2] or named[3])
        absent = [link for link in links if name in _names_of(link)]
        if not absent:
            # Python code opened the library itself, or the binary is a requirement's.
            is_direct = posixpath.basename(file) == name
            return None if is_direct else Missing((name,), (member or file, name))
    else:
        there = {re.split(r"[\\/]", path)[-1].lower() for path in (*seen.loaded, *seen.findable)}
        absent = [
            k for k in links if _may_be_absent(model, k) and k.needed.name.lower() not in there
        ]
        absent = [link for link in absent if link.is_gpu] or absent
        if not absent:
            return None
    names = tuple(
        dict.fromkeys(link.name if link.proxy and named else link.needed.name for link in absent)
    )
    steps = [node.member for node in reversed(lineage(absent[0].importer, parents))]
    return Missing(names, (*steps, names[0]), absent[0])


def _names_of(link: Link) -> tuple[str, str]:
    """A needed module's error names the library, where the loader's would name the proxy."""
    return posixpath.basename(link.needed.name), link.name


def _may_be_absent(model: LoadModel, link: Link) -> bool:
    return bool(model.failures(link)) if link.provider or link.proxy else not link.is_system
