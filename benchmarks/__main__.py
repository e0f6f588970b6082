"""Runs the benchmarks and prints Markdown tables."""

import argparse
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from itertools import chain
from pathlib import Path

from benchmarks import growth, races, sizes, targets
from benchmarks.bound_call import nanoseconds_per_call
from benchmarks.chart import chart
from benchmarks.macos import macos_races
from benchmarks.tables import PAGE, table, with_part
from tests.support.targets import PYTHON_TARGETS


def _floor(arguments: argparse.Namespace) -> str:
    return targets.beside_the_floor(arguments.runs, arguments.only, arguments.older)


def _phases(arguments: argparse.Namespace) -> str:
    return targets.phases(arguments.only)


def _peers(arguments: argparse.Namespace) -> str:
    chosen = (race for race in chain(races.races(), macos_races()) if arguments.only in race.work)
    results = [race.run(arguments.runs) for race in chosen]
    if arguments.write:
        PAGE.with_name("performance.svg").write_text(chart(results), encoding="utf-8")
    return races.as_table(results)


def _calls(arguments: argparse.Namespace) -> str:
    rows = []
    for target in PYTHON_TARGETS:
        eager, lazy = nanoseconds_per_call(target)
        rows.append([target, f"{eager:.2f}", f"{lazy:.2f}", f"{lazy - eager:.2f}"])
    return table(["Platform", "Eager call, ns", "Bound lazy call, ns", "Added"], rows)


def _printed_by(module: str, arguments: argparse.Namespace) -> str:
    command = [sys.executable, "-m", f"benchmarks.{module}"]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


# Each part gives the tables that stand between the page's markers of the same name.
_PARTS: dict[str, Callable[[argparse.Namespace], str]] = {
    "floor": _floor,
    "phases": _phases,
    "tiny": lambda arguments: races.tiny_wheels(),
    "peers": _peers,
    "growth": lambda arguments: growth.growth(),
    "memory": lambda arguments: growth.peaks(),
    "sizes": lambda arguments: sizes.savings(),
    "calls": _calls,
    "merge": partial(_printed_by, "merge"),
    "doctor": partial(_printed_by, "doctor"),
}
# These download gigabytes that the tests do not have, so they run only when they are named.
_ON_REQUEST = ("merge", "doctor")


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument(
        "--part", choices=_PARTS, action="append", help="default: all but merge and doctor"
    )
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="the rows of floor, phases and peers with this"
    )
    parser.add_argument("--runs", type=int, default=5, help="the quickest counts; default: 5")
    parser.add_argument(
        "--older",
        type=Path,
        metavar="DIR",
        help="a checkout of another commit, with its hook built, to take turns in repairing torch",
    )
    parser.add_argument("--write", action="store_true", help=f"put the tables into {PAGE.name}")
    arguments = parser.parse_args()
    if arguments.write and arguments.only:
        parser.error("--write needs whole tables, so it cannot be combined with --only")
    if arguments.older and not (arguments.older / "wheelkit").is_dir():
        parser.error(f"{arguments.older} is no checkout of wheelkit")
    return arguments


def main() -> None:
    arguments = _parse()
    for name in arguments.part or [name for name in _PARTS if name not in _ON_REQUEST]:
        tables = _PARTS[name](arguments)
        print(tables, flush=True)
        if arguments.write:
            page = with_part(PAGE.read_text(encoding="utf-8"), name, tables)
            PAGE.write_text(page, encoding="utf-8", newline="\n")


main()
