"""Stops a build backend together with the compilers that it started.

A process group would be simpler, but it would cut the build off from the terminal's prompts and
from signals sent to wheelkit's own group.
"""

import subprocess
from contextlib import suppress

_SECONDS_TO_END = 2.0


def stop(backend: subprocess.Popen[bytes]) -> None:
    import psutil

    descendants = []
    with suppress(psutil.Error):
        descendants = psutil.Process(backend.pid).children(recursive=True)
    backend.terminate()
    for process in descendants:
        with suppress(psutil.Error):
            process.terminate()
    # The pipe closes when the last of them has gone, and then none can write a scratch file.
    try:
        backend.communicate(timeout=_SECONDS_TO_END)
    except subprocess.TimeoutExpired:
        backend.kill()
