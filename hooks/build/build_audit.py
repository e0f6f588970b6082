"""Compile the library with which `check --run` hides GPU libraries from glibc's loader."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path

from build_hook import BRANCH_PROTECTION, COMPILE_FLAGS, SOURCES, TARGETS, Target, zig

SOURCE = SOURCES / "audit" / "hide.c"
OUTPUT = SOURCES.parent / "wheelkit" / "execution" / "compiled"


def compile_for(target: Target, folder: Path) -> None:
    name = f"hide-{target.arch}.so"
    flags = [*COMPILE_FLAGS, "-fPIC", *BRANCH_PROTECTION[target.arch]]
    zig(folder, "cc", "-target", target.triple, *flags, "-c", SOURCE.name, "-o", "hide.o")
    zig(
        folder,
        *("ld.lld", "-shared", "--no-undefined", "--strip-all", "--hash-style=both"),
        *("--build-id=none", "-znow", "-zrelro", "-znoexecstack", "hide.o", "-o", name),
    )
    shutil.copyfile(folder / name, OUTPUT / name)


def main() -> None:
    OUTPUT.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copy(SOURCE, scratch)
        for target in TARGETS:
            if target.system == "glibc":
                compile_for(target, Path(scratch))


if __name__ == "__main__":
    main()
