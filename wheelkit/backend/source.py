"""The source tree to build: a folder as it is, or an unpacked sdist."""

import os
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wheelkit.core.errors import UsageError
from wheelkit.core.scratch import scratch_folder

_PROJECT_FILES = ("pyproject.toml", "setup.py")
_FIX = "Pass a project's folder or its sdist."


@contextmanager
def source_tree(source: Path) -> Iterator[Path]:
    """Give the project's folder. An sdist is unpacked for as long as the block runs."""
    if os.path.isdir(source):  # noqa: PTH112 - Path.is_dir raises for a name that is too long
        yield project_folder(source, source)
        return
    if source.suffix == ".whl":
        raise UsageError(f"{source} is built already.", "Pass it to `wheelkit repair`.")
    with scratch_folder() as scratch:
        _unpack(source, scratch)
        entries = list(scratch.iterdir())
        # An sdist usually holds one folder, such as pkg-1.0, with the project in it.
        top = entries[0] if len(entries) == 1 else scratch
        yield project_folder(top, source)


def project_folder(folder: Path, source: Path) -> Path:
    """Return `folder` if it holds a project. If not, the error names `source`."""
    if not any(os.path.isfile(folder / name) for name in _PROJECT_FILES):  # noqa: PTH113
        raise UsageError(f"{source} has neither pyproject.toml nor setup.py.", _FIX)
    return folder


def _unpack(sdist: Path, folder: Path) -> None:
    try:
        if sdist.suffix == ".zip":
            with zipfile.ZipFile(sdist) as archive:
                archive.extractall(folder)
        elif hasattr(tarfile, "data_filter"):
            with tarfile.open(sdist) as tar:
                tar.extractall(folder, filter="data")
        else:
            raise UsageError(
                f"This Python cannot unpack {sdist} safely.",
                "Upgrade to its latest patch release, or unpack the sdist and pass the folder.",
            )
    except tarfile.ReadError:
        raise UsageError(f"{sdist} is not an sdist, or is damaged.", _FIX) from None
    except (OSError, EOFError, zlib.error, tarfile.TarError, zipfile.BadZipFile) as error:
        cause = getattr(error, "strerror", None) or error
        raise UsageError(f"Cannot unpack {sdist}: {cause}.", _FIX) from None
