"""Whether a wheel is a backend: another package tries to import it, and can do without it."""

import re

from packaging.utils import canonicalize_name

from wheelkit.analysis.model import LoadModel
from wheelkit.requirements.declared import requirements_of

_GPU = r"gpu|(cu|cuda|rocm|hip)-?(\d+x?)?|opencl|ocl|vulkan|sycl|xpu|directml|dml"
_BACKEND_SUFFIX = re.compile(rf"-({_GPU})(-backend|-plugin)?$")
_BACKEND_WORD = re.compile(rf"\b({_GPU}|backend|plugin|\d+)\b")
_ENTRY_POINT_GROUP = re.compile(rb"^\[\s*([A-Za-z0-9]+)[._-]?[\w.-]*\s*\]", re.M)


def host_of(model: LoadModel) -> str | None:
    """The package that the wheel seems to serve: osqp for osqp-cu12."""
    # If pip installs every library with the wheel, its import succeeds without a GPU already.
    outside = [link for link in model.graph.links if link.is_gpu and not link.provider]
    if outside and all(map(requirements_of(model).supplier, outside)):
        return None
    name = canonicalize_name(model.wheel.filename.distribution)
    plain = re.sub("-+", "-", _BACKEND_WORD.sub("", name)).strip("-")
    required = {
        canonicalize_name(requirement.name) for requirement in requirements_of(model).installed
    }
    if plain and plain != name:
        # cupy-cuda12x provides `cupy` itself, where a backend has to keep out of its host's way.
        tops = [canonicalize_name(top) for top in model.code.imports.top_level]
        is_named_apart = bool(tops) and all(_BACKEND_SUFFIX.search(top) for top in tops)
        if plain in required or is_named_apart:
            return plain
    # A plugin announces itself in an entry point group that is named after its host.
    member = f"{model.wheel.dist_info}/entry_points.txt"
    entry_points = model.code.read(member) if member in model.wheel.members else b""
    groups = (group.decode().lower() for group in _ENTRY_POINT_GROUP.findall(entry_points))
    return next((group for group in groups if group in required - {"pytest"}), None)
