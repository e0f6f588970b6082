"""Stops a build backend together with the compilers that it started.

A process group would be simpler, but it would cut the build off from the terminal's prompts and
from signals sent to wheelkit's own group.
"""

from __future__ import annotations

import os
import signal
import subprocess
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

_SECONDS_TO_END = 2.0


def stop(backend: subprocess.Popen[bytes]) -> None:
    descendants = _descendants(backend.pid)
    backend.terminate()
    if not descendants:
        return
    for process in descendants:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(process, signal.SIGTERM)
    # The pipe closes when the last of them has gone, and then none can write a scratch file.
    try:
        backend.communicate(timeout=_SECONDS_TO_END)
    except subprocess.TimeoutExpired:
        backend.kill()


def _descendants(root: int) -> list[int]:
    """Parents come before their children. It finds none where there is no /proc."""
    children = defaultdict(list)
    with suppress(OSError):
        for process in filter(str.isdigit, (each.name for each in Path("/proc").iterdir())):
            with suppress(OSError):
                # The program's name, in brackets, may hold anything. State and parent follow it.
                fields = Path("/proc", process, "stat").read_bytes().rpartition(b")")[2].split()
                if fields:
                    children[int(fields[1])].append(int(process))
    found = children.pop(root, [])
    for child in found:
        found += children.pop(child, [])
    return found
