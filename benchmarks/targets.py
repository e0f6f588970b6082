"""The large GPU wheels beside their floor, with default options."""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile

from benchmarks import inputs
from benchmarks.measure import OUTPUT, Measurement, measure
from benchmarks.phases import PHASES
from benchmarks.tables import Row, table, verdict
from tests.support.processes import run
from tests.support.published import published_wheel
from tests.support.targets import LINUX

_FLOOR = Path(__file__).with_name("floor.py")
_FILE_WORK = Path(__file__).with_name("file_work.py")
_PHASES = Path(__file__).with_name("phases.py")
# `check` exits with 1 when it finds an error, as it does in a wheel that is not repaired yet.
_STATUSES = (0, 1)


class _Case(NamedTuple):
    title: str
    wheel: Path
    # The most that a repair should take, in multiples of the floor's wall time.
    target: int
    options: Sequence[object] = ()

    @property
    def repair(self) -> list[object]:
        return self.repair_into(OUTPUT)

    def repair_into(self, folder: object) -> list[object]:
        return ["repair", self.wheel, "-w", folder, *self.options]


class _Times(NamedTuple):
    floor: Measurement
    file_work: Measurement
    repair: Measurement
    check: Measurement
    show: Measurement
    older_repair: Measurement | None = None


def _cases() -> Iterator[_Case]:
    for name in ("cupy-cuda12x", "onnxruntime-gpu"):
        yield _Case(f"{name}, Linux", published_wheel(name, LINUX), 2)
        runtime = ("--add-path", inputs.microsoft_runtime())
        yield _Case(f"{name}, Windows", inputs.unrepaired_windows_wheel(name), 2, runtime)
    yield _Case("torch, Linux", published_wheel("torch", LINUX), 3)


def beside_the_floor(runs: int, only: str, older: Path | None) -> str:
    """`older` is a checkout of another commit, whose repair of torch takes turns with the rest."""
    results = [(case, _measure(case, runs, older)) for case in _cases() if only in case.title]
    repairs = ["Wheel", "Floor s", "`repair` s", "Times the floor", "Target", "Met", "Peak MB"]
    readings = ["Wheel", "`repair` s", "`check` s", "`show` s", "Neither is slower", "Peak MB"]
    room = ["Seconds", "The target allows", "File work", "Left for the rest", "The rest takes"]
    tables = [
        table(repairs, [_repair_row(case, times) for case, times in results]),
        table(readings, [_reading_row(case, times) for case, times in results]),
        table(room, [_room_row(case, times) for case, times in results]),
    ]
    for case, times in results:
        if older and times.older_repair:
            tables.append(_beside_older(case, times, times.older_repair, older))
    return "\n".join(tables)


def _measure(case: _Case, runs: int, older: Path | None) -> _Times:
    commands: list[list[object]] = [
        [sys.executable, _FLOOR, case.wheel],
        [sys.executable, _FILE_WORK, case.wheel, OUTPUT, *_edited_members(case)],
        ["wheelkit", *case.repair],
        ["wheelkit", "check", case.wheel],
        ["wheelkit", "show", case.wheel],
    ]
    if older and case.title.startswith("torch"):
        python = ["env", f"PYTHONPATH={older.absolute()}", sys.executable]
        commands.append([*python, "-m", "wheelkit", *case.repair])
    times = _Times(*measure(commands, runs, _STATUSES))
    for repair in (times.repair, times.older_repair):
        if repair and not repair.output_size:
            raise SystemExit(f"A repair of {case.wheel.name} wrote no wheel.")
    return times


def _edited_members(case: _Case) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        arguments = case.repair_into(folder)
        run([sys.executable, "-m", "wheelkit", *arguments], cwd=Path(folder)).succeeded()
        (repaired,) = Path(folder).glob("*.whl")
        with ZipFile(case.wheel) as before, ZipFile(repaired) as after:
            new_crcs = {member.filename: member.CRC for member in after.infolist()}
            return [
                member.filename
                for member in before.infolist()
                if member.filename in new_crcs and new_crcs[member.filename] != member.CRC
            ]


def _room_row(case: _Case, times: _Times) -> Row:
    allowed = case.target * times.floor.seconds
    files = times.file_work.seconds
    seconds = (allowed, files, allowed - files, times.repair.seconds - files)
    return [case.title, *(f"{each:.2f}" for each in seconds)]


def _repair_row(case: _Case, times: _Times) -> Row:
    ratio = times.repair.seconds / times.floor.seconds
    return [
        case.title,
        f"{times.floor.seconds:.2f}",
        f"{times.repair.seconds:.2f}",
        f"{ratio:.1f}",
        case.target,
        verdict(ratio <= case.target),
        f"{times.repair.megabytes:.0f}",
    ]


def _reading_row(case: _Case, times: _Times) -> Row:
    repair, check, show = times.repair, times.check, times.show
    return [
        case.title,
        *(f"{command.seconds:.2f}" for command in (repair, check, show)),
        verdict(max(check.seconds, show.seconds) <= repair.seconds),
        f"{max(check.megabytes, show.megabytes):.0f}",
    ]


def _beside_older(case: _Case, times: _Times, older: Measurement, checkout: Path) -> str:
    heading = ["CPU seconds", "Floor", f"`repair` at {checkout.name}", "`repair` now", "No more"]
    seconds = [f"{taken.cpu_seconds:.1f}" for taken in (times.floor, older, times.repair)]
    is_met = times.repair.cpu_seconds <= older.cpu_seconds
    return table(heading, [[case.title, *seconds, verdict(is_met)]])


def phases(only: str) -> str:
    """The CPU seconds of each phase of one more repair of each wheel."""
    rows = []
    for case in _cases():
        if only not in case.title:
            continue
        with tempfile.TemporaryDirectory() as folder:
            arguments = case.repair_into(folder)
            (line,) = run([sys.executable, _PHASES, *arguments], cwd=Path(folder)).lines
        rows.append([case.title, *(f"{float(seconds):.2f}" for seconds in line.split())])
    return table(["CPU seconds", *PHASES], rows)
