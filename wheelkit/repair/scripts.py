"""Moves ELF programs from the scripts folder to where a run path can reach site-packages."""

from __future__ import annotations

import posixpath

from wheelkit.core.results import Action
from wheelkit.graph.model import Node
from wheelkit.graph.resolve import origin_folder
from wheelkit.repair.draft import Draft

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


def move_scripts(draft: Draft) -> None:
    for node in draft.graph.nodes:
        is_script = draft.wheel.installed(node.member).scheme == "scripts"
        if is_script and node.binary.executable and _needs_site(draft, node):
            _move(draft, node)


def _needs_site(draft: Draft, node: Node) -> bool:
    return any(
        draft.platform.in_site(link.provider.location) and not link.found
        if link.provider
        else draft.choices.providing_folder(link)
        for link in node.links
        if not draft.is_users_to_reach(link)
    )


def _move(draft: Draft, node: Node) -> None:
    script, file = node.member, draft.file(node)
    path = f"{draft.wheel.filename.distribution}.scripts/{draft.wheel.installed(script).path}"
    if path in draft.wheel.members:
        message = f"{script} must move to {path}, which the wheel has already."
        draft.report("name-clash", "error", node, message, "Rename one of them.")
        return
    folders = {entry: origin_folder(entry, node.folder) for entry in file.run_path}
    node.member, node.location = path, posixpath.join(draft.platform.site, path)
    file.run_path = [entry for entry, folder in folders.items() if folder is None]
    for folder in filter(None, folders.values()):
        file.reach(folder)
    draft.moved[node] = script
    draft.write(script, _LAUNCHER.format(path=path).encode("ascii"))
    draft.actions.append(Action("move", script, f"to {path}, behind a launcher"))
