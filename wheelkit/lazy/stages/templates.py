"""Fills in the Python modules that a repair adds to a wheel."""

import re
from collections.abc import Mapping
from pathlib import Path

from wheelkit.analysis import LoadModel, Node
from wheelkit.proxy.hook import has_hook, load_hook


def hook_name(model: LoadModel) -> str:
    """The file name of the hook, the compiled helper that loads lazy libraries, or "" if none."""
    platform = model.platform
    is_supported = has_hook(platform.system, platform.arch)
    return load_hook(platform.system, platform.arch).name if is_supported else ""


def has_current_hook(model: LoadModel, proxy: Node) -> bool:
    """Whether the proxy links this release's hook. The added modules can ask about no other."""
    return any(needed.name == hook_name(model) for needed in proxy.binary.needed)


def filled(template: str, model: LoadModel, constants: Mapping[str, object]) -> bytes:
    """The template's source, with a new value for each of these constants and for `_HOOK`."""
    source = Path(__file__).with_name(template).read_text("utf-8")
    for name, value in {"_HOOK": hook_name(model), **constants}.items():
        before, start, after = re.split(rf"(?m)^({name}(?:: .*)? = ).*$", source)
        source = f"{before}{start}{value!a}{after}"
    return source.encode()
