"""The same work for wheelkit and for a peer."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks import inputs
from benchmarks.measure import OUTPUT, Measurement, measure
from benchmarks.sizes import BEFORE_TURING
from tests.support.processes import run
from tests.support.published import published_wheel
from tests.support.targets import LINUX

_REAL = ("onnxruntime-gpu", "cupy-cuda12x")
_PLAT = "--plat=manylinux_2_28_x86_64"
_NOT_BUNDLED_ON_LINUX = [f"--exclude={glob}" for glob in ("libcu*", "libnv*", "libnccl*")]
_NOT_BUNDLED_ON_WINDOWS = "--exclude=msvcp140_1.dll:nv*.dll:cu*.dll"
_THREE_CHECKERS = 'twine check "$@"; pydistcheck "$@"; abi3audit "$@"'


@dataclass(frozen=True)
class Race:
    work: str
    # The speed that wheelkit aims for, in multiples of the peer's.
    target: float
    ours: Sequence[object]
    theirs: Sequence[object]
    # Checkers exit with 1 when they find something.
    statuses: Sequence[int] = (0,)
    # The peer's name, where its command does not start with it.
    peer: str = ""
    # The wheel whose floor takes turns with the two.
    floor_of: Path | None = None

    def run(self, runs: int) -> Result:
        commands = [["wheelkit", *self.ours], self.theirs]
        if self.floor_of:
            commands.append([sys.executable, Path(__file__).with_name("floor.py"), self.floor_of])
        return Result(self, *measure(commands, runs, self.statuses))

    def phases(self) -> list[float]:
        """Of the quickest of three more runs."""
        program, runs = Path(__file__).with_name("phases.py"), []
        for _ in range(3):
            with tempfile.TemporaryDirectory() as folder:
                arguments = [folder if each == OUTPUT else each for each in self.ours]
                (line,) = run([sys.executable, program, *arguments], cwd=Path(folder)).lines
            runs.append(list(map(float, line.split())))
        return min(runs, key=sum)


@dataclass(frozen=True)
class Result:
    race: Race
    ours: Measurement
    theirs: Measurement
    floor: Measurement | None = None

    @property
    def ratio(self) -> float:
        return self.theirs.seconds / self.ours.seconds


def _bundling(work: str, target: float, wheel: Path, libraries: Path) -> Race:
    shared = ["repair", wheel, "-w", OUTPUT]
    theirs = ["auditwheel", *shared, "--ldpaths", libraries]
    return Race(work, target, [*shared, "--add-path", libraries], theirs)


def races() -> Iterator[Race]:
    for name in _REAL:
        wheel = published_wheel(name, LINUX)
        shared = ["repair", wheel, "-w", OUTPUT, _PLAT]
        ours, theirs = [*shared, "--lazy-plugins"], ["auditwheel", *shared, *_NOT_BUNDLED_ON_LINUX]
        yield Race(f"repair {name}, Linux", 10, ours, theirs, floor_of=wheel)
    yield Race("prune cupy-cuda12x, Linux", 1, [*shared, *BEFORE_TURING], theirs)
    for name in _REAL:
        wheel = inputs.unrepaired_windows_wheel(name)
        shared = ["repair", wheel, "-w", OUTPUT, "--add-path", inputs.microsoft_runtime()]
        ours, theirs = [*shared, "--lazy-plugins"], ["delvewheel", *shared, _NOT_BUNDLED_ON_WINDOWS]
        yield Race(f"repair {name}, Windows", 8, ours, theirs, floor_of=wheel)
    large = inputs.linking_large_library(), inputs.large_library()
    yield _bundling("bundle a 106 MB library", 4, *large)
    for name in _REAL:
        shared = ["show", published_wheel(name, LINUX)]
        yield Race(f"show {name}, Linux", 2, shared, ["auditwheel", *shared])
    for name in _REAL:
        shared = ["show", inputs.unrepaired_windows_wheel(name)]
        yield Race(f"show {name}, Windows", 1, shared, ["delvewheel", *shared])
    wheel = published_wheel("onnxruntime-gpu", LINUX)
    yield Race("check onnxruntime-gpu, Linux", 5, ["check", wheel], ["pydistcheck", wheel], (0, 1))
    forty = sorted(inputs.forty_wheels().glob("*.whl"))
    ours, theirs = ["check", "--release", *forty], ["sh", "-c", _THREE_CHECKERS, "-", *forty]
    yield Race("check a release of 40 wheels", 5, ours, theirs, (0, 1), "all three checkers")
    yield _bundling("repair a tiny wheel", 2, inputs.linking(1), inputs.linking(1).parent)
    shared = ["repair", inputs.linking_system_library(), "-w", OUTPUT]
    yield Race("repair a tiny wheel, system library", 1, shared, ["auditwheel", *shared])
    crowded = inputs.linking(1, members=50_000)
    yield _bundling("repair 50,000 members", 5, crowded, crowded.parent)
