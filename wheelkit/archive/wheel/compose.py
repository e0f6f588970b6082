"""Write a new wheel from members of another, which are copied without being recompressed."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import BinaryIO

from wheelkit.archive.changes import Written
from wheelkit.archive.deflate.compress import DEFAULT_LEVEL
from wheelkit.archive.filename import WheelName
from wheelkit.archive.problems import writing
from wheelkit.archive.wheel.assemble import Assembler
from wheelkit.archive.wheel.member_order import plan_changed, plan_unchanged
from wheelkit.archive.wheel.ratio import share_out, write_within_ratio
from wheelkit.archive.wheel.reader import Wheel
from wheelkit.archive.wheel.record import Row, render_record
from wheelkit.archive.wheel.write import read_back
from wheelkit.archive.workers import Tally
from wheelkit.core.writing import staged


def compose_wheel(
    folder: Path,
    filename: WheelName,
    source: Wheel,
    members: Iterable[str],
    dist_info: str,
    files: Mapping[str, bytes],
) -> Path:
    """Writes these members of `source`, then `files` into `dist_info`, and then a new RECORD."""
    final = folder / str(filename)
    record = f"{dist_info}/RECORD"
    plans = []
    for name in members:
        copy = plan_unchanged(source, name)
        if dist_info != source.dist_info:
            copy = copy._replace(member=copy.member._replace(name=in_data_of(dist_info, name)))
        plans.append(copy)
    for name, content in files.items():
        plans.append(plan_changed(source, f"{dist_info}/{name}", Written(content)))

    source.verified_hashes(None)  # before anything is created

    def write(file: BinaryIO, uncompressed: int) -> int:
        with Assembler(file, DEFAULT_LEVEL, 1, Tally(None)) as assembler:
            rows = [*assembler.add(plans, share_out(uncompressed, plans)), Row(record, "", "")]
            assembler.add([plan_changed(source, record, Written(render_record(rows)))])
            return assembler.finish()

    with writing(final.name, folder, "TMPDIR"), staged(final) as (temporary,):
        write_within_ratio(temporary, write)
        read_back(temporary, record, final)
    return final


def in_data_of(dist_info: str, member: str) -> str:
    """Returns the member's path in the wheel that has this `.dist-info` folder.

    Installers want `.data` to be named like `.dist-info`. So for b-1.dist-info, a-1.data/scripts/x
    becomes b-1.data/scripts/x. Paths outside `.data` stay the same.
    """
    top, slash, rest = member.partition("/")
    if not (slash and top.endswith(".data")):
        return member
    return f"{dist_info.removesuffix('.dist-info')}.data/{rest}"
