"""Decide the name, order, mode and time of every member of the output."""

import os
import time
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from wheelkit.archive.changes import Change, Removed, Written
from wheelkit.archive.deflate.content import Content
from wheelkit.archive.deflate.decompress import Checkpoints
from wheelkit.archive.layout import check_names, find_dist_info
from wheelkit.archive.problems import ArchiveError, reading
from wheelkit.archive.wheel.reader import Wheel
from wheelkit.archive.zip import zipformat as zf
from wheelkit.archive.zip.members import DEFAULT_MODE, Member
from wheelkit.core.errors import UsageError

_EXECUTABLE_MODE = 0o755
# A DOS timestamp covers the years 1980 to 2107.
_EARLIEST_SECOND = 315_532_800
_LATEST_SECOND = 4_354_819_199


class Planned(NamedTuple):
    """A member that is to be written to the output.

    `old` is the member of `wheel` that it copies or replaces, if any. With a `content`, the CRC and
    compressed size in `member` are not known yet. `checkpoints` is set if that content is an edit
    of the old member, whose deflate blocks may then be reused.
    """

    member: Member
    wheel: Wheel
    old: Member | None
    content: Content | None = None
    checkpoints: Checkpoints | None = None

    @property
    def is_copy(self) -> bool:
        """Whether the old member's compressed bytes can be taken as they are."""
        old = self.old
        return self.content is None and old is not None and old.method == self.member.method

    def old_hash(self) -> str:
        assert self.old is not None
        return self.wheel.verified_hashes(None).of(self.old.name)


def keeps_record(wheel: Wheel, changed: Collection[str]) -> bool:
    """Whether the old RECORD is still right, so that it and any signature over it can stay."""
    return not changed and wheel.record.is_flawless(wheel.members)


def dropped_signatures(wheel: Wheel, changed: Collection[str]) -> tuple[str, ...]:
    """The signatures over RECORD that `write_wheel` leaves out, as they would no longer hold."""
    with reading(wheel.path):
        present = tuple(name for name in wheel.record.signatures if name in wheel.members)
        return () if not present or keeps_record(wheel, changed) else present


def plan_members(wheel: Wheel, changes: Mapping[str, Change]) -> list[Planned]:
    """Lists the output's members in order, except RECORD.

    Old members keep their order and new ones follow by name, but those in .dist-info come last.
    """
    _check_changes(wheel, changes)
    left_out = {wheel.record.name, *dropped_signatures(wheel, changes)}
    planned = []
    for name in [*wheel.members, *sorted(changes.keys() - wheel.members.keys())]:
        change = changes.get(name)
        if name in left_out or isinstance(change, Removed):
            continue
        if change is None:
            planned.append(plan_unchanged(wheel, name))
        else:
            planned.append(plan_changed(wheel, name, change))
    prefix = f"{wheel.dist_info}/"
    planned.sort(key=lambda plan: plan.member.name.startswith(prefix))
    return planned


def plan_unchanged(wheel: Wheel, name: str) -> Planned:
    """Plans a copy of a member. One in bzip2 or LZMA is to be compressed again with deflate."""
    old = wheel.members[name]
    if old.method in (zf.STORED, zf.DEFLATED):
        return Planned(old, wheel, old)
    return Planned(old._replace(method=zf.DEFLATED, compressed_size=0), wheel, old)


def plan_changed(wheel: Wheel, name: str, change: Written) -> Planned:
    old = wheel.members.get(name)
    mode = old.mode if old else DEFAULT_MODE
    if change.executable is not None:
        mode = _EXECUTABLE_MODE if change.executable else DEFAULT_MODE
    timestamp = _source_date() or (old or wheel.members[wheel.record.name]).timestamp
    content = Content.of(change)
    member = Member(
        name=name,
        size=content.size,
        compressed_size=0,
        mode=mode,
        method=zf.DEFLATED,
        crc=0,
        timestamp=timestamp,
        data_offset=0,
    )
    checkpoints = None
    if old and isinstance(change.content, Path):
        checkpoints = wheel.checkpoints(name, change.content)
        if checkpoints and content.stamp and content.stamp.size != old.size:
            raise _bad_change(wheel, f"{change.content} is no longer the unpacked {name!r}.")
    return Planned(member, wheel, old, content, checkpoints)


def _check_changes(wheel: Wheel, changes: Mapping[str, Change]) -> None:
    if not changes:
        return
    for name, change in changes.items():
        if wheel.record.is_exempt(name) and not isinstance(change, Removed):
            raise _bad_change(wheel, f"{name!r} is written by wheelkit alone.")
        if name not in wheel.members and isinstance(change, Removed):
            raise _bad_change(wheel, f"{name!r} is not in the wheel.")
    names = [name for name in wheel.members if not isinstance(changes.get(name), Removed)]
    names += (name for name in changes if name not in wheel.members)
    try:
        check_names(names)
        find_dist_info(names, wheel.filename)
    except ArchiveError as error:
        raise _bad_change(wheel, error.problem.message) from error


def _bad_change(wheel: Wheel, cause: str) -> UsageError:
    return UsageError(
        f"Cannot change {wheel.path.name} as asked: {cause}", "Rename or remove that member."
    )


def _source_date() -> int | None:
    """SOURCE_DATE_EPOCH as a DOS timestamp (APPNOTE 4.4.6) in UTC, if it is set."""
    text = os.environ.get("SOURCE_DATE_EPOCH")
    if not text:
        return None
    try:
        seconds = int(text)
    except ValueError as error:
        raise UsageError(
            f"SOURCE_DATE_EPOCH is {text!r}.", "Set it to a whole number of seconds, or unset it."
        ) from error
    moment = time.gmtime(min(max(seconds, _EARLIEST_SECOND), _LATEST_SECOND))
    date = (moment.tm_year - 1980) << 9 | moment.tm_mon << 5 | moment.tm_mday
    return date << 16 | moment.tm_hour << 11 | moment.tm_min << 5 | moment.tm_sec // 2
