"""Tells PyInstaller of the files that a module needs but no longer links."""

import posixpath
import re
from functools import partial

from wheelkit.analysis import LoadModel, Objection, Step, Write
from wheelkit.analysis.fallbacks import gate_member, gated
from wheelkit.core.results import Action
from wheelkit.rules import FROZEN_APPS

_INIT = '''\
"""Added by wheelkit. PyInstaller finds the hooks here through an entry point."""

import os


def hook_dirs():
    return [os.path.dirname(__file__)]
'''
_HOOK = '''\
"""Added by wheelkit: files of this wheel that PyInstaller cannot find by following links."""

import os

site = os.path.dirname(os.path.dirname(__file__))
binaries = [(os.path.join(site, path), folder) for path, folder in {files!a}]
'''


def add_pyinstaller_hooks(model: LoadModel) -> Step:
    graph, wheel, platform = model.graph, model.wheel, model.platform
    package, hooks = "__pyinstaller_" + re.sub(r"\W", "_", wheel.filename.distribution), {}
    relative = partial(posixpath.relpath, start=platform.site)
    for module in model.importable:
        links = [link for node in graph.closure([module]) for link in graph.links_of(node)]
        hidden = [link.provider for link in links if link.provider and link.proxy]
        # What is opened by name lies with the bundled libraries.
        folders = {node.folder for node in hidden if node.source}
        hidden += (
            n for n in graph.nodes if n.source and n.source.opened_by_name and n.folder in folders
        )
        # A frozen app's top folder is on the system's search path, wherever its proxies end up.
        files = {
            (relative(node.location), ".") for node in hidden if platform.in_site(node.location)
        }
        if gated(model, module):
            files.add((relative(module.location), relative(module.folder)))
        member = f"{package}/hook-{model.code.packages.module_name(module.member)}.py"
        is_new = any(k.proxy and k.proxy.made_from for k in links)
        is_new |= gate_member(module) in model.view.written
        if files and is_new and member not in wheel.members:
            hooks[member] = _HOOK.format(files=sorted(files))
    member = f"{wheel.dist_info}/entry_points.txt"
    text = wheel.read(member) if member in wheel.members else b""
    entry = f"[pyinstaller40]\nhook-dirs = {package}:hook_dirs\n".encode()
    if hooks and b"[pyinstaller40]" in text and entry not in text:
        # The name can stand only once.
        message = "The wheel has PyInstaller hooks of its own, so none is added for its lazy files."
        fix = "Have yours collect every library of the wheel, with `collect_dynamic_libs`."
        yield Objection(FROZEN_APPS, None, message, fix)
    elif hooks:
        yield from (Write(name, hook.encode()) for name, hook in hooks.items())
        yield Write(f"{package}/__init__.py", _INIT.encode())
        yield Write(member, text if entry in text else text + b"\n\n" * bool(text) + entry)
        yield Action("pyinstaller", package, "hooks for what no link leads to")
