"""Repair a wheel in this process, and hold every output to the same promises."""

import sys
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import installer
from installer.destinations import SchemeDictionaryDestination
from installer.sources import WheelFile

import wheelkit
from tests.support import acceptance
from tests.support.wheels import read_members, unpack
from wheelkit import Finding, WheelReport
from wheelkit.formats import unhashed

# After these options, `check` is right to advise a plain repair.
_LEAVE_WORK_UNDONE = {"no_forgive_preloads", "no_sanitize_rpaths"}


@dataclass(frozen=True)
class Result:
    """What a repair of `stock` reported, and what it left in `folder`."""

    stock: Path
    folder: Path
    report: WheelReport

    def findings(self, rule: str) -> list[Finding]:
        return [finding for finding in self.report.findings if finding.rule == rule]

    def actions(self, kind: str) -> dict[str, str]:
        """The detail of each action of this kind, by its subject."""
        actions = self.report.actions
        return {action.subject: action.detail for action in actions if action.kind == kind}

    def loads(self, library: str) -> dict[str, str]:
        """For each binary that imports the library, "eager" or "lazy"."""
        return _loads(self.report, library)

    @property
    def wheel(self) -> Path:
        return Path(self.report.output)

    @property
    def outputs(self) -> list[Path]:
        """The wheel, and the companions that `split` wrote."""
        return [self.wheel, *map(Path, self.report.companions)]

    @property
    def tags(self) -> str:
        return self.wheel.stem.rpartition("-")[2]

    @property
    def bundled(self) -> list[str]:
        """The members that were bundled, named without their hashes."""
        return sorted(map(unhashed, self.actions("bundle")))

    @cached_property
    def members(self) -> dict[str, bytes]:
        return read_members(self.wheel)

    @property
    def site(self) -> Path:
        """Where the outputs are installed."""
        return self.folder / "site"

    @cached_property
    def stock_site(self) -> Path:
        return unpack(self.stock, self.folder / "stock-site")


def repair(stock: Path, folder: Path, *, passes_check: bool = True, **options) -> Result:
    """Repair into `folder` and install the result. The options are those of `wheelkit.repair`.

    Give `passes_check=False` for a wheel in which `check` is expected to find an error still.
    """
    (report,) = wheelkit.repair(stock, folder / "wheelhouse", **options).wheels
    assert report.exit_code == 0, report.findings
    result = Result(stock, folder, report)
    assert sorted((folder / "wheelhouse").iterdir()) == sorted(result.outputs)

    acceptance.assert_records_describe_the_files(*result.outputs)
    for wheel in result.outputs:
        changed = acceptance.changed_members(stock, wheel)
        acceptance.assert_record_is_right(wheel)
        acceptance.assert_no_text_names(folder.parent, wheel, changed)
        with tempfile.TemporaryDirectory() as scratch:
            acceptance.assert_binaries_are_well_formed(wheel, changed, Path(scratch))
        _install(wheel, result.site)

    # Tests repair Linux wheels to tags that PyPI does not take, but no macOS wheel.
    private_index = "macosx" not in result.tags
    for checked in wheelkit.check(result.outputs, private_index=private_index).wheels:
        if not options.keys() & _LEAVE_WORK_UNDONE:
            assert_repair_is_not_advised(checked)
        if passes_check:
            assert [finding for finding in checked.findings if finding.severity == "error"] == []
    return result


def refusal(stock: Path, folder: Path, **options) -> Result:
    """A repair that must exit with 1 and write nothing."""
    report = wheelkit.repair(stock, folder / "wheelhouse", **options)
    (refused,) = report.wheels
    assert (report.exit_code, refused.output) == (1, None), refused.findings
    assert list((folder / "wheelhouse").glob("*")) == []
    return Result(stock, folder, refused)


def assert_repair_is_not_advised(checked: WheelReport) -> None:
    """`check` must not offer a plain repair as the cure for a wheel that has had one."""
    assert [finding for finding in checked.findings if "`wheelkit repair`" in finding.fix] == []


def shown_loads(wheel: Path, library: str) -> dict[str, str]:
    """What `Result.loads` gives, as `show` reads it from a wheel."""
    (report,) = wheelkit.show(wheel).wheels
    return _loads(report, library)


def _install(wheel: Path, folder: Path) -> Path:
    """Install a wheel of any platform in this process, laid out as by `pip install --target`."""
    places = dict.fromkeys(("purelib", "platlib", "data"), str(folder))
    places |= {"scripts": str(folder / "bin"), "headers": str(folder / "include")}
    destination = SchemeDictionaryDestination(places, sys.executable, script_kind="posix")
    with WheelFile.open(wheel) as source:
        installer.install(source, destination, additional_metadata={})
    return folder


def _loads(report: WheelReport, library: str) -> dict[str, str]:
    loads = {}
    for binary in report.binaries:
        for imported in binary.imports:
            if imported.library.lower() == library.lower():
                loads[binary.path] = imported.load
    return loads
