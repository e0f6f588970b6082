"""The surroundings in which a wheel is run."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple


class Setting(NamedTuple):
    """What a run can see. By default, GPU libraries are hidden and their wheels are left out."""

    # This machine's folders with the libraries, for a run that hides nothing.
    shown: Sequence[Path] | None = None
    # An extra to install, with all the GPU packages that it and the wheel require.
    extra: str | None = None

    def __str__(self) -> str:
        """Describe the setting in words that can start a sentence."""
        if self.extra:
            return f"With the extra {self.extra} installed"
        if self.shown is None:
            return "With the GPU libraries hidden"
        return "With this machine's libraries"
