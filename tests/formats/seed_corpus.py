"""Copy sample libraries into a fuzzer's corpus: `elf|pe|macho|kernels FOLDER`."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tests.formats.macho.samples import samples as macho_samples
from tests.formats.samples import TARGETS, format_of, importer, provider
from tests.support import gpu_code
from tests.support.targets import LINUX


def _with_kernels(scratch: Path) -> Iterator[Path]:
    for mode in ("none", "speed", "size"):
        library = gpu_code.cuda_library("sm_80 compute_90", mode=mode)
        yield gpu_code.holding(
            LINUX, ".nv_fatbin", gpu_code.section(library, ".nv_fatbin", scratch)
        )
    for flags in ([], ["-compress"]):
        yield gpu_code.amd_module({"gfx942": b"one", "gfx1100": b"other"}, scratch, *flags)


def _samples(kind: str, scratch: Path) -> Iterator[Path]:
    if kind == "macho":
        yield from macho_samples().values()
    if kind == "kernels":
        yield from _with_kernels(scratch)
    for target in TARGETS:
        if format_of(target) == kind:
            yield importer(target)
            yield provider(target)


if __name__ == "__main__":
    kind, folder = sys.argv[1:]
    Path(folder).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        for number, file in enumerate(_samples(kind, Path(scratch))):
            shutil.copy(file, Path(folder, f"sample-{number}"))
