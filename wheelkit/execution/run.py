"""Executes one wheel, from choosing the interpreter to the findings."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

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
from wheelkit.execution.session import Session, Task, add_child, run_session

Result = tuple[Execution, list[Finding]]


def execute(
    model: LoadModel,
    code: str | None,
    options: CheckOptions,
    scratch: Path,
    *,
    compared: bool = False,
    shown: Sequence[Path] = (),
) -> list[Result]:
    """Run `code`, or without it import the top-level packages and every extension module.

    For a comparison, the modules are imported in any case. With folders to be `shown`, there is a
    second result, of a run that hides nothing.
    """
    try:
        scratch.mkdir(parents=True, exist_ok=True)
        # The loader reports real paths.
        folder = Path(tempfile.mkdtemp(prefix="run-", dir=scratch)).resolve()
        ready = _install(model, code, options, folder)
        if not isinstance(ready, Environment):
            return [ready]
        tasks = [
            Task(code, _packages(model), each) for each in ([None, shown] if shown else [None])
        ]
        return [
            _run(model, ready, task, options.run_timeout, compared or code is None)
            for task in tasks
        ]
    except OSError as error:
        raise OutputError(
            f"Cannot run {model.wheel.path.name} in {scratch}: {error.strerror or error}.",
            "Set TMPDIR to a folder that has room and allows programs to run.",
        ) from error


def _packages(model: LoadModel) -> list[str]:
    return model.code.packages.top_level({n.member for n in model.view.nodes if n.is_module})


def _install(
    model: LoadModel, code: str | None, options: CheckOptions, folder: Path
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
        for path in wheels_to_install(wheel, found, model.catalog, folder):
            environment.install(path)
    except InstallError as error:
        reason = f"It cannot be installed: {error}."
        fix = "Correct that, or point pip at the requirement with PIP_FIND_LINKS or PIP_INDEX_URL."
        return _record(found, reason), [rules.INSTALL_FAILED.finding(None, reason, fix)]
    add_child(environment, code)
    return environment


def _run(
    model: LoadModel, environment: Environment, task: Task, timeout: float, with_modules: bool
) -> Result:
    found, packages = environment.interpreter, task.imports
    installation = Installation(model, GpuLibraries(model.catalog, found.target.format or "elf"))
    session = run_session(environment, installation.gpu, packages, task, timeout)
    execution, findings = _report(found, installation, session, timeout)
    if not (execution.executed and with_modules):
        return execution, findings
    failed = session.observations.importing

    def run_import(name: str) -> tuple[Session, Outcome, Finding | None]:
        if failed and task.code is None and f"{name}.".startswith(f"{failed}."):
            return session, execution.outcome or "raised", None  # its package's failure is its own
        own = run_session(
            environment, installation.gpu, packages, Task(None, [name], task.shown), timeout
        )
        return own, *judge(own, installation, timeout)

    imported = list(import_modules(model, run_import))
    # Code that passes says what the project wants to work.
    faults = [(run, each) for run, each in imported if each and task.code is None]
    fatal = [
        run.outcome
        for run, each in faults
        if each.severity == "error" and execution.outcome == "passed"
    ]
    execution = replace(
        execution,
        outcome=fatal[0] if fatal else execution.outcome,
        modules=tuple(run for run, _ in imported),
    )
    told = {each.message for each in findings}
    return execution, [*findings, *(each for _, each in faults if each.message not in told)]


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
        outcome=outcome,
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
