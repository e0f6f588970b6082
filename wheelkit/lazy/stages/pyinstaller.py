"""Tells PyInstaller of the files that a module needs but no longer links."""

import posixpath
import re

from wheelkit.analysis import Link, LoadModel, Node, Objection, Step, Write
from wheelkit.core.results import Action
from wheelkit.lazy.gates import gate_member, gate_name, has_package, is_gated
from wheelkit.lazy.laziness import searched_for
from wheelkit.rules import FROZEN_APPS

_INIT = '''\
"""Added by wheelkit. PyInstaller finds the hooks here through an entry point."""

import os


def hook_dirs():
    return [os.path.dirname(__file__)]
'''
_HOOK = '''\
"""Added by wheelkit: files that PyInstaller cannot find by following this module's links."""

import os

from PyInstaller.depend import bindepend

site = os.path.dirname(os.path.dirname(__file__))
binaries = [(os.path.join(site, path), folder) for path, folder in {files!a}]
hiddenimports = {modules!a}

# The libraries that the module linked as it was built, each with the folders of its run path.
for name, folders in {outside!a}:
    folders = [os.path.normpath(os.path.join(site, folder)) for folder in folders]
    paths = [os.path.join(folder, name) for folder in folders]
    path = next(filter(os.path.isfile, paths), None) or bindepend.resolve_library_path(name)
    if path:
        binaries.append((path, "."))
'''


def add_pyinstaller_hooks(model: LoadModel) -> Step:
    graph, wheel = model.graph, model.wheel
    package, hooks = "__pyinstaller_" + re.sub(r"\W", "_", wheel.filename.distribution), {}
    for module in model.importable:
        links = [link for node in graph.closure([module]) for link in graph.links_of(node)]
        files, outside = _own_files(model, module, links), _outside_libraries(model, links)
        member = f"{package}/hook-{model.code.packages.module_name(module.member)}.py"
        is_new = any(k.proxy and k.proxy.made_from for k in links)
        is_new |= gate_member(model, module) in model.view.written
        if (files or outside) and is_new and member not in wheel.members:
            has_gate = is_gated(model, module) and has_package(model, module)
            modules = [gate_name(model)] if has_gate else []
            hooks[member] = _HOOK.format(files=files, modules=modules, outside=outside)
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
        yield Action("pyinstaller", package, "so that frozen apps still get the libraries")


def _own_files(model: LoadModel, module: Node, links: list[Link]) -> list[tuple[str, str]]:
    """Each file's path under site-packages, and its folder in the frozen app."""
    graph, platform = model.graph, model.platform
    hidden = [link.provider for link in links if link.provider and link.proxy]
    # What is opened by name lies with the bundled libraries.
    folders = {node.folder for node in hidden if node.source}
    hidden += (
        n for n in graph.nodes if n.source and n.source.opened_by_name and n.folder in folders
    )
    # A frozen app's top folder is on the system's search path, wherever its proxies end up.
    files = {(node.location, platform.site) for node in hidden if platform.in_site(node.location)}

    # A gate names these files by their paths.
    if is_gated(model, module):
        proxies = [link.proxy for link in links if link.proxy]
        beside = {proxy.folder for proxy in proxies}
        in_place = [*proxies, *(n for n in graph.runtime if not n.proxy and n.folder in beside)]
        in_place += [] if has_package(model, module) else [module]
        files |= {(node.location, node.folder) for node in in_place}
    return sorted((_in_site(model, path), _in_site(model, folder)) for path, folder in files)


def _outside_libraries(model: LoadModel, links: list[Link]) -> list[tuple[str, list[str]]]:
    """PyInstaller collected these from the wheel as it was built. Drivers stay the user's."""
    found = {}
    for link in links:
        # ldd, which PyInstaller runs, lists a library that the loader binds at import.
        is_listed = link.is_optional and not model.platform.loads_from_python
        if link.proxy and not (link.provider or link.is_driver or link.is_framework or is_listed):
            places = searched_for(model, link, None)
            found[link.name] = [_in_site(model, f) if is_own else f for f, is_own in places]
    return sorted(found.items())


def _in_site(model: LoadModel, location: str) -> str:
    return posixpath.relpath(location, model.platform.site)
