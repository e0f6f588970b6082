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
    if _GLVND.fullmatch(name) and _uses_system(model, "libGL.so.1"):
        return "it must share one dispatcher with the system's libGL.so.1"
    return ""


def second_instances(model: LoadModel) -> Iterator[Objection]:
    for node in (each for each in model.graph.nodes if each.source):
        if _GLVND.fullmatch(node.name) or _LOADS_DRIVERS.fullmatch(node.name):
            cause = "loads the machine's drivers or plugins, which link the machine's own copy"
        elif node.name == "libxcb.so.1" and _uses_system(model, "libX11.so.6"):
            cause = "is loaded by the system's libX11.so.6 too"
        else:
            continue
        if not any(model.choices.placement(k) for k in model.graph.links if k.provider is node):
            message = f"{node.name} {cause}, so a process may hold two that share no state."
            yield Objection(
                SECOND_INSTANCE,
                node,
                message,
                f"Pass --exclude {node.name}, and tell users to install it.",
            )


def _uses_system(model: LoadModel, name: str) -> bool:
    return any(link.name == name and link.is_system for link in model.graph.links)
