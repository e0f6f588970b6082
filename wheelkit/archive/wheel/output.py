"""Make a finished file appear under its final name, or leave nothing behind."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from wheelkit.archive.zip.source import Source
from wheelkit.core.errors import OutputError, UsageError

_COMPARE_STEP = 1 << 20


@contextmanager
def staged(final: Path, original: Source | None = None) -> Iterator[Path]:
    """Gives a temporary path, which becomes `final` if the block succeeds.

    The input is never overwritten: if `final` is the same file as `original`, it stays, and a new
    file with other bytes is an error.
    """
    final.parent.mkdir(parents=True, exist_ok=True)
    # Not mkstemp, whose files only their owner can read. No *.whl pattern matches the name.
    temporary = final.with_name(f".wheelkit-{os.urandom(8).hex()}.part")
    try:
        yield temporary
        if original is None or not original.is_at(final):
            temporary.replace(final)
        elif not _has_same_bytes(temporary, original):
            raise would_overwrite_input(final)
    finally:
        with suppress(OSError):
            temporary.unlink()


def deliver(wheel: Path, folder: Path, original: Source | None = None) -> Path:
    """Moves a finished wheel out of a scratch folder."""
    final = folder / wheel.name
    try:
        with staged(final, original) as temporary:
            shutil.move(wheel, temporary)
    except OSError as error:
        raise OutputError(
            f"Cannot write {final}: {error.strerror}.", "Choose another folder with -w."
        ) from error
    return final


def require_writable(final: Path) -> None:
    """Raises the OSError that `staged` would, as far as that is known without writing."""
    folder = next(parent for parent in final.absolute().parents if os.path.lexists(parent))
    fault = errno.EISDIR if final.is_dir() else 0
    if not folder.is_dir():
        fault = errno.ENOTDIR
    elif not os.access(folder, os.W_OK | os.X_OK):
        fault = errno.EACCES
    if fault:
        raise OSError(fault, os.strerror(fault))


def would_overwrite_input(final: Path) -> UsageError:
    return UsageError(
        f"The new {final.name} would overwrite the input.", "Choose another output folder with -w."
    )


def _has_same_bytes(path: Path, original: Source) -> bool:
    with closing(Source(path)) as other:
        ours, theirs = (file.chunks(0, file.size, _COMPARE_STEP) for file in (other, original))
        return other.size == original.size and all(map(bytes.__eq__, ours, theirs))
