"""Executes one wheel, from choosing the interpreter to the findings."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from wheelkit import rules
from wheelkit.analysis import LoadModel
from wheelkit.config.check_options import CheckOptions
from wheelkit.core.errors import OutputError
from wheelkit.core.progress import stage
from wheelkit.core.results import Finding, Severity
from wheelkit.core.run_results import Execution
from wheelkit.execution.environment.discovery import fitting_interpreter, misfit, named_interpreter
from wheelkit.execution.environment.downloads import InstallError
from wheelkit.execution.environment.venv import Environment
from wheelkit.execution.hiding import GpuLibraries
from wheelkit.execution.modules import import_modules
from wheelkit.execution.observing import gpu_use
from wheelkit.execution.observing.failures import Verdict, judge
from wheelkit.execution.observing.installation import Installation
from wheelkit.execution.session import Process, Task, add_child, run_session
from wheelkit.execution.settings import Setting
from wheelkit.host.pythons.interpreter import Interpreter
from wheelkit.requirements.declared import requirements_of


class Run(NamedTuple):
    """The result of running one wheel in one setting."""

    execution: Execution
    findings: list[Finding]
    # The processes that passed, by what they did, such as "`import pkg`".
    processes: Mapping[str, Process] = MappingProxyType({})
    # The class of the exception that ended an import of the package, if one did.
    error: str = ""


class Runner:
    """Runs `code`, or without it imports the top-level packages and every extension module."""

    def __init__(
        self, model: LoadModel, code: str | None, options: CheckOptions, scratch: Path
    ) -> None:
        self._model = model
        self._code = code
        self._options = options
        self._scratch = scratch
        # For each extra, this has an environment with the wheel, or a Run that says why not.
        self._environments: dict[str | None, Environment | Run] = {}

    def run(self, setting: Setting, also_import: Sequence[str] | None = None) -> Run:
        """Run the wheel in one setting.

        If `also_import` is given, those modules and the extension modules are imported too, even
        when there is code to run.
        """
        try:
            environment = self._environment(setting.extra)
            if isinstance(environment, Run):
                return environment
            shown = _pip_folders(self._model, environment) if setting.extra else setting.shown
            task = Task(self._code, _top_level_packages(self._model), shown)
            trial = _Trial(self._model, environment, task, self._options.run_timeout)
            with stage(f"Running {self._model.wheel.path.name}"):
                return trial.run(also_import)
        except OSError as error:
            cause = error.strerror or error
            raise OutputError(
                f"Cannot run {self._model.wheel.path.name} in {self._scratch}: {cause}.",
                "Set TMPDIR to a folder that has room and allows programs to run.",
            ) from error

    def _environment(self, extra: str | None) -> Environment | Run:
        if extra not in self._environments:
            self._scratch.mkdir(parents=True, exist_ok=True)
            # The path is resolved because the loader reports real paths, which must match it.
            folder = Path(tempfile.mkdtemp(prefix="run-", dir=self._scratch)).resolve()
            self._environments[extra] = self._prepare(folder, extra)
        return self._environments[extra]

    def _prepare(self, folder: Path, extra: str | None) -> Environment | Run:
        """Choose an interpreter and install the wheel for it, or report why it cannot run."""
        wheel = self._model.wheel
        if self._options.python:
            interpreter: Interpreter | None = named_interpreter(self._options.python, folder)
        else:
            interpreter = fitting_interpreter(self._model, folder)
        if interpreter is None:
            tag = wheel.filename.joined_tags
            return _not_executed(
                None,
                f"No Python that was found on this machine can install a wheel tagged {tag}.",
                self._model.platform.running_advice,
            )
        if demand := misfit(wheel, interpreter):
            reason = f"The wheel {demand}, which rules out {interpreter}."
            return _not_executed(interpreter, reason, "Name another Python with --python.", "error")
        if self._code is None and not _top_level_packages(self._model):
            reason = "The wheel has no module to import."
            return _not_executed(interpreter, reason, "Say what to run with --run-code.")
        with stage("Installing the wheel and its requirements for --run"):
            return self._install(interpreter, folder, extra)

    def _install(
        self, interpreter: Interpreter, folder: Path, extra: str | None
    ) -> Environment | Run:
        # This loads installer, resolvelib and packaging's markers, which only `--run` needs.
        from wheelkit.execution.environment.installing import install

        environment = Environment.create(interpreter, folder / "env")
        try:
            # Every run of this command shares the scratch folder, and so the downloads in it.
            install(self._model, environment, extra, self._scratch)
        except InstallError as error:
            reason = f"The wheel cannot be installed: {error}."
            fix = (
                "If a requirement is wrong, correct it. If it is in a folder or on another index,"
                " tell pip with PIP_FIND_LINKS or PIP_INDEX_URL."
            )
            finding = rules.INSTALL_FAILED.finding(None, reason, fix)
            return Run(_unexecuted(interpreter, reason), [finding])
        add_child(environment, self._code)
        return environment


class _Trial:
    """The processes of one run: one for the main task, and then one for each module to import."""

    def __init__(
        self, model: LoadModel, environment: Environment, task: Task, timeout: float
    ) -> None:
        self._model = model
        self._environment = environment
        self._task = task
        self._timeout = timeout
        gpu = GpuLibraries(model.catalog, environment.platform.format or "elf")
        self._installation = Installation(model, gpu)
        self._passed: dict[str, Process] = {}

    def run(self, also_import: Sequence[str] | None) -> Run:
        main = self._start(self._task)
        execution, findings = self._report(main)
        imports_modules = not self._task.code or also_import is not None
        if execution.executed and imports_modules:
            for name in also_import or ():
                if self._task.code or name not in self._task.imports:
                    self._import(main, name)
            execution, faults = self._import_extensions(main, execution)
            reported = {finding.message for finding in findings}
            findings += [fault for fault in faults if fault.message not in reported]
        seen = main.session.observations
        error = seen.errors[0].type if seen.errors and seen.importing else ""
        return Run(execution, findings, self._passed, error)

    def _start(self, task: Task) -> Verdict:
        """Carry out a task in a new process. One that passes is kept, to be compared later."""
        packages = self._task.imports
        gpu = self._installation.gpu
        repeat = partial(run_session, self._environment, gpu, packages, task, self._timeout)
        verdict = judge(repeat(), self._installation, self._timeout)
        if verdict.outcome == "passed":
            title = "the code" if task.code else f"`import {', '.join(task.imports)}`"
            self._passed[title] = Process(verdict.session, repeat)
        return verdict

    def _import(self, main: Verdict, name: str) -> Verdict:
        """Import one module in a new process, unless the import of its package has just failed."""
        failed_package = main.session.observations.importing
        is_in_failed_package = failed_package and f"{name}.".startswith(f"{failed_package}.")
        if is_in_failed_package and self._task.code is None:
            # The module would fail in the same way, and that has been reported.
            return main._replace(finding=None)
        return self._start(Task(None, [name], self._task.shown))

    def _import_extensions(
        self, main: Verdict, execution: Execution
    ) -> tuple[Execution, list[Finding]]:
        """Import each extension module.

        Return `execution` with their outcomes added, and the findings for those that failed.
        """
        modules = []
        faults = []
        for module, fault in import_modules(self._model, partial(self._import, main)):
            # If the user gave code to run, only that has to work, so a module may fail.
            if fault and self._task.code is None:
                faults.append(fault)
                module = replace(module, is_fatal=fault.severity == "error")
            modules.append(module)
        return replace(execution, modules=tuple(modules)), faults

    def _report(self, verdict: Verdict) -> tuple[Execution, list[Finding]]:
        """Turn what the main process did into a record and findings."""
        session, outcome, failure = verdict
        seen = session.observations
        interpreter = self._environment.interpreter
        installation = self._installation
        if failure and not seen.started:
            return _unexecuted(interpreter, failure.message), [failure]
        mapped = gpu_use.mapped_libraries(installation, seen)
        execution = replace(
            _unexecuted(interpreter, None),
            executed=True,
            own_outcome=outcome,
            output=session.transcript.output,
            gpu_libraries_mapped=mapped,
            not_hidden=tuple(path for path in mapped if not seen.loaded[path]),
            lazy_calls=session.transcript.lazy_calls(installation.gpu),
            python_demands=gpu_use.python_demands(installation, seen),
            # The cost of half an import would mislead.
            import_seconds=None if seen.importing else seen.import_seconds,
            resident_bytes=None if seen.importing else seen.resident_bytes,
        )
        findings = [failure] if failure else []
        findings += gpu_use.call_findings(installation, execution.lazy_calls)
        findings += gpu_use.demand_findings(installation, seen)
        if execution.not_hidden:
            platform = self._environment.platform
            findings.append(gpu_use.not_hidden_finding(execution.not_hidden, platform))
        return execution, findings


def _pip_folders(model: LoadModel, environment: Environment) -> list[Path]:
    """Return the folders in which pip's GPU packages have put their libraries.

    A run with an extra searches them, since a wheel that is not yet repaired may not know them.
    """
    cuda_major = requirements_of(model).cuda_major
    folders = []
    for glob in model.catalog.pip_folders(model.platform.format, model.platform.arch, cuda_major):
        folders += sorted(environment.site.glob(glob))
    return folders


def _top_level_packages(model: LoadModel) -> list[str]:
    extension_modules = {node.member for node in model.view.nodes if node.is_module}
    return model.code.packages.top_level(extension_modules)


def _not_executed(
    interpreter: Interpreter | None, reason: str, fix: str, severity: Severity = "warning"
) -> Run:
    message = f"The wheel was inspected but not executed. {reason}"
    finding = rules.NOT_EXECUTED.finding(None, message, fix, severity=severity)
    return Run(_unexecuted(interpreter, reason), [finding])


def _unexecuted(interpreter: Interpreter | None, reason: str | None) -> Execution:
    """Return the record of a run in which none of the wheel's code has been executed."""
    if interpreter is None:
        return Execution(executed=False, reason=reason)
    return Execution(
        executed=False,
        reason=reason,
        interpreter=str(interpreter.executable),
        python_version=interpreter.version,
        under_wine=interpreter.under_wine,
    )
