"""What only a Mac can prove: dyld loads repaired wheels, and codesign accepts their files.

    python -m tests.platforms.macos.on_a_mac

The default tests run `repaired_cases`, which is all of it but those two steps.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import wheelkit
from tests.support.macos import BOTH, MAGICS, dylib, module, signature_blobs, slices
from tests.support.processes import run
from tests.support.wheels import build_wheel, unpack, write_files

_CALL = "import ctypes, pkg.ext; print(ctypes.CDLL(pkg.ext.__file__).run())"


class Case(NamedTuple):
    name: str
    stock_site: Path
    site: Path


def repaired_cases(folder: Path) -> Iterator[Case]:
    """Each module calls liba, which calls libb, so its `run` returns 3."""
    variants = {
        "plain": {},
        "unsigned": {"flags": ["-no_adhoc_codesign"]},
        "signed-intel": {"flags": ["-adhoc_codesign"]},
        "chained-fixups": {"flags": ["-fixup_chains"], "minimum": "13.0"},
        "short-names": {"padding": 32},
    }
    for name, options in variants.items():
        b = dylib("@rpath/libb.dylib", arches=BOTH, **options)
        a = dylib("/no/liba.dylib", "a", "b", links=[b], arches=BOTH, **options)
        ext = module("a", links=[a], arches=BOTH, **options)
        files = {"pkg/__init__.py": "", "pkg/ext.abi3.so": ext}
        stock = build_wheel(folder / name, "cp310-abi3-macosx_10_13_universal2", files)
        host = write_files(folder / name / "host", {"liba.dylib": a, "libb.dylib": b})
        (report,) = wheelkit.repair(stock, folder / name / "out", add_path=host).wheels
        assert report.output, report.findings
        site = unpack(Path(report.output), folder / name / "site")
        yield Case(name, unpack(stock, folder / name / "stock"), site)


def binaries(site: Path) -> list[Path]:
    return [f for f in sorted(site.rglob("*")) if f.is_file() and f.read_bytes().startswith(MAGICS)]


def main() -> None:
    if sys.platform != "darwin":
        sys.exit("This needs a Mac.")
    with tempfile.TemporaryDirectory() as folder:
        for name, stock_site, site in repaired_cases(Path(folder)):
            assert "ImportError" in run([sys.executable, "-c", _CALL], cwd=stock_site).stderr
            assert run([sys.executable, "-c", _CALL], cwd=site).lines == ["3"]
            for file in binaries(site):
                signed = (each for each in slices(file.read_bytes()) if signature_blobs(each)[1])
                for thin in signed:
                    arch = "arm64" if thin[4] == 12 else "x86_64"
                    run(["codesign", "--verify", "--strict", "--arch", arch, file]).succeeded()
            print(f"{name}: imported and verified")


if __name__ == "__main__":
    main()
