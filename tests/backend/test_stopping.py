"""However a build is stopped, no compiler of it goes on."""

import pytest

from tests.shipping.checkout import ROOT
from tests.support.targets import WINDOWS

# The backend leaves an orphan behind, which holds a file open for as long as it lives.
BUILD = """
import _thread, os, sys, threading, time
from wheelkit.backend.output import Output

compiler = "import time; file = open('held', 'w'); print('compiling', flush=True); time.sleep(60)"
spawn = "import subprocess, sys; subprocess.Popen([sys.executable, '-c', %r])"
backend = spawn % (spawn % compiler) + "; import time; time.sleep(60)"

def stop(line):
    STOP

start = time.monotonic()
try:
    Output(stop).run([sys.executable, "-c", backend])
except KeyboardInterrupt:
    print("interrupted", time.monotonic() - start < 50)
"""
# Windows deletes no file that is open.
GONE = """
import os, time
for _ in range(200):
    try:
        os.remove("held")
        print("gone")
        break
    except PermissionError:
        time.sleep(0.05)
"""


@pytest.mark.only_on(WINDOWS)
@pytest.mark.parametrize(
    ("stop", "said"),
    [
        ("threading.Timer(0.2, _thread.interrupt_main).start()", ["interrupted True"]),
        ("os._exit(1)", []),
    ],
    ids=["ctrl-c", "killed"],
)
def test_on_windows_even_an_orphan_ends(python, tmp_path, stop, said):
    assert python.run(BUILD.replace("STOP", stop), ROOT, cwd=tmp_path).stdout.splitlines() == said
    assert python.run(GONE, cwd=tmp_path).lines == ["gone"]
