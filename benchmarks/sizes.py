"""What each option saves on published wheels, and what that costs."""

from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.measure import OUTPUT, Measurement, measure
from tests.support.published import published_wheel
from tests.support.targets import LINUX, WINDOWS

BEFORE_TURING = ["--drop-arch=sm_5?,sm_6?,sm_70"]
# Each with the architectures that it might do without.
_WHEELS = [
    ("cupy-cuda12x", LINUX, BEFORE_TURING),
    ("cupy-cuda12x", WINDOWS, BEFORE_TURING),
    ("faiss-gpu-cu12", LINUX, ["--drop-arch=sm_70"]),
    ("xgboost", LINUX, ["--drop-arch=sm_75,sm_86"]),
    ("onnxruntime-gpu", LINUX, ["--drop-arch=sm_75,sm_86,sm_89"]),
]


class Savings(NamedTuple):
    title: str
    published: int
    stripped: Measurement
    pruned: Measurement
    compressed: Measurement


def savings() -> Iterator[Savings]:
    for name, target, dropping in _WHEELS:
        wheel = published_wheel(name, target)
        repair = ["wheelkit", "repair", wheel, "-w", OUTPUT]
        options = [["--strip"], dropping, ["--compress-kernels", "--strip"]]

        found = measure([[*repair, *each] for each in options], runs=1)
        title = f"{name} {wheel.name.split('-')[1]}, {target.pick(elf='Linux', pe='Windows')}"
        yield Savings(title, wheel.stat().st_size, *found)
