"""What can be done to a member when a wheel is written."""

from dataclasses import dataclass
from pathlib import Path

from wheelkit.core.splice import Splice


@dataclass(frozen=True)
class Written:
    """Add or replace a member with `content`, as `splices` edit it.

    If `content` is the file that `Wheel.unpack` wrote for this member, its compressed blocks are
    reused, so that file must be unaltered. With `executable` None, an old member keeps its mode.
    """

    content: bytes | Path
    splices: tuple[Splice, ...] = ()
    executable: bool | None = None


@dataclass(frozen=True)
class Removed:
    """Leave a member out."""


Change = Written | Removed
