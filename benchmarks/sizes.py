"""What each option saves on published wheels, and what that costs."""

from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.measure import OUTPUT, Measurement, measure
from tests.support.published import published_wheel
from tests.support.targets import LINUX, WINDOWS

BEFORE_TURING = ("--drop-arch=sm_[356]?", "--drop-arch=sm_7[02]")
_WHEELS = [("cupy-cuda12x", LINUX), ("cupy-cuda12x", WINDOWS), ("onnxruntime-gpu", LINUX)]
_WHEELS += [("onnxruntime-gpu", WINDOWS), ("faiss-gpu-cu12", LINUX), ("xgboost", LINUX)]


class Savings(NamedTuple):
    title: str
    published: int
    stripped: Measurement
    pruned: Measurement
    compressed: Measurement


def savings() -> Iterator[Savings]:
    for name, target in _WHEELS:
        wheel = published_wheel(name, target)
        repair = ["wheelkit", "repair", wheel, "-w", OUTPUT, "--exclude=*140*.dll"]
        options = [["--strip"], BEFORE_TURING, ["--compress-kernels", "--strip"]]
        # A refusal has no output, and is printed as such.
        found = measure([[*repair, *each] for each in options], runs=1, statuses=(0, 1, 2))
        title = f"{name} {wheel.name.split('-')[1]}, {target.pick(elf='Linux', pe='Windows')}"
        yield Savings(title, wheel.stat().st_size, *found)
