"""Repairs in this process, which is quicker, and holds every output to the same promises."""

import shutil
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path

import wheelkit
from tests.support import acceptance
from tests.support.wheels import Content, read_members, unpack, write_files
from wheelkit import Finding, WheelReport
from wheelkit.formats import unhashed

# Options that waive a rule, which a later repair would apply again.
_WAIVERS = ("disable_isa_ext_check", "no_update_tags", "no_forgive_preloads")


def assert_repair_is_not_advised(checked: WheelReport) -> None:
    """For a wheel that has been repaired. Advice with an option may still change it."""
    assert [each for each in checked.findings if "`wheelkit repair`" in each.fix] == []


@dataclass
class Result:
    report: WheelReport

    def findings(self, rule: str) -> list[Finding]:
        return [finding for finding in self.report.findings if finding.rule == rule]

    def actions(self, kind: str) -> dict[str, str]:
        return {each.subject: each.detail for each in self.report.actions if each.kind == kind}

    @property
    def wheel(self) -> Path:
        return Path(self.report.output)

    @property
    def tags(self) -> str:
        return self.wheel.stem.rpartition("-")[2]

    @property
    def bundled(self) -> list[str]:
        """Members, without their hashes."""
        return sorted(map(unhashed, self.actions("bundle")))

    @cached_property
    def members(self) -> dict[str, bytes]:
        return read_members(self.wheel)

    @cached_property
    def site(self) -> Path:
        return unpack(self.wheel, self.wheel.parent / "site")


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._numbers = count()

    def host(self, *libraries: Path, folder: str = "lib", **files: Content) -> Path:
        """A folder of the build machine. It is out of reach once `repair` has returned."""
        named = {each.name: each for each in libraries} | files
        return write_files(self.folder / "host" / folder, named)

    def repair(self, stock: Path, *, passes_check: bool = True, **options) -> Result:
        result = self._run(stock, options)
        assert result.report.exit_code == 0, result.report.findings
        acceptance.assert_record_is_right(result.wheel)
        changed = acceptance.changed_members(stock, result.wheel)
        acceptance.assert_binaries_are_well_formed(result.wheel, changed, self._fresh("read"))
        self._assert_no_host_path(result, changed)

        self._assert_settled(result, options)
        shutil.rmtree(self.folder / "host", ignore_errors=True)
        self._assert_settled(result, options)
        self._assert_settled(result, {k: v for k, v in options.items() if k in _WAIVERS})
        (checked,) = wheelkit.check(result.wheel, private_index=True).wheels
        if "no_forgive_preloads" not in options:
            assert_repair_is_not_advised(checked)
        if passes_check:
            assert [each for each in checked.findings if each.severity == "error"] == []
        return result

    def refusal(self, stock: Path, **options) -> Result:
        folder = self._fresh("refused")
        (report,) = wheelkit.repair(stock, folder, **options).wheels
        assert (report.exit_code, report.output) == (1, None)
        assert list(folder.glob("*")) == []
        return Result(report)

    def _run(self, stock: Path, options) -> Result:
        return Result(wheelkit.repair(stock, self._fresh("wheelhouse"), **options).wheels[0])

    def _fresh(self, name: str) -> Path:
        return self.folder / f"{name}-{next(self._numbers)}"

    def _assert_settled(self, first: Result, options) -> None:
        again = self._run(first.wheel, options)
        assert (again.report.exit_code, again.report.actions) == (0, ()), again.report.findings
        assert again.wheel.name == first.wheel.name
        assert again.wheel.read_bytes() == first.wheel.read_bytes()

    def _assert_no_host_path(self, result: Result, changed: list[str]) -> None:
        """Binaries are exempt: an edit leaves the old strings where they were."""
        for name in changed:
            if not result.members[name].startswith((b"\x7fELF", b"MZ")):
                assert str(self.folder).encode() not in result.members[name], name
