"""Reads a source distribution's name, its PKG-INFO, and the first bytes of its other files."""

import gzip
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

from wheelkit.core.errors import BadSdistError

_LARGEST_METADATA = 16 << 20
_HEAD = 8
_FIX = "Build it again, with `python -m build --sdist`."


class Sdist(NamedTuple):
    metadata: bytes
    # The first bytes of each file, by its path under the top folder.
    heads: dict[str, bytes]


def is_sdist(path: Path) -> bool:
    return path.name.endswith((".tar.gz", ".zip"))


def parse_name(filename: str) -> tuple[str, str]:
    """The distribution and its version."""
    # Older tools leave dashes in the name, and a part of it may start with a digit.
    name, _, version = re.sub(r"\.(tar\.gz|zip)$", "", filename).rpartition("-")
    if not (name and version[:1].isdigit()):
        raise BadSdistError(
            f"{filename} is not named like an sdist.",
            "Take it out, or name it NAME-VERSION.tar.gz.",
        )
    return name, version


def read_sdist(path: Path) -> Sdist:
    metadata = None
    heads = {}
    try:
        for name, file in _files(path):
            name = name.removeprefix("./").partition("/")[2]
            if name == "PKG-INFO":
                metadata = file.read(_LARGEST_METADATA)
            else:
                heads[name] = file.read(_HEAD)
    except (
        OSError,
        EOFError,
        RuntimeError,
        zlib.error,
        tarfile.TarError,
        zipfile.BadZipFile,
    ) as error:
        cause = getattr(error, "strerror", None) or str(error).partition(":")[0]
        raise BadSdistError(f"Cannot read {path.name}: {cause}.", _FIX) from None
    if metadata is None:
        raise BadSdistError(f"{path.name} has no PKG-INFO in its top folder.", _FIX)
    return Sdist(metadata, heads)


def _files(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            for info in archive.infolist():
                yield info.filename, archive.open(info)
        return
    with gzip.open(path) as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
        for member in tar:
            file = tar.extractfile(member) if member.isfile() else None
            if file:
                yield member.name, file
        # tar stops at its own end, so the rest is read to make gzip verify its checksum.
        while stream.read(1 << 20):
            pass
