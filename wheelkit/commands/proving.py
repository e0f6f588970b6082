"""`--run`: executes a wheel, and for a repair the wheel that came in too."""

from __future__ import annotations

import tokenize
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.utils import canonicalize_name

from wheelkit.analysis import LoadModel
from wheelkit.analysis.gates import load_time_links
from wheelkit.archive import open_wheel
from wheelkit.commands.reading import read_model
from wheelkit.config import Settings
from wheelkit.config.check_options import CheckOptions
from wheelkit.core.errors import UsageError
from wheelkit.core.progress import no_progress
from wheelkit.core.results import Execution, Finding, WheelReport
from wheelkit.core.wording import listed
from wheelkit.execution.process import last_line
from wheelkit.execution.settings import Setting
from wheelkit.host.search import Host, variable_folders
from wheelkit.rules import NOT_EXECUTED, RAN_WITH_EXTRA

if TYPE_CHECKING:
    from wheelkit.execution.run import Run


class Prover:
    """Serves one batch. `is_checked` leaves the output's own failures to a check that follows."""

    def __init__(self, settings: Settings, options: CheckOptions, *, is_checked: bool) -> None:
        self._settings, self._options, self._is_checked = settings, options, is_checked
        self._snippet = _snippet(options)
        # By the output's name.
        self._runs: dict[str, tuple[Execution, list[Finding]]] = {}

    def run(self, model: LoadModel, scratch: Path) -> tuple[Execution, list[Finding]]:
        from wheelkit.execution.run import Runner

        if known := self._runs.get(model.wheel.path.name):
            return known
        runner = Runner(model, self._snippet, self._options, scratch)
        settings = [Setting(), *self._with_extras(model)]
        return _summary({setting: runner.run(setting) for setting in settings})

    def compare(
        self, report: WheelReport, output: Path, scratch: Path, *, is_last: bool
    ) -> WheelReport:
        """The repair's report with what running the two wheels shows."""
        with open_wheel(Path(report.path)) as stock, open_wheel(output) as repaired:
            old, new = (
                read_model(each, self._settings, scratch, no_progress, verify=False)
                for each in (stock, repaired)
            )
            runs, findings = self._run_both(old, new, scratch)
        execution, own = self._runs[output.name] = _summary(runs)
        if not self._is_checked:
            # A host may run only some wheels of a batch, but `--run` must not pass by running none.
            ran_none = is_last and not any(each.executed for each, _ in self._runs.values())
            for each in own:
                if execution.executed and each.severity == "error":
                    each = replace(each, severity="warning")
                findings.append(
                    replace(each, severity="error")
                    if ran_none and each.rule == NOT_EXECUTED.id
                    else each
                )
        return replace(report, findings=(*report.findings, *findings), execution=execution)

    def _run_both(
        self, old: LoadModel, new: LoadModel, scratch: Path
    ) -> tuple[dict[Setting, Run], list[Finding]]:
        """The repaired wheel's runs, and how they differ from those of the wheel that came in."""
        from wheelkit.execution import comparison
        from wheelkit.execution.hiding import GpuLibraries
        from wheelkit.execution.run import Runner

        settings = [Setting(), *self._with_extras(new)]
        if shown := _library_folders(new):
            settings.append(Setting(shown=tuple(shown)))
        runners = [Runner(each, self._snippet, self._options, scratch) for each in (new, old)]
        library_packages = GpuLibraries(new.catalog, new.platform.format or "elf").top_folders
        surviving = _surviving_modules(old)

        runs, findings = {}, list[Finding]()
        for setting in settings:
            after, before = (runner.run(setting, surviving) for runner in runners)
            runs[setting] = after
            if before.execution.executed and after.execution.executed:
                findings += comparison.endings(before, after, setting, self._snippet is not None)
                findings += comparison.behaviour(before, after, setting, library_packages)
            elif setting.extra and runs[Setting()].execution.executed:
                # The proof that was asked for cannot be made.
                findings += (before if after.execution.executed else after).findings
        return runs, findings

    def _with_extras(self, model: LoadModel) -> list[Setting]:
        provided = [canonicalize_name(extra) for extra in model.wheel.extras]
        for extra in self._options.run_extra:
            if canonicalize_name(extra) not in provided:
                raise UsageError(
                    f"{model.wheel.path.name} has no extra named {extra}.",
                    f"Give --run-extra {listed(provided)}." if provided else "Drop --run-extra.",
                )
        return [Setting(extra=extra) for extra in self._options.run_extra]


def _summary(runs: Mapping[Setting, Run]) -> tuple[Execution, list[Finding]]:
    """The run with the libraries hidden, and what became of those with an extra."""
    execution, findings, *_ = runs[Setting()]
    with_extras: list[Finding] = []
    for setting, run in runs.items():
        if not (setting.extra and execution.executed):
            continue
        errors = [finding for finding in run.findings if finding.severity == "error"]
        with_extras += (replace(each, message=f"{setting}: {each.message}") for each in errors)
        if run.execution.outcome == "passed":
            last = last_line(run.execution.output or "")
            message = f"{setting}, the run passes. Its last output: {last[:200]}."
            with_extras.append(RAN_WITH_EXTRA.finding(None, message))
    return execution, [*findings, *with_extras]


def _surviving_modules(model: LoadModel) -> list[str]:
    """The Python modules that may carry on when an extension module lacks an outside library."""
    names = set()
    for module in model.importable:
        links = load_time_links(model, module)
        if any(not (link.provider or link.is_system or link.kind == "python") for link in links):
            survivor = model.code.survival.of_import(module.member)
            if survivor and survivor.member.endswith(".py"):
                names.add(model.code.packages.module_name(survivor.member))
    return sorted(name for name in names if not name.endswith("__main__"))


def _library_folders(model: LoadModel) -> list[Path]:
    """Where this machine has the libraries that the wheel leaves outside, or that were bundled."""
    host = Host(model.platform, model.options, model.graph.nodes)
    named = list(map(Path, variable_folders("WHEELKIT_LIBRARY_PATH")))
    folders = [folder for folder in host.add_path if folder.is_dir()]
    outside = {k.name: k for k in model.graph.links if k.is_gpu and not k.provider}
    for name, link in outside.items():
        places = host.folders(name, (), link.library, model.requirements.cuda_major_for(link))
        folders += (copy.path.parent for copy in host.search(name, [*named, *places]).found)
    return list(dict.fromkeys(folders))


def _snippet(options: CheckOptions) -> str | None:
    if not (options.run and options.run_file):
        return options.run_code
    try:
        with tokenize.open(options.run_file) as file:
            return file.read()
    except (OSError, SyntaxError, UnicodeDecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise UsageError(
            f"Cannot read {options.run_file}: {cause}.", "Pass a Python script to --run-file."
        ) from None
