"""What can be done to a member when a wheel is written."""

from dataclasses import dataclass
from pathlib import Path

from wheelkit.core.splice import Splice


@dataclass(frozen=True)
class Written:
    """Adds or replaces a member. Its new bytes are `content` with `splices` applied.

    If `content` is the file that `Wheel.unpack` wrote for this member, the member's compressed
    blocks are reused, so that file must be unaltered. If `executable` is None, a member that is
    replaced keeps its mode.
    """

    content: bytes | Path
    splices: tuple[Splice, ...] = ()
    executable: bool | None = None


@dataclass(frozen=True)
class Removed:
    """Leave a member out."""


Change = Written | Removed
