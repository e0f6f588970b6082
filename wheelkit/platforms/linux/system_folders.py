"""The folders that this machine's loader searches last."""

import glob
from collections.abc import Iterable
from functools import cache
from pathlib import Path


@cache
def system_folders(system: str) -> list[Path]:
    if system == "musl":
        files = sorted(Path("/etc").glob("ld-musl-*.path"))
        configured = [word for file in files for word in _words(file)]
        return list(map(Path, configured or ["/lib", "/usr/local/lib", "/usr/lib"]))
    defaults = ["/lib64", "/usr/lib64", "/lib", "/usr/lib"]
    return list(map(Path, [*_ld_so_conf(Path("/etc/ld.so.conf"), set()), *defaults]))


def _words(path: Path) -> list[str]:
    try:
        lines = path.read_text(errors="surrogateescape").splitlines()
    except OSError:
        return []
    return [word for line in lines for word in line.partition("#")[0].replace(":", " ").split()]


def _ld_so_conf(path: Path, seen: set[Path]) -> Iterable[str]:
    if path in seen:
        return
    seen.add(path)
    words = iter(_words(path))
    for word in words:
        if word == "include":
            for included in sorted(glob.glob(str(path.parent / next(words, "")))):  # noqa: PTH207
                yield from _ld_so_conf(Path(included), seen)
        elif word.startswith("/"):
            yield word
