"""delocate and repairwheel, and published macOS wheels as they were before delocate."""

import shutil
import sys
import zipfile
from pathlib import Path

from tests.support import macos
from tests.support.cache import cached_folder, fingerprint
from tests.support.processes import run
from tests.support.wheels import unpack

DELOCATE = "delocate==0.13.0"
_PEERS = (DELOCATE, "repairwheel==0.8.0", "pytest", "pytest-cov", "pytest-console-scripts", "wheel")


def peers() -> Path:
    """The folder with their programs."""

    def fill(folder: Path) -> None:
        run([sys.executable, "-m", "venv", folder]).succeeded()
        run([folder / "bin/python", "-I", "-m", "pip", "install", *_PEERS]).succeeded()

    return cached_folder(f"macos-peers-{fingerprint(_PEERS)}", fill) / "bin"


def unrepaired(wheel: Path) -> Path:
    """Its libraries lie in `libraries_of` the result, and are linked as if they were in /opt/x.

    Their true paths would not fit in every header.
    """

    def fill(folder: Path) -> None:
        tree, lib = unpack(wheel, folder / "tree"), folder / "lib"
        lib.mkdir()
        for file in list(tree.glob("**/*.dylibs/*")):
            file.rename(lib / file.name)
        for emptied in list(tree.glob("**/*.dylibs")):
            emptied.rmdir()
        for file in filter(is_macho, [*tree.rglob("*"), *lib.iterdir()]):
            changes = ["-id", f"/opt/x/{file.name}"] * (file.parent == lib)
            for link in macos.own_links(file):
                if (lib / (name := link.rpartition("/")[2])).exists():
                    changes += ["-change", link, f"/opt/x/{name}"]
            if changes:
                for command in (["install_name_tool", *changes], ["codesign", "-f", "-s", "-"]):
                    run([*command, file], env=macos.with_apple_tools()).succeeded()
        run([peers() / "wheel", "pack", "-d", folder, tree]).succeeded()
        shutil.rmtree(tree)

    return next(cached_folder(f"unrepaired/{wheel.stem}", fill).glob("*.whl"))


def libraries_of(stock: Path) -> Path:
    return stock.parent / "lib"


def has_bundled(wheel: Path) -> bool:
    with zipfile.ZipFile(wheel) as archive:
        return any(".dylibs/" in name for name in archive.namelist())


def is_macho(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) in macos.MAGICS
