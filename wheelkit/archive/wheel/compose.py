"""Write a new wheel from members of others, which are copied without being recompressed."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from wheelkit.archive.changes import Written
from wheelkit.archive.deflate.compress import DEFAULT_LEVEL
from wheelkit.archive.filename import WheelName
from wheelkit.archive.problems import writing
from wheelkit.archive.wheel.assemble import Assembler
from wheelkit.archive.wheel.member_order import plan_changed, plan_unchanged
from wheelkit.archive.wheel.output import staged
from wheelkit.archive.wheel.reader import Wheel
from wheelkit.archive.wheel.record import Row, render_record
from wheelkit.archive.wheel.write import read_back
from wheelkit.archive.workers import Tally, Workers


def compose_wheel(
    folder: Path,
    filename: WheelName,
    taken: Mapping[Wheel, Iterable[str]],
    dist_info: str,
    files: Mapping[str, bytes],
) -> Path:
    """`files` go into `dist_info`, with a new RECORD. They are dated like the last wheel's."""
    final, rows, record = folder / str(filename), list[Row](), f"{dist_info}/RECORD"
    first, last = next(iter(taken)), list(taken)[-1]
    with writing(final.name, folder, "-w"), staged(final) as temporary:
        with temporary.open("xb") as file, Workers(1) as workers:
            assembler = Assembler(file, first.source, {}, DEFAULT_LEVEL, workers, Tally(None))
            for wheel, names in taken.items():
                assembler.source, assembler.old_hashes = wheel.source, wheel.verified_hashes(None)
                rows += assembler.add([plan_unchanged(wheel.members[name]) for name in names])
            new = {f"{dist_info}/{name}": Written(content) for name, content in files.items()}
            rows += assembler.add([plan_changed(last, *each) for each in new.items()])
            listing = Written(render_record([*rows, Row(record, "", "")]))
            assembler.add([plan_changed(last, record, listing)])
            assembler.finish()
        read_back(temporary, record, final)
    return final
