"""System libraries that load the machine's drivers, or that hold state for the whole process."""

import re
from collections.abc import Iterator

from wheelkit.analysis import LoadModel, Objection
from wheelkit.rules import SECOND_INSTANCE

_GLVND = re.compile(r"lib(EGL|GLX|OpenGL|GLESv2|GLESv1_CM|GLdispatch)\.so\.\d")
_LOADS_DRIVERS = re.compile(
    r"lib(ibverbs|rdmacm|mlx[45]|efa|fabric|uc[mpst]|va(-\w+)?|vdpau|gbm|v4l2|sane|pam|odbc)\.so\.\d+"
)


def must_stay_outside(model: LoadModel, name: str) -> str:
    """Why the library must not be bundled, or "" if it may be."""
    if _GLVND.fullmatch(name) and _uses_system(model, "libGL.so.1"):
        return "it must share one dispatcher with the system's libGL.so.1"
    return ""


def second_instances(model: LoadModel) -> Iterator[Objection]:
    """Reports bundled libraries that a process may also load from the system."""
    for node in model.graph.nodes:
        if not node.source:
            continue
        cause = _why_loaded_twice(model, node.name)
        if not cause:
            continue
        links = (link for link in model.graph.links if link.provider is node)
        if any(model.choices.placement(link) for link in links):
            continue  # The user has chosen to bundle it.
        message = f"{node.name} {cause}, so a process may hold two that share no state."
        fix = f"Pass --exclude {node.name}, and tell users to install it."
        yield Objection(SECOND_INSTANCE, node, message, fix)


def _why_loaded_twice(model: LoadModel, name: str) -> str:
    """Why the system's copy may load beside a bundled one, as a clause, or ""."""
    if _GLVND.fullmatch(name) or _LOADS_DRIVERS.fullmatch(name):
        return "loads the machine's drivers or plugins, which link the machine's own copy"
    if name == "libxcb.so.1" and _uses_system(model, "libX11.so.6"):
        return "is loaded by the system's libX11.so.6 too"
    return ""


def _uses_system(model: LoadModel, name: str) -> bool:
    return any(link.name == name and link.is_system for link in model.graph.links)
