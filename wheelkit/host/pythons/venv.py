"""How a virtual environment is made, and where its programs are."""

from pathlib import Path
from typing import NamedTuple

from wheelkit.host.pythons.launcher import Launcher


class Venv(NamedTuple):
    prefix: Path
    # This is about the environment's Python, which may run under Wine.
    is_windows: bool

    @property
    def scripts(self) -> Path:
        return self.prefix / ("Scripts" if self.is_windows else "bin")

    @property
    def python(self) -> Path:
        return self.scripts / ("python.exe" if self.is_windows else "python")

    def creation_command(self, base: Path, launcher: Launcher, *, with_pip: bool) -> list[str]:
        """Return the command with which the Python executable `base` makes this environment."""
        options = [] if with_pip else ["--without-pip"]
        return launcher.command(base, "-m", "venv", *options, self.prefix)
