"""Records this checkout as a release: `python -m tests.released.record COMMIT`."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from tests.released.scenario import RELEASES, TARGETS, reports, schema
from tests.support import fakes
from tests.support.compilers import extension, library

CONFIG = """\
[tool.wheelkit]
config-version = 1
lazy = ["acme"]
gpu-extra = "cuda"
status-module = "pkg.gpu"
cuda-major = 12
jobs = 2

[tool.wheelkit.linux]
add-path = ["host/linux"]
only-plat = true

[tool.wheelkit.windows]
add-path = ["host/windows"]

[tool.wheelkit.check]
private-index = true
ignore = ["debug-symbols:pkg/tools/*"]

[tool.wheelkit.libraries.acme]
files = ["libacme.so.*", "acme.dll"]
symbols = ["acme_*"]
on-missing = { "acme_*" = 7 }
"""
OTHERS = """
IMPORT int dep(void); IMPORT int acme_call(void);
EXPORT int bundled(void) { return dep(); }
EXPORT int optional(void) { return acme_call(); }
"""


def record(release: Path) -> None:
    release.mkdir(parents=True)
    (release / "config.toml").write_text(CONFIG)
    for target in TARGETS:
        dep = library(target, target.library_name("dep"), "EXPORT int dep(void) { return 5; }")
        acme = fakes.fake(target, "acme", "EXPORT int acme_call(void) { return 0; }")
        links = [fakes.cublas(target), dep, acme]
        module = extension(target, fakes.CUBLAS_CALLER, OTHERS, links=links)
        fakes.place(release / "host" / target.name, dep)
        metadata = ["Requires-Dist: nvidia-cublas-cu12"]
        fakes.package(release / "stock", target, module, metadata=metadata)
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch, "work")
        documents = {**reports(release, work), "schema": schema()}
        shutil.copytree(work / "repaired", release / "repaired")
    for name, document in documents.items():
        (release / f"{name}.json").write_text(json.dumps(document, indent=1) + "\n")


if __name__ == "__main__":
    record(RELEASES / sys.argv[1])
