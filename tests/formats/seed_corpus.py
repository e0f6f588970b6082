"""Copy the sample libraries of one format into a fuzzer's corpus: `elf|pe|macho FOLDER`."""

import shutil
import sys
from pathlib import Path

from tests.formats.macho.samples import samples as macho_samples
from tests.formats.samples import TARGETS, format_of, importer, provider

if __name__ == "__main__":
    format, folder = sys.argv[1:]
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, file in macho_samples().items() if format == "macho" else ():
        shutil.copy(file, Path(folder, name))
    for target in TARGETS:
        if format_of(target) == format:
            for sample in (importer, provider):
                shutil.copy(sample(target), Path(folder, f"{sample.__name__}-{target}"))
