"""The parts of Windows that delvewheel's suite counts on, from Wine and conda-forge."""

import os
import shutil
from functools import cache
from pathlib import Path

from installer import install as install_wheel
from installer.destinations import SchemeDictionaryDestination
from installer.sources import WheelFile

from scripts.parity.sources import packages
from tests.support import processes, wine
from tests.support.cache import cached_folder
from tests.support.compilers import library
from tests.support.interpreters import Python, python_for
from tests.support.targets import WINDOWS


def run(version: str, code: str, site: Path) -> processes.Outcome:
    return _python(version).run(code, site, packages(), cwd=Path.cwd())


def install(wheel: Path, site: Path) -> None:
    """As pip would, which takes seconds to start under Wine."""
    scheme = {name: str(site / f".{name}") for name in ("headers", "scripts", "data")}
    scheme |= {"purelib": str(site), "platlib": str(site)}
    destination = SchemeDictionaryDestination(scheme, "python.exe", "win-amd64")
    with WheelFile.open(wheel) as source:
        install_wheel(source, destination, {})


@cache
def system_folder() -> Path:
    """Stand-ins for the system DLLs that the suite includes. wheelkit would pass over Wine's."""

    def fill(folder: Path) -> None:
        folder.mkdir()
        for name in ("kernel32.dll", "kernelbase.dll"):
            shutil.copy(library(WINDOWS, "empty.dll"), folder / name)

    return cached_folder("parity/system-dlls", fill)


@cache
def _python(version: str) -> Python:
    if version == "3.12":
        return python_for(WINDOWS)

    def fill(prefix: Path) -> None:
        command = [processes.tool("micromamba", "mamba", "conda"), "create", "-qy", "-p", prefix]
        command += ["--override-channels", "-c", "conda-forge", f"python={version}"]
        variables = {**os.environ, "CONDA_SUBDIR": "win-64", "CONDA_OVERRIDE_WIN": "10"}
        processes.run(command, env=variables).succeeded()
        # It holds only pip, and on a case-sensitive disk Python 3.9 takes it for Lib.
        shutil.rmtree(prefix / "lib", ignore_errors=True)

    wine.start()
    return Python(WINDOWS, cached_folder(f"parity/python-{version}", fill) / "python.exe")
