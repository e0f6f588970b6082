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
            "10,000 to 100,000 members",
            inputs.linking(1, members=10_000),
            inputs.linking(1, members=100_000),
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


def peaks(runs: int) -> Iterator[tuple[str, Measurement]]:
    """What takes the most memory, with more threads than most machines give."""
    torch, cupy = (published_wheel(name, LINUX) for name in ("torch", "cupy-cuda12x"))
    library = ("--add-path", str(inputs.large_library()))
    for title, command in {
        "torch, `--lazy-plugins`": ["repair", torch, "--lazy-plugins"],
        "a 106 MB library bundled": ["repair", inputs.linking_large_library(), *library],
        "CuPy, `--compress-kernels --strip`": ["repair", cupy, "--compress-kernels", "--strip"],
    }.items():
        yield f"{title}, 16 jobs", measure([["wheelkit", *command, "-w", OUTPUT, "-j16"]], runs)[0]
