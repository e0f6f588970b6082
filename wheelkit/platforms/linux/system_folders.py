"""The folders that this machine's loader searches last."""

import glob
from collections.abc import Iterable
from functools import cache
from pathlib import Path


@cache
def system_folders(system: str) -> list[Path]:
    if system == "musl":
        folders = _musl_folders() or ["/lib", "/usr/local/lib", "/usr/lib"]
    else:
        configured = _ld_so_conf(Path("/etc/ld.so.conf"), set())
        folders = [*configured, "/lib64", "/usr/lib64", "/lib", "/usr/lib"]
    return [Path(folder) for folder in folders]


def _musl_folders() -> list[str]:
    folders = []
    for file in sorted(Path("/etc").glob("ld-musl-*.path")):
        folders += _words(file)
    return folders


def _words(path: Path) -> list[str]:
    """The words of a configuration file, without comments. A colon separates words too."""
    try:
        lines = path.read_text(errors="surrogateescape").splitlines()
    except OSError:
        return []
    words = []
    for line in lines:
        setting = line.partition("#")[0]
        words += setting.replace(":", " ").split()
    return words


def _ld_so_conf(path: Path, seen: set[Path]) -> Iterable[str]:
    """The folders that the file names, and those of the files that it includes."""
    if path in seen:
        return
    seen.add(path)
    words = iter(_words(path))
    for word in words:
        if word == "include":
            pattern = path.parent / next(words, "")
            for included in sorted(glob.glob(str(pattern))):  # noqa: PTH207
                yield from _ld_so_conf(Path(included), seen)
        elif word.startswith("/"):
            yield word
