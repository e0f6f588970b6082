"""`--run`: executes a wheel, and for a repair the wheel that came in too."""

import tokenize
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from wheelkit.analysis import LoadModel
from wheelkit.analysis.builds import read_builds
from wheelkit.archive import Wheel, open_wheel
from wheelkit.archive.wheel.one_build import OneBuild
from wheelkit.commands.reading import read_model
from wheelkit.config import Settings
from wheelkit.config.check_options import CheckOptions
from wheelkit.core.errors import UsageError
from wheelkit.core.names import canonicalize_name
from wheelkit.core.progress import no_progress
from wheelkit.core.results import Finding
from wheelkit.core.run_results import Execution
from wheelkit.core.scratch import scratch_folder
from wheelkit.core.wording import listed
from wheelkit.execution import comparison
from wheelkit.execution.environment.discovery import named_interpreter
from wheelkit.execution.hiding import GpuLibraries
from wheelkit.execution.run import Run, Runner
from wheelkit.execution.settings import Setting
from wheelkit.host.processes import last_line
from wheelkit.host.search import Host, variable_folders
from wheelkit.lazy.gates import load_time_links
from wheelkit.requirements.declared import requirements_of
from wheelkit.rules import RAN_WITH_EXTRA
from wheelkit.size.companions import whole_of

# The setting that every proof has: no extra is installed, and the GPU libraries are hidden.
_HIDDEN = Setting()


class Proof(NamedTuple):
    execution: Execution
    # What the runs show about the wheel itself.
    findings: list[Finding]
    # How a repaired wheel's runs differ from those of the wheel that came in.
    differences: list[Finding]

    def as_warnings(self) -> list[Finding]:
        """The findings, with each failure of a run as a warning. Not running stays an error."""
        if not self.execution.executed:
            return self.findings
        return [
            replace(finding, severity="warning") if finding.severity == "error" else finding
            for finding in self.findings
        ]


class Prover:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._snippet = _snippet(settings.check)

    def run(self, model: LoadModel, scratch: Path) -> Proof:
        runner = Runner(model, self._snippet, self._settings.check, scratch)
        runs = {setting: runner.run(setting) for setting in [_HIDDEN, *self._with_extras(model)]}
        return _proof(runs, differences=[])

    def compare(self, stock: Path, repaired: Path, scratch: Path, python: Path | None) -> Proof:
        """Runs both wheels. `python` takes the place of the interpreter that the options name."""
        with open_wheel(repaired) as main, whole_of(main) as after:
            return self.compare_with(stock, after, scratch, python)

    def for_build(self, build: OneBuild) -> "Prover":
        """A prover for one build of a merged wheel, which leaves out the other builds' extras."""
        record = read_builds(build.whole)
        extras = [
            extra
            for extra in self._settings.check.run_extra
            if record.label_of_extra(extra) in (None, build.label)
        ]
        options = replace(self._settings.check, run_extra=tuple(extras))
        return Prover(replace(self._settings, check=options))

    def compare_with(self, stock: Path, after: Wheel, scratch: Path, python: Path | None) -> Proof:
        options = replace(self._settings.check, python=python or self._settings.check.python)
        with open_wheel(stock) as before:
            old = read_model(before, self._settings, scratch, no_progress, verify=False)
            new = read_model(after, self._settings, scratch, no_progress, verify=False)
            return self._run_both(old, new, options, scratch)

    def _run_both(
        self, old: LoadModel, new: LoadModel, options: CheckOptions, scratch: Path
    ) -> Proof:
        settings = [_HIDDEN, *self._with_extras(new)]
        if shown := _library_folders(new):
            settings.append(Setting(shown=tuple(shown)))
        new_runner = Runner(new, self._snippet, options, scratch)
        old_runner = Runner(old, self._snippet, options, scratch)
        library_packages = GpuLibraries(new.catalog, new.platform.format or "elf").top_folders
        surviving = _surviving_modules(old)

        runs = {}
        differences: list[Finding] = []
        for setting in settings:
            after = new_runner.run(setting, surviving)
            before = old_runner.run(setting, surviving)
            runs[setting] = after
            if before.execution.executed and after.execution.executed:
                differences += comparison.endings(before, after, setting, self._snippet is not None)
                differences += comparison.behaviour(before, after, setting, library_packages)
            elif setting.extra and runs[_HIDDEN].execution.executed:
                # The proof that was asked for cannot be made, and the run that failed says why.
                differences += before.findings if after.execution.executed else after.findings
        return _proof(runs, differences)

    def _with_extras(self, model: LoadModel) -> list[Setting]:
        provided = [canonicalize_name(extra) for extra in model.wheel.extras]
        for extra in self._settings.check.run_extra:
            if canonicalize_name(extra) not in provided:
                raise UsageError(
                    f"{model.wheel.path.name} has no extra named {extra}.",
                    f"Give --run-extra {listed(provided)}." if provided else "Drop --run-extra.",
                )
        return [Setting(extra=extra) for extra in self._settings.check.run_extra]


def require_usable(python: Path) -> None:
    """Raises for an interpreter that `--run` cannot use."""
    with scratch_folder() as scratch:
        named_interpreter(python, scratch)


def _proof(runs: Mapping[Setting, Run], differences: list[Finding]) -> Proof:
    """Reports the run with the libraries hidden, and what became of each run with an extra."""
    execution = runs[_HIDDEN].execution
    findings = list(runs[_HIDDEN].findings)
    for setting, run in runs.items():
        if setting.extra and execution.executed:
            findings += _findings_with_extra(setting, run)
    return Proof(execution, findings, differences)


def _findings_with_extra(setting: Setting, run: Run) -> list[Finding]:
    findings = [
        replace(finding, message=f"{setting}: {finding.message}")
        for finding in run.findings
        if finding.severity == "error"
    ]
    if run.execution.outcome == "passed":
        last = last_line(run.execution.output or "")
        message = f"{setting}, the run passes."
        if last:
            message += f" Its last output: {last[:200]}."
        findings.append(RAN_WITH_EXTRA.finding(None, message))
    return findings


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
        places = host.folders(name, (), link.library, requirements_of(model).cuda_major_for(link))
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
