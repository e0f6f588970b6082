"""What can be done to a member when a wheel is written."""

from pathlib import Path
from typing import NamedTuple

from wheelkit.core.splice import Splice


class Written(NamedTuple):
    """Adds or replaces a member. Its new bytes are `content` with `splices` applied.

    If `content` is the file that `Wheel.unpack` wrote for this member, the member's compressed
    blocks are reused, so that file must be unaltered. If `executable` is None, a member that is
    replaced keeps its mode.
    """

    content: bytes | Path
    splices: tuple[Splice, ...] = ()
    executable: bool | None = None


class Removed:
    """Leave a member out."""


Change = Written | Removed
