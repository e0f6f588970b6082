"""What a call through a bound proxy costs, beside the same call in the eager build."""

from __future__ import annotations

import tempfile
from pathlib import Path

import wheelkit
from tests.support.compilers import extension, library
from tests.support.interpreters import python_for
from tests.support.targets import Target
from tests.support.wheels import build_wheel, unpack

_CALLS = 20_000_000
_LOOP = """IMPORT int acme_next(int);
    EXPORT int loop(int count) { int n = 0; while (count--) n = acme_next(n); return n; }"""
# The two builds take turns, so that a busy moment slows both.
_TIME = """
import ctypes, time
loops = [ctypes.CDLL(path).loop for path in {paths!r}]
best = [float("inf")] * 2
for _ in range(25):
    for index, loop in enumerate(loops):
        start = time.perf_counter()
        assert loop({calls}) == {calls}
        best[index] = min(best[index], time.perf_counter() - start)
print(*(seconds / {calls} * 1e9 for seconds in best))
"""


def nanoseconds_per_call(target: Target) -> tuple[float, float]:
    """Eager, then lazy."""
    name, python = target.library_name("acme_next"), python_for(target)
    callee = library(target, name, "EXPORT int acme_next(int value) { return value + 1; }")
    module = extension(target, _LOOP, links=[callee])
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        stock = build_wheel(folder, target, {f"pkg/{module.name}": module})
        wheelkit.repair(stock, folder / "out", lazy=name, add_path=callee.parent)
        site = unpack(next((folder / "out").iterdir()), folder / "site")
        paths = [python.path(module), python.path(site / "pkg" / module.name)]
        (line,) = python.run(_TIME.format(paths=paths, calls=_CALLS), preload=[callee]).lines
    eager, lazy = map(float, line.split())
    return eager, lazy
