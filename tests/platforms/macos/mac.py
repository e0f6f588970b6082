"""A build machine's libraries, wheels that need them, and repairs that other tools must accept."""

from dataclasses import dataclass
from pathlib import Path

import wheelkit
from tests.support import acceptance, macos
from tests.support.rig import Wheels, findings
from tests.support.wheels import Content, unpack, write_files

EXT = f"pkg/{macos.MODULE}"
B = "/opt/x/libb.dylib"


@dataclass
class Result:
    wheel: Path
    site: Path
    report: wheelkit.WheelReport

    @property
    def tag(self) -> str:
        return self.wheel.stem.rpartition("-")[2]

    @property
    def bundled(self) -> list[Path]:
        return sorted(self.site.glob("**/*.dylibs/*"))

    def said(self, rule: str) -> list[wheelkit.Finding]:
        return [each for each in self.report.findings if each.rule == rule]

    def targets(self, file: Path | str = EXT) -> list[Path]:
        """The files to which its links lead, going by otool and the file system alone."""
        file, found = self.site / file, []
        for link in macos.own_links(file):
            ways = [link.replace("@rpath", entry) for entry in macos.paths(file, "RPATH")] or [link]
            assert all(way.startswith("@loader_path/") for way in ways), ways
            places = (Path(way.replace("@loader_path", str(file.parent))) for way in ways)
            found.append(next(each.resolve() for each in places if each.exists()))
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

    def repair(self, stock: Path, *, passes: bool = True, **options) -> Result:
        (report,) = wheelkit.repair(stock, self.wheels.folder(), **options).wheels
        assert report.output, report.findings
        wheel = Path(report.output)
        site = unpack(wheel, self.wheels.folder())
        acceptance.assert_record_is_right(wheel)
        for member in acceptance.changed_members(stock, wheel):
            if (site / member).read_bytes().startswith(macos.MAGICS):
                macos.assert_accepted(site / member, self.root)
        errors = [each for each in findings(wheel) if each.severity == "error"]
        assert passes == (not errors), errors
        return Result(wheel, site, report)

    def refusal(self, stock: Path, rule: str, **options) -> str:
        folder = self.wheels.folder()
        report = wheelkit.repair(stock, folder, **options)
        assert (report.exit_code, list(folder.glob("*"))) == (1, [])
        errors = [each for each in report.wheels[0].findings if each.severity == "error"]
        assert {each.rule for each in errors} == {rule}, errors
        return " ".join(f"{each.message} {each.fix}" for each in errors)


def with_second_run_path(file: Path) -> bytes:
    """ld64 drops a repeated -rpath, so one is linked as @loader_pat_ and respelled."""
    content = file.read_bytes()
    assert b"@loader_pat_" in content
    return content.replace(b"@loader_pat_", b"@loader_path")
