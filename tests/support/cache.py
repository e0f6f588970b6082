"""Keep downloads and build products between runs, shared safely by parallel workers."""

import hashlib
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

CACHE = Path(
    os.environ.get("WHEELKIT_TEST_CACHE") or Path.home() / ".cache" / "wheelkit-tests"
).absolute()
FIXTURES = Path(__file__).parents[2] / "fixtures"


def fingerprint(*parts: object) -> str:
    """A short hash of the parts, where a path stands for its name and its content."""
    digest = hashlib.sha256()
    for part in parts:
        data = part.name.encode() + part.read_bytes() if isinstance(part, Path) else repr(part)
        digest.update(hashlib.sha256(data if isinstance(data, bytes) else data.encode()).digest())
    return digest.hexdigest()[:16]


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Exclude other processes. The system drops the lock if its holder dies."""
    path = CACHE / "locks" / name.replace("/", "-")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        if sys.platform == "win32":
            import msvcrt

            while True:
                try:
                    msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
                    break
                except OSError:
                    time.sleep(0.1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def cached_folder(name: str, fill: Callable[[Path], object]) -> Path:
    """The cache's folder `name`. `fill` creates it, once, and again if it was interrupted."""
    folder = CACHE / name
    complete = folder.with_name(folder.name + ".complete")
    with locked(name):
        if not (complete.exists() and folder.exists()):
            complete.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.parent.mkdir(parents=True, exist_ok=True)
            fill(folder)
            complete.touch()
    return folder
