"""Run the tool under test for a suite, and note what happens."""

import os
import re
import subprocess
import sys
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from subprocess import CompletedProcess
from unittest import SkipTest

import pytest

from scripts.parity.ledger import ROOT
from scripts.parity.results import Call, Result
from scripts.parity.sources import packages

_HASH_AND_VERSION = re.compile(r"(-[0-9a-f]{8,32})?(\.dll|\.so(\.\d+)*)$")


class Recorder:
    def __init__(self, tool: str) -> None:
        self.tool = tool
        self.result = Result()

    @property
    def ours(self) -> bool:
        return self.tool == "wheelkit"

    @contextmanager
    def step(self, line: int) -> Iterator[None]:
        try:
            yield
        except SkipTest:
            raise
        except (Exception, SystemExit, pytest.fail.Exception) as error:
            detail = f"{type(error).__name__}: {error} {getattr(error, 'output', '') or ''}"
            self.result.failures.setdefault(f"line {line}", detail[:600])

    def run(
        self,
        arguments: Sequence[object],
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
    ) -> CompletedProcess[str]:
        words = [str(each) for each in arguments]
        variables = dict(os.environ if env is None else env)
        if self.ours:
            # The suite's own path has the pinned peer, which is not the one that wheelkit reads.
            variables["PYTHONPATH"] = str(ROOT)
        here = cwd or Path.cwd()
        folder = here / (words[words.index("-w") + 1] if "-w" in words else "wheelhouse")
        before = _stamps(folder)
        program = ["-m", "wheelkit"] if self.ours else [str(packages() / "bin" / self.tool)]
        command = [sys.executable, *program, *words]
        done = subprocess.run(command, env=variables, cwd=here, capture_output=True, text=True)
        # auditwheel leaves a wheel behind when it fails, which is no result.
        written = sorted(path for path, _ in _stamps(folder) - before if done.returncode == 0)
        libraries = sorted({name for wheel in written for name in _libraries(wheel)})
        output = (done.stdout + done.stderr)[-600:]
        call = Call(done.returncode == 0, [wheel.name for wheel in written], libraries, output)
        self.result.calls.append(call)
        return done


def _stamps(folder: Path) -> set[tuple[Path, int]]:
    return {(wheel, wheel.stat().st_ctime_ns) for wheel in folder.glob("*.whl")}


def _libraries(wheel: Path) -> list[str]:
    """And their symbols, without the folder, hash and version, which each tool chooses."""
    with zipfile.ZipFile(wheel) as archive:
        names = [name.rpartition("/")[2].lower() for name in archive.namelist()]
    found = [_HASH_AND_VERSION.sub("", name) for name in names if _HASH_AND_VERSION.search(name)]
    return found + [name for name in names if name.endswith((".lib", ".pdb"))]
