"""The pinned vendor packages: downloading them and keeping their headers and export lists."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from typing import IO

from . import REPOSITORY, DerivationError, read_toml
from .exports import Exports, read_exports

_TEST_CACHE = os.environ.get("WHEELKIT_TEST_CACHE") or Path.home() / ".cache" / "wheelkit-tests"
CACHE = Path(_TEST_CACHE).absolute() / "vendor"
_DEBIAN_SUITE = "trixie"
_SHARED_LIBRARY = re.compile(r".*\.(dll|so(\.\d+)*)")


@dataclass(frozen=True)
class Source:
    name: str
    file: str
    sha256: str
    needs: tuple[str, ...]

    @property
    def version(self) -> str:
        return self.file.split("-" if self.file.endswith(".whl") else "_")[1]

    @property
    def folder(self) -> Path:
        """Where its headers lie, after a download if need be."""
        folder = CACHE / "unpacked" / f"{self.name}-{self.sha256[:12]}"
        if not folder.exists():
            _unpack(download(self), folder)
        return folder

    def include_folders(self) -> list[Path]:
        own = sorted(
            {*self.folder.glob("*/include"), *self.folder.glob("*/*/include")}
            | {*self.folder.glob("*/*/*/include"), *self.folder.glob("*/*/include/cccl")}
        )
        needed = [folder for name in self.needs for folder in sources()[name].include_folders()]
        return list(dict.fromkeys([*(own or [self.folder]), *needed]))

    def exports(self) -> list[Exports]:
        listed = json.loads((self.folder / "exports.json").read_text(encoding="utf-8"))
        return [Exports(**each) for each in listed]


@cache
def sources() -> dict[str, Source]:
    pins = read_toml(REPOSITORY / "fixtures" / "vendor-headers.toml")
    return {
        name: Source(name, pin["file"], pin["sha256"], tuple(pin.get("needs", ())))
        for name, pin in pins.items()
    }


def download(source: Source) -> Path:
    path = CACHE / "downloads" / source.file
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            fetch = _fetch_wheel if path.suffix == ".whl" else _fetch_debian_package
            fetch(source, Path(scratch))
            (fetched,) = Path(scratch).glob(f"*{path.suffix}")
            fetched.replace(path)
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    if digest.hexdigest() != source.sha256:
        raise DerivationError(f"{path} has the SHA-256 {digest.hexdigest()}, not the pinned one")
    return path


def _fetch_wheel(source: Source, folder: Path) -> None:
    platform = source.file.removesuffix(".whl").rpartition("-")[2].split(".")[0]
    options = ["--no-deps", "--only-binary=:all:", "--python-version=3.12", "--no-cache-dir"]
    requirement = f"{source.name}=={source.version}"
    pip = [sys.executable, "-m", "pip", "download"]
    _run([*pip, *options, f"--platform={platform}", "--dest=.", requirement], folder)


def _fetch_debian_package(source: Source, folder: Path) -> None:
    _run([*_private_apt(), "download", f"{source.name}:amd64={source.version}"], folder)


@cache
def _private_apt() -> list[str]:
    """An apt-get command for the pinned suite, from the host's mirror, with its own state."""
    state = CACHE / "apt"
    (state / "lists" / "partial").mkdir(parents=True, exist_ok=True)
    query = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]
    mirrors = [uri for uri in _run(query, state).split() if uri.rstrip("/").endswith("/debian")]
    if not mirrors:
        raise DerivationError("apt knows no Debian mirror; run this on Debian")
    options = "arch=amd64 signed-by=/usr/share/keyrings/debian-archive-keyring.gpg"
    (state / "sources.list").write_text(f"deb [{options}] {mirrors[0]} {_DEBIAN_SUITE} main\n")
    command = [
        "apt-get",
        f"-oDir::Etc::SourceList={state / 'sources.list'}",
        "-oDir::Etc::SourceParts=-",
        f"-oDir::State::Lists={state / 'lists'}",
        "-oDir::State::status=/dev/null",
        f"-oDir::Cache={state}",
    ]
    _run([*command, "update"], state)
    return command


def _run(command: list[str], folder: Path) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise DerivationError(f"{' '.join(command)} failed:\n{done.stderr}")
    return done.stdout


def _unpack(archive: Path, folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        tree, binary = Path(scratch, "tree"), Path(scratch, "binary")
        tree.mkdir()
        exports = []
        for member, content in _members(archive):
            if _SHARED_LIBRARY.fullmatch(member.name):
                _copy(content, binary)
                exports.append(asdict(read_exports(binary, member.name)))
            elif "include" in member.parts or member.suffix == ".h":
                _copy(content, tree / member)
        (tree / "exports.json").write_text(json.dumps(exports), encoding="utf-8")
        try:
            tree.rename(folder)
        except OSError:
            if not folder.exists():  # Otherwise a parallel test was quicker.
                raise


def _copy(content: IO[bytes], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        shutil.copyfileobj(content, file, 1 << 20)


def _members(archive: Path) -> Iterator[tuple[PurePosixPath, IO[bytes]]]:
    if archive.suffix == ".whl":
        with zipfile.ZipFile(archive) as wheel:
            for info in wheel.infolist():
                if not info.is_dir():
                    yield PurePosixPath(info.filename), wheel.open(info)
        return
    command = ["dpkg-deb", "--fsys-tarfile", str(archive)]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE) as process,
        tarfile.open(fileobj=process.stdout, mode="r|") as tar,
    ):
        for entry in tar:
            if entry.isfile() and (content := tar.extractfile(entry)):
                yield PurePosixPath(entry.name), content
