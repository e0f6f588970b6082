"""Time and memory at one size and at ten times that size."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from benchmarks import inputs
from benchmarks.measure import OUTPUT, Measurement, measure
from tests.support.published import published_wheel
from tests.support.targets import LINUX


def _repair(wheel: Path, *options: str) -> list[object]:
    folders = ["--add-path", wheel.parent, "--add-path", inputs.linking(1).parent]
    return ["wheelkit", "repair", wheel, "-w", OUTPUT, *folders, *options]


def growth(runs: int) -> Iterator[tuple[str, Measurement, Measurement]]:
    for title, small, large, options in [
        ("0.5 to 5 GiB (ZIP64)", inputs.stored(512), inputs.stored(5120), ()),
        (
            "5,000 to 50,000 members",
            inputs.linking(1, members=5_000),
            inputs.linking(1, members=50_000),
            (),
        ),
        (
            "2,000 to 20,000 lazy symbols",
            inputs.linking(1, symbols=2_000),
            inputs.linking(1, symbols=20_000),
            ("--lazy", "libpart*"),
        ),
        ("30 to 300 bundled libraries", inputs.linking(30), inputs.linking(300), ()),
    ]:
        before, after = measure([_repair(small, *options), _repair(large, *options)], runs)
        yield title, before, after


def torch(runs: int) -> Measurement:
    wheel = published_wheel("torch", LINUX)
    return measure([["wheelkit", "repair", wheel, "-w", OUTPUT, "--lazy-plugins"]], runs)[0]
