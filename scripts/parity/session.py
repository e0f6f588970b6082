"""One run of one suite with one tool, in a process of its own and in the suite's folder."""

import sys
from collections.abc import Generator
from pathlib import Path
from types import ModuleType

import pytest

from scripts.parity import results, steps
from scripts.parity.auditwheel_suite import AuditwheelSuite
from scripts.parity.delvewheel_suite import DelvewheelSuite
from scripts.parity.ledger import Ledger
from scripts.parity.recorder import Recorder

Suite = AuditwheelSuite | DelvewheelSuite


class Plugin:
    def __init__(self, suite: Suite, ledger: Ledger) -> None:
        self.suite, self.ledger = suite, ledger
        self.results: dict[str, results.Result] = {}
        self._cases: dict[pytest.Item, str] = {}

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Function]) -> None:
        modules: set[ModuleType] = {item.module for item in items}
        for module in modules:
            setattr(module, steps.STEP, self.suite.recorder.step)
            self.suite.adapt(module)
        for item in items:
            case = self.suite.claim(item)
            if case and case not in self.results:
                self.results[case] = results.Result(not_run=self.ledger.why_left_out(case))
                if not self.results[case].not_run:
                    self._cases[item] = case
        items[:] = [item for item in items if item in self._cases]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self.suite.recorder.result = self.results[self._cases[item]]
        self.suite.begin(item)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        result = self.suite.recorder.result
        if report.skipped:
            result.not_run = "the suite skips it on this machine"
        elif report.failed:
            result.failures[report.when] = report.longreprtext[-600:]
        return report


def main(peer: str, tool: str, output: str, selection: str) -> int:
    kind = AuditwheelSuite if peer == "auditwheel" else DelvewheelSuite
    suite = kind(Recorder(tool))
    for name in suite.files:
        source = Path(name).read_text(encoding="utf-8")
        Path(name).write_text(steps.rewritten(source, suite.helpers, suite.literals), "utf-8")
    plugin = Plugin(suite, Ledger.read(peer))
    options = ["-q", "--no-summary", "-o", "log_cli=false", "-p", "no:cacheprovider"]
    options += ["-k", selection, "--basetemp", "../temp"]
    status = pytest.main([*options, *suite.files], plugins=[plugin])
    results.save(plugin.results, Path(output))
    # A failed case is a result. Anything else means that the suite did not run.
    ran = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED)
    return 0 if status in ran else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
