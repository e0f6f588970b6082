"""Checks a batch of wheels: inspects each, compares it and executes it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelkit.analysis import LoadModel
from wheelkit.analysis.gpu_coverage import known_gpus
from wheelkit.archive import WheelName, framing_problems, open_wheel
from wheelkit.archive.sdist import is_sdist
from wheelkit.checks import damage, judge, judge_part, promises
from wheelkit.checks.upload import archive
from wheelkit.checks.upload.distribution import size_findings
from wheelkit.commands.companions import companions_of, whole_of
from wheelkit.commands.inputs import expand
from wheelkit.commands.proving import Prover
from wheelkit.commands.reading import Damage, describe, read_model, read_parts
from wheelkit.commands.waivers import Waivers
from wheelkit.config.check_options import CheckOptions, load_check_options
from wheelkit.config.keywords import PathLike
from wheelkit.core.errors import BadWheelError, UsageError
from wheelkit.core.progress import Progress
from wheelkit.core.results import Execution, Finding, Severity, WheelReport, attempt
from wheelkit.core.scratch import scratch_folder
from wheelkit.platforms import platform_for
from wheelkit.rules import MISSING_COMPANION, NOTHING_TO_COMPARE, UNREADABLE_WHEEL

_UNREAD = Execution(executed=False, reason="The wheel cannot be read.")


_PART = Execution(executed=False, reason="It runs only as part of its main wheel.")


class Checker:
    """Serves one batch. Bad options raise when it is made, before any work is done."""

    def __init__(
        self,
        given: Mapping[str, object],
        config: PathLike | None,
        progress: Progress,
        project: Path = Path(),
    ) -> None:
        self.settings, options = load_check_options(given, config, project)
        self.options, self._progress = options, progress
        known_gpus(options.require_arch)
        self.waivers = Waivers(options)
        self._inputs: list[Path] = []
        self.earlier = _earlier_files(options)
        self._previous = [path for path in self.earlier if not is_sdist(path)]
        self.prover = Prover(self.settings, options, is_checked=True) if options.run else None

    def run_with(self, python: Path) -> None:
        """Raises now for an interpreter that `--run` cannot use."""
        if self.prover:
            from wheelkit.execution.environment.discovery import named_interpreter

            with scratch_folder() as scratch:
                named_interpreter(python, scratch)
            self.prover = Prover(
                self.settings, replace(self.options, python=python), is_checked=True
            )

    def check_all(self, paths: list[Path]) -> Iterator[WheelReport]:
        self._inputs = paths
        for path in paths:
            yield self.waivers.apply(self._attempt(path), is_last=path is paths[-1])

    def check_repairs(
        self, repairs: list[WheelReport], *, is_last: bool = True
    ) -> Iterator[WheelReport]:
        """Each report with its output's check. The waivers apply once, to the findings of both."""
        written = [each for each in repairs if each.output]
        for repair in repairs:
            if repair.output:
                both = _merged(repair, self._attempt(Path(repair.output)))
                repair = self.waivers.apply(both, is_last=is_last and repair is written[-1])
            yield repair

    def _attempt(self, path: Path) -> WheelReport:
        return attempt(str(path), partial(self._check, path))

    def _check(self, path: Path) -> WheelReport:
        # What cannot be opened, or is not named like a wheel, is a wrong argument, not damage.
        found, options = Damage(framing_problems(path), [], set()), self.options
        WheelName.parse(path.name)
        execution = _UNREAD if options.run else None
        of_archive = partial(archive.findings, found.problems, private_index=options.private_index)
        try:
            wheel = open_wheel(path)
        except BadWheelError as error:
            message = error.message.removeprefix(f"{path.name}: ")
            same = UNREADABLE_WHEEL.finding(None, message, error.fix)
            # Even where framing gives the reason, waiving that rule must not pass an unread wheel.
            others = (f for f in of_archive() if (f.rule, f.message) != (same.rule, message))
            return WheelReport(str(path), findings=(*others, same), execution=execution)
        with wheel, scratch_folder() as scratch, whole_of(wheel, self._inputs, scratch) as whole:
            model = read_model(whole, self.settings, scratch, self._progress, damage=found)
            findings = [*of_archive(), *(damage(model, error) for error in found.errors)]
            findings += judge(model, found.unread_modules, private_index=options.private_index)
            findings += size_findings(wheel.source.size, model.options.max_size)

            for name in (n for n, p in companions_of(wheel, self._inputs).items() if p is None):
                message = f"The wheel needs its companion {name}, which is not beside it."
                findings.append(MISSING_COMPANION.finding(None, message, "Check them together."))
            is_readable = all(finding.rule != UNREADABLE_WHEEL.id for finding in findings)
            if model.choices.manifest.companion_of or model.choices.manifest.companions:
                findings += self._lone_companion(model)
                execution = _PART if options.run else None
                return WheelReport(str(path), None, describe(model), tuple(findings), (), execution)
            findings += promises.required_architectures(model, options.require_arch)
            findings += promises.unexpected_libraries(model, options.only_bundled)
            parts = read_parts(model, self.settings, scratch) if is_readable else []
            findings += (each for part in parts for each in judge_part(part))
            findings += self._compare(model, scratch) if self.earlier else ()
            if self.prover and is_readable:
                execution, executed = self.prover.run(model, scratch)
                findings += executed
            binaries = describe(model, *parts)
        return WheelReport(str(path), None, binaries, tuple(dict.fromkeys(findings)), (), execution)

    def _lone_companion(self, model: LoadModel) -> Iterator[Finding]:
        for main in model.choices.manifest.companion_of - set(map(_project, self._inputs)):
            message = f"Its binaries are judged only with its main wheel, of {main}."
            severity: Severity = "error" if self.options.release else "note"
            yield MISSING_COMPANION.finding(
                None, message, "Check them together.", severity=severity
            )

    def _compare(self, new: LoadModel, scratch: Path) -> list[Finding]:
        from wheelkit.checks import regressions

        name = new.wheel.filename
        previous = [path for path in self._previous if _project(path) == _project(new.wheel.path)]
        # A project may have been renamed, but not one of a release's several.
        if not (previous or self.options.release):
            previous = self._previous
        path = regressions.counterpart(name, previous, platform_for)
        if path is None:
            message = f"{self.options.against} has no wheel of this project for this platform."
            fix = "Pass the previous release's wheel for each platform, in one folder."
            is_new = self.options.release and previous  # A release may gain a platform.
            return [
                NOTHING_TO_COMPARE.finding(None, message, fix, severity="note" if is_new else None)
            ]
        with open_wheel(path) as part, whole_of(part, (), scratch / "old") as wheel:
            old = read_model(wheel, self.settings, scratch, self._progress, verify=False)
            return list(regressions.findings(old, new))


def _earlier_files(options: CheckOptions) -> list[Path]:
    paths = expand(options.against, sdists=options.release) if options.against else []
    for path in paths:
        if path.suffix != ".whl" and not (options.release and is_sdist(path) and len(paths) > 1):
            raise UsageError(
                f"--against {path} is not a wheel.", "Give a wheel, or a folder of them."
            )
    return paths


def _project(wheel: Path) -> str:
    return canonicalize_name(wheel.name.partition("-")[0])


def _merged(repair: WheelReport, check: WheelReport) -> WheelReport:
    """Where both speak of one thing, the check's finding stands."""

    def is_covered(own: Finding) -> bool:
        same = (each for each in check.findings if (each.rule, each.file) == (own.rule, own.file))
        # A note does not stand in for a warning.
        return any(each.severity != "note" or own.severity == "note" for each in same)

    findings = (*(each for each in repair.findings if not is_covered(each)), *check.findings)
    return replace(repair, findings=findings, execution=check.execution, error=check.error)
