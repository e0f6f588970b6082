"""What can be done to a member when a wheel is written."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from wheelkit.splice import Splice


@dataclass(frozen=True)
class Spliced:
    """Edit an existing member. `original` is the file that `Wheel.unpack` wrote, unaltered."""

    original: Path
    splices: tuple[Splice, ...]


@dataclass(frozen=True)
class Written:
    """Add a member or replace all of one. With `executable` None, an old member keeps its mode."""

    content: bytes | Path
    executable: bool | None = None


@dataclass(frozen=True)
class Removed:
    """Leave a member out."""


Change = Spliced | Written | Removed
