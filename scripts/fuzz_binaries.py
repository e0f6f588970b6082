"""Fuzz the reader and editor of ELF, PE, Mach-O or GPU code with atheris.

    pip install atheris
    python -m scripts.fuzz_binaries elf|pe|macho|kernels CORPUS_FOLDER -max_total_time=600

The folder is seeded with the tests' sample libraries, as a run from nothing does not get past the
headers. Arguments after the folder go to libFuzzer.
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["wheelkit"]):
    from scripts.exercise_binary import exercise, exercise_kernels


def main() -> None:
    if len(sys.argv) < 3 or sys.argv[1] not in ("elf", "pe", "macho", "kernels"):
        sys.exit(__doc__)
    program, format, corpus, *arguments = sys.argv
    subprocess.run([sys.executable, "-m", "tests.formats.seed_corpus", format, corpus], check=True)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input")

        def try_input(content: bytes) -> None:
            path.write_bytes(content)
            if format == "kernels":
                exercise_kernels(path, "elf")
            else:
                exercise(path, format)

        atheris.Setup([program, corpus, *arguments], try_input)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
