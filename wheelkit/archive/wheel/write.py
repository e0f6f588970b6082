"""Write a changed copy of a wheel."""

from collections.abc import Callable, Mapping
from contextlib import closing
from itertools import chain
from pathlib import Path

from wheelkit.archive.changes import Change, Removed, Written
from wheelkit.archive.deflate.compress import DEFAULT_LEVEL
from wheelkit.archive.deflate.decompress import content_chunks
from wheelkit.archive.filename import WheelName
from wheelkit.archive.problems import ArchiveError, ProblemKind, reading, writing
from wheelkit.archive.wheel.assemble import Assembler
from wheelkit.archive.wheel.member_order import (
    keeps_record,
    plan_changed,
    plan_members,
    plan_unchanged,
)
from wheelkit.archive.wheel.output import require_writable, staged, would_overwrite_input
from wheelkit.archive.wheel.reader import Wheel
from wheelkit.archive.wheel.record import Record, Row, render_record
from wheelkit.archive.workers import Tally, Workers, usable_cores
from wheelkit.archive.zip.framing import inspect_framing
from wheelkit.archive.zip.source import Source
from wheelkit.core.errors import OutputError, UsageError

# Each compressing thread takes about 7 MB.
_MOST_JOBS = 6


def write_wheel(
    wheel: Wheel,
    changes: Mapping[str, Change],
    folder: Path,
    filename: WheelName,
    *,
    jobs: int | None = None,
    level: int | None = None,
    progress: Callable[[int], None] | None = None,
    meanwhile: Callable[[], None] | None = None,
) -> Path:
    """Write `wheel` with `changes` to `folder / filename` and return that path.

    The input is verified first, unless `Wheel.unpack` has done so. `level` applies only to what
    has to be compressed. `progress` gets the running total of the input's compressed bytes.
    `meanwhile` runs on this thread while others hash the changes; if it raises, no wheel appears.
    """
    if level is None:
        level = DEFAULT_LEVEL
    elif not 0 <= level <= 9:
        raise UsageError(f"There is no compression level {level}.", "Choose one from 0 to 9.")
    wheel.verified_hashes(jobs)  # before anything is created
    final = folder / str(filename)
    with (
        reading(wheel.path),
        writing(final.name, folder, "TMPDIR"),
        staged(final, wheel.source) as temporary,
    ):
        with (
            temporary.open("xb") as file,
            Workers(min(jobs or usable_cores(), _MOST_JOBS)) as workers,
        ):
            # No variable holds the assembler, so that it is freed before the output is read back.
            _assemble(
                Assembler(
                    file, wheel.source, wheel.verified_hashes(jobs), level, workers, Tally(progress)
                ),
                wheel,
                changes,
                meanwhile,
            )
        wheel.source.check_unchanged()
        record_name = wheel.record.name
        wheel.forget_record()
        read_back(temporary, record_name, final)
    return final


def check_changes(wheel: Wheel, changes: Mapping[str, Change], final: Path) -> None:
    """Raise what `write_wheel` would, as far as that is known without writing."""
    with reading(wheel.path):
        plan_members(wheel, changes)
    if changes and wheel.source.is_at(final):
        raise would_overwrite_input(final)
    with writing(final.name, final.parent, "-w"):
        require_writable(final)


def _assemble(
    assembler: Assembler,
    wheel: Wheel,
    changes: Mapping[str, Change],
    meanwhile: Callable[[], None] | None,
) -> None:
    rows = assembler.add(plan_members(wheel, changes), meanwhile)
    name = wheel.record.name
    if keeps_record(wheel, changes):
        record = plan_unchanged(wheel.members[name])
    else:
        own_row = Row(name, "", "")
        content = render_record(chain(rows, [own_row]))
        record = plan_changed(wheel, name, Written(content))
    assembler.add([record])
    assembler.finish()
    removed = (wheel.members[name] for name in changes if isinstance(changes[name], Removed))
    assembler.progress.advance(sum(member.compressed_size for member in removed))


def read_back(path: Path, record_name: str, final: Path) -> None:
    """Check the framing of what reached the disk, and its names and sizes against its RECORD."""
    with closing(Source(path)) as source:
        framing, members = inspect_framing(source)
        # The ratio is a property of the content, which is not the writer's to change.
        problems = [item for item in framing if item.kind is not ProblemKind.COMPRESSION_RATIO]
        if not problems:
            try:
                content = b"".join(content_chunks(source, members[record_name]))
                problems += Record(record_name, content, with_digests=False).problems(members)
            except ArchiveError as error:
                problems.append(error.problem)
    if problems:
        raise OutputError(
            f"The new {final.name} failed its check and was discarded: {problems[0].message}",
            "Try again; if it fails the same way, report it as a bug in wheelkit.",
        )
