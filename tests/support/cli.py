"""Run wheelkit as a user does."""

import sys
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tests.support import acceptance
from tests.support.processes import Outcome, run
from tests.support.wheels import pip_install, unpack


def wheelkit(*arguments: object, cwd: Path | None = None) -> Outcome:
    """Without `cwd` it runs in an empty folder, so that no pyproject.toml configures it."""
    with tempfile.TemporaryDirectory() as empty:
        return run([sys.executable, "-m", "wheelkit", *arguments], cwd=cwd or Path(empty))


@dataclass(frozen=True)
class Report:
    """One wheel's part of the JSON output."""

    data: dict[str, Any]

    def findings(self, rule: str) -> list[dict[str, Any]]:
        return [finding for finding in self.data["findings"] if finding["rule"] == rule]

    def loads(self, library: str) -> dict[str, str]:
        """For each binary that imports the library, "eager" or "lazy"."""
        return {
            binary["path"]: each["load"]
            for binary in self.data["binaries"]
            for each in binary["imports"]
            if each["library"].lower() == library.lower()
        }


@dataclass(frozen=True)
class Repaired:
    stock: Path
    wheel: Path
    site: Path
    report: Report

    @cached_property
    def stock_site(self) -> Path:
        return unpack(self.stock, self.site.with_name("stock-site"))


def show(wheel: Path, *options: object) -> Report:
    (data,) = wheelkit("show", wheel, "--format", "json", *options).succeeded().json["wheels"]
    return Report(data)


def repair(stock: Path, folder: Path, *options: object) -> Repaired:
    """Repair into `folder`, and have readelf, llvm-readobj and pip accept the result."""
    outcome = wheelkit("repair", stock, "-w", folder / "wheelhouse", "--format", "json", *options)
    (data,) = outcome.succeeded().json["wheels"]
    (wheel,) = (folder / "wheelhouse").iterdir()
    assert Path(data["output"]) == wheel
    acceptance.assert_record_is_right(wheel)
    with tempfile.TemporaryDirectory() as scratch:
        changed = acceptance.changed_members(stock, wheel)
        acceptance.assert_binaries_are_well_formed(wheel, changed, Path(scratch))
    return Repaired(stock, wheel, pip_install(wheel, folder / "site"), Report(data))


def refusal(stock: Path, folder: Path, *options: object) -> Report:
    """The report of a repair that must exit with 1 and write nothing."""
    outcome = wheelkit("repair", stock, "-w", folder / "wheelhouse", "--format", "json", *options)
    assert outcome.status == 1, outcome
    assert list((folder / "wheelhouse").glob("*")) == []
    (data,) = outcome.json["wheels"]
    assert (outcome.json["ok"], data["output"]) == (False, None)
    return Report(data)
