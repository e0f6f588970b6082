"""Run a wheel through the public API, with pip confined to a folder."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import wheelkit
from tests.support.interpreters import Python
from tests.support.wheels import build_wheel
from wheelkit.rules.registry import RULES


@dataclass(frozen=True)
class Checked:
    status: int
    execution: dict[str, Any]
    # Only those of the rules that need a run.
    findings: list[dict[str, Any]]

    def only(self, rule: str) -> dict[str, Any]:
        (finding,) = (each for each in self.findings if each["rule"] == rule)
        assert self.status == 1 or finding["severity"] != "error"
        return finding

    @property
    def lines(self) -> list[str]:
        """What a run that must have passed printed."""
        assert self.execution["outcome"] == "passed", self
        return self.execution["output"].splitlines()


def check_run(
    wheel: Path,
    python: Python | None = None,
    code: str | None = None,
    *,
    index: Path | None = None,
    env: Mapping[str, object] | None = None,
    **options: object,
) -> Checked:
    pip = {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": 1, "PIP_FIND_LINKS": index or Path.cwd()}
    variables = {name: str(value) for name, value in (pip | dict(env or {})).items()}
    with mock.patch.dict(os.environ, variables):
        executable = python and python.executable
        report = wheelkit.check(wheel, run=True, run_code=code, python=executable, **options)
    (data,) = report.to_json()["wheels"]
    ours = {rule.id for rule in RULES.values() if rule.option == "run"} | {"demands-gpu"}
    findings = [each for each in data["findings"] if each["rule"] in ours]
    return Checked(report.exit_code, data["execution"], findings)


def repaired(stock: Path, folder: Path | None = None, **options: object) -> Path:
    wheelhouse = (folder or stock.parent) / "wheelhouse"
    assert wheelkit.repair(stock, wheel_dir=wheelhouse, **options).ok
    (wheel,) = wheelhouse.iterdir()
    return wheel


def pure_wheel(folder: Path, source: str = "", *requirements: str, name: str = "pkg") -> Path:
    metadata = [f"Requires-Dist: {each}" for each in requirements]
    files = {f"{name}/__init__.py": source}
    return build_wheel(folder, "py3-none-any", files, name=name, metadata=metadata)
