"""Private copies of the host's libraries, so that every step of a repair sees the same bytes."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from wheelkit.archive.problems import writing
from wheelkit.archive.workers import consume_alongside
from wheelkit.core.errors import RefusedError
from wheelkit.host.search import HostLibrary

_CHUNK = 1 << 20


class Snapshot(NamedTuple):
    file: Path
    sha256: str


class Snapshots:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._taken: dict[Path, Snapshot] = {}

    def of(self, library: HostLibrary) -> Snapshot:
        """Return the copy of a library, which is made when it is first asked for."""
        if library.path not in self._taken:
            self._taken[library.path] = self._take(library)
        return self._taken[library.path]

    def _take(self, library: HostLibrary) -> Snapshot:
        file = self._scratch / f"host-{len(self._taken)}"
        digest = hashlib.sha256()

        def hashed_chunks() -> Iterator[bytes]:
            for chunk in _unchanged_chunks(library):
                digest.update(chunk)
                yield chunk

        with (
            writing(f"a copy of {library.path}", self._scratch, "TMPDIR"),
            file.open("xb") as output,
        ):
            consume_alongside(hashed_chunks(), output.write)
        return Snapshot(file, digest.hexdigest())


def _unchanged_chunks(library: HostLibrary) -> Iterator[bytes]:
    """Yield the library's bytes, and raise if the file has changed since it was inspected."""
    try:
        with library.path.open("rb") as file:
            while chunk := file.read(_CHUNK):
                yield chunk
        library.stamp.require_unchanged()
    except OSError as error:
        raise RefusedError(
            f"Cannot bundle {library.path}: {error.strerror or error}.",
            "Make sure that it is readable and that nothing else is writing to it.",
        ) from error
