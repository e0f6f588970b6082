"""Merging beside repairing the same builds, and what the choice of build adds to an import.

python -m benchmarks.merge [RUNS]
"""

from __future__ import annotations

import shlex
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import OUTPUT, measure
from scripts.scale.merge_pairs import PAIRS, downloaded
from tests.support import merging
from tests.support.interpreters import python_for
from tests.support.repairing import repair
from tests.support.targets import LINUX

_IMPORTS = 15
_RUNS = 7
# The package itself does not import ctypes, so the choice has to pay for that.
_TIMED_IMPORT = """
import time
start = time.perf_counter()
import pkg
print((time.perf_counter() - start) * 1000)
"""


def merging_times(runs: int) -> Iterator[str]:
    yield "| Builds | `merge` | `repair` of both, in one command | `repair` of each in turn |"
    yield "|---|---|---|---|"
    for name in ("cupy", "onnxruntime", "xgboost", "rmm"):
        pair = PAIRS[name]
        wheels = {label: downloaded(each, pair.version) for label, each in pair.builds.items()}
        builds = [f"{label}={wheel}" for label, wheel in wheels.items()]
        repairs = [shlex.join(["wheelkit", "repair", str(wheel)]) for wheel in wheels.values()]
        commands: list[list[object]] = [
            ["wheelkit", "merge", "--name", name, *builds, "-w", OUTPUT],
            ["wheelkit", "repair", *wheels.values(), "-w", OUTPUT],
            ["sh", "-c", " && ".join(repairs)],
        ]
        cells = [
            f"{m.seconds:.2f} s ({m.cpu_seconds:.2f} s of CPU)" for m in measure(commands, runs)
        ]
        yield f"| {name} {pair.version} | {' | '.join(cells)} |"


def import_times(folder: Path) -> Iterator[str]:
    files = {"pkg/__init__.py": "from . import ext"}
    wheels = {name: merging.build(folder, LINUX, name, files) for name in ("cu13", "cu12", "cpu")}
    merged = merging.merge(folder / "merged", wheels).site
    cublas, driver = merging.runtime(LINUX, "cu12"), merging.driver(LINUX, 12080)
    alone = {label: _repaired(wheels[label], folder / f"{label}-alone") for label in wheels}

    yield "| Machine | Build | Repaired alone | Merged | The choice adds |"
    yield "|---|---|---|---|---|"
    for title, label, libraries, variables in [
        ("no GPU library", "cpu", (), {}),
        ("CUDA 12 and its driver", "cu12", (cublas, driver), {}),
        ("`WHEELKIT_BUILD` is set", "cu12", (cublas, driver), {"WHEELKIT_BUILD": "cu12"}),
    ]:
        before, after = (_import_ms(site, libraries, variables) for site in (alone[label], merged))
        yield f"| {title} | {label} | {before:.1f} ms | {after:.1f} ms | {after - before:.1f} ms |"


def _repaired(wheel: Path, folder: Path) -> Path:
    return repair(wheel, folder).site


def _import_ms(site: Path, libraries: tuple[Path, ...], variables: dict[str, str]) -> float:
    """The median over new processes. The first of them writes the bytecode."""
    python = python_for(LINUX)
    runs = [
        merging.run_on(python, site, _TIMED_IMPORT, *libraries, **variables).succeeded()
        for _ in range(_IMPORTS)
    ]
    return statistics.median(float(outcome.lines[-1]) for outcome in runs)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        print(*import_times(Path(folder)), "", sep="\n")
    runs = int(sys.argv[1]) if sys.argv[1:] else _RUNS
    for line in merging_times(runs):
        print(line, flush=True)


if __name__ == "__main__":
    main()
