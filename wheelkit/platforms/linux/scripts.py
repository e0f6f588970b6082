"""Moves ELF programs from the scripts folder to where a run path can reach site-packages."""

import posixpath

from wheelkit.analysis import Edit, LoadModel, Move, Node, Objection, Step, Write
from wheelkit.core.results import Action
from wheelkit.formats.elf.records import ElfEdits
from wheelkit.platforms.linux.files import elf, origin_folder, way_to
from wheelkit.rules import NAME_CLASH

_LAUNCHER = '''\
#!python
"""Added by wheelkit: starts the real program, which lies near the libraries that it needs."""
import os
import signal
import sys

for folder in sys.path:
    program = os.path.join(folder, {path!a})
    if os.path.isfile(program):
        # Python ignores these signals, and the program would inherit that.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        os.execv(program, sys.argv)
sys.exit({path!a} + " is not in any folder on sys.path; reinstall its package.")
'''


def is_script(model: LoadModel, node: Node) -> bool:
    return node.binary.executable and model.wheel.installed(node.member).scheme == "scripts"


def move_scripts(model: LoadModel) -> Step:
    for node in model.graph.nodes:
        if is_script(model, node) and _needs_site(model, node):
            yield from _move(model, node)


def _needs_site(model: LoadModel, node: Node) -> bool:
    return any(
        model.platform.in_site(link.provider.location) and not model.is_found(link)
        if link.provider
        else model.choices.providing_folder(link)
        for link in model.graph.links_of(node)
        if not model.choices.is_users_to_reach(link)
    )


def _move(model: LoadModel, node: Node) -> Step:
    script, wheel = node.member, model.wheel
    path = f"{wheel.filename.distribution}.scripts/{wheel.installed(script).path}"
    if path in wheel.members:
        message = f"{script} must move to {path}, which the wheel has already."
        yield Objection(NAME_CLASH, node, message, "Rename one of them.")
        return
    location = posixpath.join(model.platform.site, path)
    folders = {entry: origin_folder(entry, node.folder) for entry in elf(node).run_path}
    own = (way_to(model, each, posixpath.dirname(location)) for each in folders.values() if each)
    run_path = (*(entry for entry in folders if not folders[entry]), *dict.fromkeys(own))
    if run_path != elf(node).run_path:
        yield Edit(node, ElfEdits(run_path=run_path))
    yield Move(node, path, location)
    yield Write(script, _LAUNCHER.format(path=path).encode("ascii"), executable=True)
    yield Action("move", script, f"to {path}, behind a launcher")
