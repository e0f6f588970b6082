"""Write a new wheel from the members of several others, compressing only what has changed."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import BinaryIO, NamedTuple

from wheelkit.archive.changes import Written
from wheelkit.archive.deflate.compress import DEFAULT_LEVEL
from wheelkit.archive.filename import WheelName
from wheelkit.archive.layout import check_names
from wheelkit.archive.problems import reading, writing
from wheelkit.archive.wheel.assemble import Assembler
from wheelkit.archive.wheel.member_order import Planned, plan_changed, plan_unchanged
from wheelkit.archive.wheel.ratio import share_out, write_within_ratio
from wheelkit.archive.wheel.reader import Wheel
from wheelkit.archive.wheel.record import Row, render_record
from wheelkit.archive.wheel.write import read_back
from wheelkit.archive.workers import Tally
from wheelkit.core.writing import staged


class Piece(NamedTuple):
    """Where a member of the new wheel comes from."""

    wheel: Wheel
    member: str
    # What takes the place of that member's content. With this, the member need not exist.
    written: Written | None = None


def combine_wheels(
    folder: Path,
    filename: WheelName,
    members: Mapping[str, Piece],
    *,
    jobs: int | None = None,
    level: int | None = None,
    meanwhile: Callable[[], None] | None = None,
) -> Path:
    """Writes the members under their new names, and then a RECORD. Returns the wheel's path.

    The members are sorted by name, with `.dist-info` last, so their order here does not matter.
    `meanwhile` runs on this thread while others hash and copy; if it raises, no wheel appears.
    """
    final = folder / str(filename)
    dist_info = f"{filename.distribution}-{filename.version}.dist-info/"
    record = f"{dist_info}RECORD"
    with reading(final):
        check_names(members.keys())
    names = sorted(members, key=lambda name: (name.startswith(dist_info), name))
    plans = [_planned(name, members[name]) for name in names]
    wheels = list(dict.fromkeys(piece.wheel for piece in members.values()))
    level = DEFAULT_LEVEL if level is None else level

    def write(file: BinaryIO, uncompressed: int) -> int:
        is_repeat = uncompressed > 0
        with Assembler(file, level, jobs, Tally(None)) as assembler:
            shares = share_out(uncompressed, plans)
            rows = assembler.add(plans, shares, None if is_repeat else meanwhile)
            content = render_record([*rows, Row(record, "", "")])
            assembler.add([plan_changed(wheels[0], record, Written(content))])
            return assembler.finish()

    with writing(final.name, folder, "TMPDIR"), staged(final) as (temporary,):
        try:
            with reading(final):
                write_within_ratio(temporary, write)
        finally:
            # An input that has changed also explains any error in reading it.
            _require_unchanged(wheels)
        read_back(temporary, record, final)
    return final


def _require_unchanged(wheels: Iterable[Wheel]) -> None:
    for wheel in wheels:
        with reading(wheel.path):
            wheel.source.check_unchanged()


def _planned(name: str, piece: Piece) -> Planned:
    if piece.written is None:
        plan = plan_unchanged(piece.wheel, piece.member)
    else:
        plan = plan_changed(piece.wheel, piece.member, piece.written)
    return plan._replace(member=plan.member._replace(name=name))
