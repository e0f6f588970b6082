"""auditwheel and delvewheel, as references."""

import os
import sys
import zipfile
from pathlib import Path

from tests.support.processes import Outcome, run
from wheelkit.formats import unhashed


def _peer(name: str, *arguments: object, **variables: object) -> Outcome:
    # patchelf is installed beside this interpreter.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = {**os.environ, "PATH": path, **{key: str(value) for key, value in variables.items()}}
    return run([sys.executable, "-m", name, *arguments], env=env).succeeded()


def auditwheel_repair(stock: Path, folder: Path, *options: object, **variables: object) -> Path:
    _peer("auditwheel", "repair", "-w", folder, *options, stock, **variables)
    (wheel,) = folder.glob("*.whl")
    return wheel


def delvewheel_repair(stock: Path, folder: Path, *options: object) -> Path:
    _peer("delvewheel", "repair", "-w", folder, *options, stock)
    (wheel,) = folder.glob("*.whl")
    return wheel


def auditwheel_tag(wheel: Path) -> str:
    """The oldest tag that `auditwheel show` grants."""
    return _peer("auditwheel", "show", "--json", wheel).json["overall_tag"]


def libraries_in(wheel: Path) -> set[str]:
    """By stem: auditwheel names a copy after the real file, and wheelkit after the soname."""
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if ".libs/" in name and name[-1] != "/"]
    return {unhashed(Path(name).name).partition(".")[0] for name in names}
