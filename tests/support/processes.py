"""Run a program and keep what it said."""

import json
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Only turns a deadlock into a failure; no test depends on speed.
_HANG_SECONDS = 900


@dataclass(frozen=True, repr=False)
class Outcome:
    command: tuple[str, ...]
    status: int
    stdout: str
    stderr: str

    def __repr__(self) -> str:
        return (
            f"{' '.join(self.command)}\nexit status {self.status}\n"
            f"--- stdout\n{self.stdout[-6000:]}\n--- stderr\n{self.stderr[-6000:]}"
        )

    def succeeded(self) -> "Outcome":
        assert self.status == 0, repr(self)
        return self

    @property
    def lines(self) -> list[str]:
        """The lines on stdout of a run that must have succeeded."""
        return self.succeeded().stdout.splitlines()

    @property
    def json(self) -> Any:
        return json.loads(self.stdout)


def run(
    command: Sequence[object],
    *,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    stdin: str = "",
) -> Outcome:
    arguments = tuple(map(str, command))
    done = subprocess.run(
        arguments,
        input=stdin.encode(),
        capture_output=True,
        env=env,
        cwd=cwd,
        timeout=_HANG_SECONDS,
    )
    return Outcome(arguments, done.returncode, _text(done.stdout), _text(done.stderr))


def tool(*names: str) -> str:
    """The first of these programs on PATH. A missing tool fails the test; it never skips it."""
    for name in names:
        if path := shutil.which(name):
            return path
    raise FileNotFoundError(f"{names[0]} is not installed; scripts/test installs it")


def _text(output: bytes) -> str:
    return output.decode(errors="replace").replace("\r\n", "\n")
