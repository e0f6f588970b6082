"""Folders for scratch files."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wheelkit.core.errors import OutputError


@contextmanager
def scratch_folder() -> Iterator[Path]:
    try:
        folder = tempfile.TemporaryDirectory(prefix="wheelkit-", ignore_cleanup_errors=True)
    except OSError as error:
        raise OutputError(
            f"Cannot make a scratch folder: {error.strerror}.", "Set TMPDIR to a writable folder."
        ) from error
    try:
        with folder as path:
            yield Path(path)
    except KeyboardInterrupt:
        folder.cleanup()  # The interruption may have cut the first one short.
        raise
