"""A macOS repair, beside delocate and repairwheel. The target holds for the faster of the two."""

from __future__ import annotations

import os
from collections.abc import Iterator
from unittest.mock import patch

from benchmarks.measure import OUTPUT
from benchmarks.races import Race, Result
from tests.support.delocated import peers, unrepaired
from tests.support.macos import with_apple_tools
from tests.support.published import published_wheel

_TARGET = 5


class _WithApplesTools(Race):
    """They are on PATH only for this race, as their `ld` and `strip` would hide the host's."""

    def run(self, runs: int) -> Result:
        path = os.pathsep.join([with_apple_tools()["PATH"], str(peers())])
        with patch.dict(os.environ, PATH=path):
            return super().run(runs)


def macos_races() -> Iterator[Race]:
    wheel = unrepaired(published_wheel("opencv-python", "macos"))
    ours = ["repair", wheel, "-w", OUTPUT]
    for theirs in (
        ["delocate-wheel", wheel, "-w", OUTPUT],
        ["repairwheel", wheel, "-o", OUTPUT, "-l", wheel.parent / "lib"],
    ):
        peer = str(theirs[0]).removesuffix("-wheel")
        yield _WithApplesTools(f"repair OpenCV, macOS, {peer}", _TARGET, ours, theirs)
