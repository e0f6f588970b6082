"""Runs the benchmarks and prints Markdown tables."""

from __future__ import annotations

import argparse
from itertools import chain
from pathlib import Path

from benchmarks.bound_call import nanoseconds_per_call
from benchmarks.chart import chart
from benchmarks.growth import growth, peaks
from benchmarks.macos import macos_races
from benchmarks.measure import Measurement
from benchmarks.phases import PHASES
from benchmarks.races import Result, races
from benchmarks.sizes import savings
from tests.support.targets import PYTHON_TARGETS


def _row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def _heading(*cells: str) -> None:
    print()
    _row(*cells)
    print("|---" * len(cells) + "|")


def _print_races(only: str, runs: int) -> list[Result]:
    _heading(
        *("Work", "Peer", "Peer s", "wheelkit s", "Speed", "Target"),
        *("Peer MB", "wheelkit MB", "Output size"),
    )
    results = []
    for race in chain(races(), macos_races()):
        if only in race.work:
            results.append(result := race.run(runs))
            ours, theirs = result.ours, result.theirs
            _row(
                *(
                    race.work,
                    race.peer or race.theirs[0],
                    f"{theirs.seconds:.2f}",
                    f"{ours.seconds:.2f}",
                ),
                *(f"{result.ratio:.1f}x", f"{race.target}x"),
                *(f"{theirs.megabytes:.0f}", f"{ours.megabytes:.0f}"),
                f"{ours.output_size / theirs.output_size - 1:+.1%}" if theirs.output_size else "",
            )
    return results


def _print_floors(results: list[Result]) -> None:
    _heading("Work", "Floor s", "wheelkit s", "Times the floor", "Target", "Floor's CPU s")
    for race, ours, floor in ((r.race, r.ours, r.floor) for r in results if r.floor):
        ratio = f"{ours.seconds / floor.seconds:.1f}x"
        _row(
            race.work,
            f"{floor.seconds:.2f}",
            f"{ours.seconds:.2f}",
            ratio,
            "1.5x",
            f"{floor.cpu_seconds:.2f}",
        )
    _heading("CPU seconds", *PHASES)
    for race in (r.race for r in results if r.floor or r.race.work == "repair a tiny wheel"):
        _row(race.work, *(f"{each:.2f}" for each in race.phases()))


def _print_growth(runs: int) -> None:
    _heading("Input", "Seconds", "CPU seconds", "Peak MB")
    for title, *measurements in growth(runs):
        _print_costs(title, measurements)
    for title, measurement in peaks(runs):
        _print_costs(title, [measurement])


def _print_costs(title: str, measurements: list[Measurement]) -> None:
    _row(
        title,
        " to ".join(f"{each.seconds:.2f}" for each in measurements),
        " to ".join(f"{each.cpu_seconds:.2f}" for each in measurements),
        " to ".join(f"{each.megabytes:.0f}" for each in measurements),
    )


def _print_sizes() -> None:
    _heading("Wheel", "Published", "Stripped", "Pruned", "Compressed and stripped")
    for title, published, *repairs in savings():
        cells = (
            f"{r.output_size / 1e6:.1f} ({r.seconds:.0f} s, {r.megabytes:.0f} MB)" for r in repairs
        )
        _row(title, f"{published / 1e6:.1f}", *cells)


def _print_calls() -> None:
    _heading("Platform", "Eager call, ns", "Bound lazy call, ns", "Added")
    for target in PYTHON_TARGETS:
        eager, lazy = nanoseconds_per_call(target)
        _row(target, f"{eager:.2f}", f"{lazy:.2f}", f"{lazy - eager:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument(
        "--part", choices=["races", "growth", "sizes", "calls"], help="default: all"
    )
    parser.add_argument("--only", default="", metavar="TEXT", help="races whose name holds this")
    parser.add_argument("--runs", type=int, default=3, help="the quickest counts; default: 3")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="write the races as SVG")
    arguments = parser.parse_args()
    if arguments.part in (None, "races"):
        results = _print_races(arguments.only, arguments.runs)
        _print_floors(results)
        if arguments.chart and results:
            arguments.chart.write_text(chart(results), encoding="utf-8")
    if arguments.part in (None, "growth"):
        _print_growth(arguments.runs)
    if arguments.part in (None, "sizes"):
        _print_sizes()
    if arguments.part in (None, "calls"):
        _print_calls()


main()
