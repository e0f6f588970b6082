"""What it costs to load each of the catalog's libraries, which decides whether it is `cheap`.

    python -m benchmarks.load_costs FOLDER...

It measures every library that it finds under the folders, such as a site-packages with NVIDIA's
wheels. It runs on Linux, and needs no GPU.
"""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from wheelkit.catalog import Library, load_catalog

_RUNS = 7
# A GPU module has loaded the C++ runtime anyway.
_MEASURE = """
import ctypes, os, sys, time

def mapped_and_resident_bytes():
    with open("/proc/self/statm") as status:
        return [int(pages) * os.sysconf("SC_PAGE_SIZE") for pages in status.read().split()[:2]]

ctypes.CDLL("libstdc++.so.6")
before, start = mapped_and_resident_bytes(), time.perf_counter()
ctypes.CDLL(sys.argv[1])
seconds = time.perf_counter() - start
print(seconds, *(now - then for now, then in zip(mapped_and_resident_bytes(), before)))
"""


class Cost(NamedTuple):
    seconds: float
    mapped_bytes: float
    resident_bytes: float


def cost_of(file: Path, search_path: str) -> Cost | None:
    """The quickest of several loads, each in a new process; None if it fails."""
    command = [sys.executable, "-c", _MEASURE, str(file)]
    variables = {**os.environ, "LD_LIBRARY_PATH": search_path}
    costs = []
    for _ in range(_RUNS):
        run = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
        if run.returncode:
            return None
        costs.append(Cost(*map(float, run.stdout.split())))
    return min(costs)


def main() -> None:
    catalog = load_catalog()
    files: dict[Library, list[Path]] = {}
    for folder in sys.argv[1:]:
        for file in sorted(Path(folder).absolute().rglob("*.so*")):
            library = catalog.match(file.name, "elf")
            if library and library.gpu and "stubs" not in file.parts:
                files.setdefault(library, []).append(file)
    folders = {str(file.parent) for copies in files.values() for file in copies}
    search_path = os.pathsep.join(sorted(folders))

    print("| Library | Milliseconds | Mapped MB | Resident MB | Cheap |\n|---|---|---|---|---|")
    for library in filter(files.__contains__, catalog.libraries):
        # An entry may stand for several files, and the dearest decides.
        costs = [cost for file in files[library] if (cost := cost_of(file, search_path))]
        if costs:
            seconds, mapped, resident = max(costs)
            verdict = "yes" if library.is_cheap else "no"
            figures = f"{1000 * seconds:.1f} | {mapped / 1e6:.0f} | {resident / 1e6:.1f}"
            print(f"| `{library.name}` | {figures} | {verdict} |")


if __name__ == "__main__":
    main()
