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
from wheelkit.core.results import Execution, Finding, Outcome, Severity
from wheelkit.execution.environment.discovery import fitting_interpreter, named_interpreter
from wheelkit.execution.environment.downloads import InstallError
from wheelkit.execution.environment.interpreter import Interpreter
from wheelkit.execution.environment.requirements import wheels_to_install
from wheelkit.execution.environment.venv import Environment
from wheelkit.execution.hiding import GpuLibraries
from wheelkit.execution.modules import import_modules
from wheelkit.execution.observing import gpu_use
from wheelkit.execution.observing.failures import judge
from wheelkit.execution.observing.installation import Installation
from wheelkit.execution.session import Process, Session, Task, add_child, run_session
from wheelkit.execution.settings import Setting
from wheelkit.requirements.declared import requirements_of

Result = tuple[Execution, list[Finding]]


class Run(NamedTuple):
    execution: Execution
    findings: list[Finding]
    # By what they did, such as "`import pkg`".
    processes: Mapping[str, Process] = MappingProxyType({})
    # The class of the exception that ended an import of the package, if one did.
    error: str = ""


class Runner:
    """Runs `code`, or without it imports the top-level packages and every extension module."""

    def __init__(
        self, model: LoadModel, code: str | None, options: CheckOptions, scratch: Path
    ) -> None:
        self._model, self._code, self._options, self._scratch = model, code, options, scratch
        self._installed: dict[str | None, Environment | Result] = {}

    def run(self, setting: Setting, also_import: Sequence[str] | None = None) -> Run:
        """With `also_import`, those modules and the extension modules are imported in any case."""
        try:
            environment = self._environment(setting.extra)
            if not isinstance(environment, Environment):
                return Run(*environment)
            shown = _pip_folders(self._model, environment) if setting.extra else setting.shown
            task = Task(self._code, _packages(self._model), shown)
            return _run(self._model, environment, task, self._options.run_timeout, also_import)
        except OSError as error:
            name, cause = self._model.wheel.path.name, error.strerror or error
            raise OutputError(
                f"Cannot run {name} in {self._scratch}: {cause}.",
                "Set TMPDIR to a folder that has room and allows programs to run.",
            ) from error

    def _environment(self, extra: str | None) -> Environment | Result:
        if extra not in self._installed:
            self._scratch.mkdir(parents=True, exist_ok=True)
            # The loader reports real paths.
            folder = Path(tempfile.mkdtemp(prefix="run-", dir=self._scratch)).resolve()
            self._installed[extra] = _install(self._model, self._code, self._options, folder, extra)
        return self._installed[extra]


def _pip_folders(model: LoadModel, environment: Environment) -> list[Path]:
    """A wheel as it was built may not know where pip puts its libraries."""
    platform = model.platform
    globs = model.catalog.pip_folders(
        platform.format, platform.arch, requirements_of(model).cuda_major
    )
    return [folder for glob in globs for folder in sorted(environment.site.glob(glob))]


def _packages(model: LoadModel) -> list[str]:
    return model.code.packages.top_level({n.member for n in model.view.nodes if n.is_module})


def _install(
    model: LoadModel, code: str | None, options: CheckOptions, folder: Path, extra: str | None
) -> Environment | Result:
    wheel, python = model.wheel, options.python
    found = named_interpreter(python, folder) if python else fitting_interpreter(model, folder)
    if found is None:
        tag = wheel.filename.joined_tags
        return _not_executed(
            None,
            f"Neither the running Python nor one on PATH can install it ({tag}).",
            "Name one that can with --python (a python.exe runs under Wine), or use another host.",
        )
    if misfit := found.misfit(wheel):
        reason = f"It {misfit}, which rules out {found}."
        return _not_executed(found, reason, "Name another with --python.", "error")
    if code is None and not _packages(model):
        return _not_executed(found, "It has no module to import.", "Give --run-code.")

    environment = Environment.create(found, folder / "env")
    try:
        for path in wheels_to_install(wheel, found, model.catalog, folder, extra):
            environment.install(path)
    except InstallError as error:
        reason = f"It cannot be installed: {error}."
        fix = "Correct that, or point pip at the requirement with PIP_FIND_LINKS or PIP_INDEX_URL."
        return _record(found, reason), [rules.INSTALL_FAILED.finding(None, reason, fix)]
    add_child(environment, code)
    return environment


def _run(
    model: LoadModel,
    environment: Environment,
    task: Task,
    timeout: float,
    also_import: Sequence[str] | None,
) -> Run:
    found, packages = environment.interpreter, task.imports
    installation = Installation(model, GpuLibraries(model.catalog, found.target.format or "elf"))
    processes: dict[str, Process] = {}

    def start(task: Task) -> Session:
        again = partial(run_session, environment, installation.gpu, packages, task, timeout)
        session = again()
        if judge(session, installation, timeout)[0] == "passed":
            title = "the code" if task.code else f"`import {', '.join(task.imports)}`"
            processes[title] = Process(session, again)
        return session

    session = start(task)
    execution, findings = _report(found, installation, session, timeout)
    seen = session.observations
    error = seen.errors[0].type if seen.errors and seen.importing else ""
    if not execution.executed or (task.code and also_import is None):
        return Run(execution, findings, processes, error)
    failed = session.observations.importing

    def run_import(name: str) -> tuple[Session, Outcome, Finding | None]:
        if failed and task.code is None and f"{name}.".startswith(f"{failed}."):
            return session, execution.outcome or "raised", None  # its package's failure is its own
        own = start(Task(None, [name], task.shown))
        return own, *judge(own, installation, timeout)

    for name in also_import or ():
        if task.code or name not in packages:
            run_import(name)
    imported = list(import_modules(model, run_import))
    # Code that passes says what the project wants to work.
    faults = [(run, each) for run, each in imported if each and task.code is None]
    fatal = {run.name for run, finding in faults if finding.severity == "error"}
    modules = tuple(replace(run, is_fatal=run.name in fatal) for run, _ in imported)
    execution = replace(execution, modules=modules)
    told = {each.message for each in findings}
    findings += (each for _, each in faults if each.message not in told)
    return Run(execution, findings, processes, error)


def _report(
    interpreter: Interpreter, installation: Installation, session: Session, timeout: float
) -> Result:
    seen = session.observations
    outcome, failure = judge(session, installation, timeout)
    if failure and not seen.started:
        return _record(interpreter, failure.message), [failure]
    mapped = gpu_use.mapped_libraries(installation, seen)
    execution = replace(
        _record(interpreter, None),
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
        findings.append(gpu_use.not_hidden_finding(execution.not_hidden, interpreter))
    return execution, findings


def _not_executed(
    interpreter: Interpreter | None, reason: str, fix: str, severity: Severity = "warning"
) -> Result:
    message = f"The wheel was inspected but not executed. {reason}"
    finding = rules.NOT_EXECUTED.finding(None, message, fix, severity=severity)
    return _record(interpreter, reason), [finding]


def _record(interpreter: Interpreter | None, reason: str | None) -> Execution:
    if interpreter is None:
        return Execution(False, reason)
    executable = str(interpreter.executable)
    return Execution(False, reason, executable, interpreter.version, interpreter.under_wine)
