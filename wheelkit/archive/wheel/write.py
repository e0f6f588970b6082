"""Write a changed copy of a wheel."""

from collections.abc import Callable, Mapping
from contextlib import closing
from itertools import chain
from pathlib import Path
from sys import intern
from typing import BinaryIO

from wheelkit.archive.changes import Change, Removed, Written
from wheelkit.archive.deflate.compress import DEFAULT_LEVEL
from wheelkit.archive.deflate.decompress import content_chunks
from wheelkit.archive.filename import WheelName
from wheelkit.archive.problems import ArchiveError, reading, writing
from wheelkit.archive.wheel.assemble import Assembler
from wheelkit.archive.wheel.member_order import (
    keeps_record,
    plan_changed,
    plan_members,
    plan_unchanged,
)
from wheelkit.archive.wheel.output import require_writable, staged_wheel, would_overwrite_input
from wheelkit.archive.wheel.ratio import share_out, write_within_ratio
from wheelkit.archive.wheel.reader import Wheel
from wheelkit.archive.wheel.record import SIGNATURE_SUFFIXES, Row, parse_rows, render_record
from wheelkit.archive.workers import Tally
from wheelkit.archive.zip.directory import Entry, LocalEntry
from wheelkit.archive.zip.framing import inspect_framing
from wheelkit.archive.zip.members import Member, to_member
from wheelkit.archive.zip.source import Source
from wheelkit.core.errors import OutputError, UsageError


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
    `meanwhile` runs on this thread while others hash and copy; if it raises, no wheel appears.
    """
    if level is None:
        level = DEFAULT_LEVEL
    elif not 0 <= level <= 9:
        raise UsageError(f"There is no compression level {level}.", "Choose one from 0 to 9.")
    wheel.verified_hashes(jobs)  # before anything is created
    final = folder / str(filename)

    def write(file: BinaryIO, uncompressed: int) -> int:
        is_repeat = uncompressed > 0
        tally = Tally(None if is_repeat else progress)
        with Assembler(file, level, jobs, tally) as assembler:
            _add_members(assembler, wheel, changes, None if is_repeat else meanwhile, uncompressed)
            removed = (name for name in changes if isinstance(changes[name], Removed))
            tally.advance(sum(wheel.members[name].compressed_size for name in removed))
            return assembler.finish()

    with (
        reading(wheel.path),
        writing(final.name, folder, "TMPDIR"),
        staged_wheel(final, wheel.source) as temporary,
    ):
        write_within_ratio(temporary, write)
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


def _add_members(
    assembler: Assembler,
    wheel: Wheel,
    changes: Mapping[str, Change],
    meanwhile: Callable[[], None] | None,
    uncompressed: int,
) -> None:
    plans = plan_members(wheel, changes)
    rows = assembler.add(plans, share_out(uncompressed, plans), meanwhile)
    # With 100,000 members, the plans take as much memory as the new RECORD.
    del plans
    name = wheel.record.name
    if keeps_record(wheel, changes):
        record = plan_unchanged(wheel, name)
    else:
        own_row = Row(name, "", "")
        content = render_record(chain(rows, [own_row]))
        record = plan_changed(wheel, name, Written(content))
    assembler.add([record])


def read_back(path: Path, record_name: str, final: Path) -> None:
    """Check the framing of what reached the disk, and its names and sizes against its RECORD."""
    with closing(Source(path)) as source:
        fault = _fault_of_output(source, record_name)
    if fault:
        raise OutputError(
            f"The new {final.name} failed its check and was discarded: {fault}",
            "Try again. If it fails the same way, report it as a bug in wheelkit.",
        )


def _fault_of_output(source: Source, record_name: str) -> str | None:
    # A wheel may have 100,000 members, so only their sizes are kept.
    sizes: dict[str, int] = {}
    records: list[Member] = []

    def visit(entry: Entry, local: LocalEntry) -> None:
        sizes[intern(entry.name)] = entry.size
        if entry.name == record_name:
            records.append(to_member(record_name, entry, local))

    if problems := inspect_framing(source, visit):
        return problems[0].message
    if not records:
        return f"{record_name} is missing."
    try:
        content = b"".join(content_chunks(source, records[0]))
        return _fault_of_record(record_name, content, sizes)
    except ArchiveError as error:
        return error.problem.message


def _fault_of_record(record_name: str, content: bytes, sizes: Mapping[str, int]) -> str | None:
    unlisted = sizes.keys() - {record_name + suffix for suffix in SIGNATURE_SUFFIXES}
    for name, record_hash, size in parse_rows(record_name, content):
        unlisted.discard(name)
        if name == record_name:
            continue
        if name not in sizes or not record_hash or size not in ("", str(sizes[name])):
            return f"{name!r} does not match its row in RECORD."
    return f"{min(unlisted)!r} is not listed in RECORD." if unlisted else None
