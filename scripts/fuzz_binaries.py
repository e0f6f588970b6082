"""Fuzz the ELF or PE reader and editor with atheris.

    pip install atheris
    python -m scripts.fuzz_binaries elf CORPUS_FOLDER -max_total_time=600

Seed the folder with a few small libraries. Arguments after the format go to libFuzzer.
"""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["wheelkit"]):
    from scripts.exercise_binary import exercise


def main() -> None:
    program, format, *arguments = sys.argv
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input")

        def try_input(content: bytes) -> None:
            path.write_bytes(content)
            exercise(path, "elf" if format == "elf" else "pe")

        atheris.Setup([program, *arguments], try_input)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
