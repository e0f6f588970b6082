"""A build machine's libraries, wheels that need them, and where a repaired link leads."""

from dataclasses import dataclass
from pathlib import Path

from tests.support import macos
from tests.support.repairing import Result, refusal, repair
from tests.support.small_wheels import Wheels
from tests.support.wheels import Content, write_files

EXT = f"pkg/{macos.MODULE}"
B = "/opt/x/libb.dylib"


def bundled_dylibs(result: Result) -> list[Path]:
    return sorted(result.site.glob("**/*.dylibs/*"))


def link_targets(result: Result, file: Path | str = EXT) -> list[Path]:
    """The files to which an installed file's links lead, going by otool and the file system."""
    file, found = result.site / file, []
    for link in macos.own_links(file):
        ways = [link.replace("@rpath", entry) for entry in macos.paths(file, "RPATH")] or [link]
        assert all(way.startswith("@loader_path/") for way in ways), ways
        places = (Path(way.replace("@loader_path", str(file.parent))) for way in ways)
        found.append(next(place.resolve() for place in places if place.exists()))
    return found


@dataclass
class Mac:
    wheels: Wheels
    root: Path

    def host(self, files: dict[str, Content], folder: str = "host") -> Path:
        return write_files(self.root / folder, files)

    def wheel(self, module: Content, files=None, tag: str = "11_0_arm64", **options) -> Path:
        members = {EXT: module, **(files or {})}
        return self.wheels.package(f"cp310-abi3-macosx_{tag}", files=members, **options)

    def repair(self, stock: Path, **options) -> Result:
        return repair(stock, self.wheels.folder(), **options)

    def refusal(self, stock: Path, rule: str, **options) -> str:
        """The messages and fixes of a refusal whose errors are all of this rule."""
        findings = refusal(stock, self.wheels.folder(), **options).report.findings
        errors = [finding for finding in findings if finding.severity == "error"]
        assert {error.rule for error in errors} == {rule}, errors
        return " ".join(f"{error.message} {error.fix}" for error in errors)


def with_second_run_path(file: Path) -> bytes:
    """ld64 drops a repeated -rpath, so one is linked as @loader_pat_ and respelled."""
    content = file.read_bytes()
    assert b"@loader_pat_" in content
    return content.replace(b"@loader_pat_", b"@loader_path")
