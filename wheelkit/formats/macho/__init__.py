"""The `formats.Toolkit` for Mach-O files, both thin and fat."""

from pathlib import Path
from typing import IO

from wheelkit.core.binary import Removable
from wheelkit.formats.macho.edit import edit
from wheelkit.formats.macho.exports import read_exports
from wheelkit.formats.macho.read import read, read_sections
from wheelkit.formats.macho.records import MachOBinary, MachOEdits

__all__ = ["edit", "read", "read_exports", "read_sections", "removable", "reseal", "verify_edits"]


def removable(path: Path) -> list[Removable]:
    """Finds nothing: debug information stays in object files, and symbols share dyld's tables."""
    return []


def reseal(path: Path) -> None:
    """Does nothing. There is no checksum, and a stale signature is renewed as a repair ends."""


def verify_edits(original: Path, before: MachOBinary, edits: MachOEdits, edited: IO[bytes]) -> None:
    from wheelkit.formats.macho import verify  # Only a repair needs macholib.

    verify.verify_edits(original, before, edits, edited)
