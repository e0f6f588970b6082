"""Checks one wheel: inspects it, compares it with an earlier one, and executes it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from wheelkit.analysis import LoadModel
from wheelkit.analysis.builds import is_merged
from wheelkit.archive import Problem, Wheel, WheelName, framing_problems, open_wheel
from wheelkit.archive.sdist import is_sdist
from wheelkit.checks import (
    damage,
    judge,
    judge_binaries,
    judge_part,
    promises,
    regressions,
    variants,
)
from wheelkit.checks.upload import archive, metadata
from wheelkit.checks.upload.distribution import size_findings, variant_findings
from wheelkit.commands.companions import missing_companions, unclaimed_companion
from wheelkit.commands.inputs import expand
from wheelkit.commands.merged import (
    builds_of,
    counterpart_in,
    gpus_for,
    one_report,
    with_stored_paths,
)
from wheelkit.commands.reading import Damage, describe, read_model, read_parts
from wheelkit.config import Settings
from wheelkit.config.check_options import CheckOptions
from wheelkit.core.errors import BadWheelError, UsageError
from wheelkit.core.names import canonicalize_name
from wheelkit.core.progress import Progress
from wheelkit.core.results import Finding, Severity, WheelReport, attempt
from wheelkit.core.run_results import Execution
from wheelkit.core.scratch import scratch_folder
from wheelkit.inspection.gpu_coverage import known_gpus
from wheelkit.platforms import platform_for
from wheelkit.rules import NOTHING_TO_COMPARE, UNREADABLE_WHEEL, UNUSED_PATTERN
from wheelkit.size.companions import whole_of

if TYPE_CHECKING:
    from wheelkit.commands.proving import Prover

_UNREAD = Execution(executed=False, reason="The wheel cannot be read.")
_PART = Execution(
    executed=False,
    reason="A split wheel can run only through its main wheel, with all its companions beside it.",
)


class Checker:
    """Judges one wheel at a time, before any waiver. Bad options raise when it is made."""

    def __init__(self, settings: Settings, progress: Progress) -> None:
        self._settings = settings
        self._options = settings.check
        self._progress = progress
        known_gpus(self._options.require_arch)
        # The files of the release that `--against` names.
        self.earlier = _earlier_files(self._options)

    def inspect(
        self, path: Path, batch: Sequence[Path] = (), prover: Prover | None = None
    ) -> WheelReport:
        """A split wheel's other parts may be in the `batch`. A prover also runs the wheel."""
        return attempt(str(path), partial(self._check, path, batch, prover))

    def added_to(self, repair: WheelReport, path: Path, batch: Sequence[Path] = ()) -> WheelReport:
        """A repair's report, with what a check finds in a wheel that the repair has written."""
        return _merge_findings(repair, self.inspect(path, batch))

    def _check(self, path: Path, batch: Sequence[Path], prover: Prover | None) -> WheelReport:
        # What cannot be opened, or is not named like a wheel, is a wrong argument, not damage.
        problems = framing_problems(path)
        WheelName.parse(path.name)
        try:
            wheel = open_wheel(path)
        except BadWheelError as error:
            findings = self._unreadable(path, error, problems)
            return WheelReport(str(path), findings=findings, execution=_UNREAD if prover else None)

        with wheel, scratch_folder() as scratch, whole_of(wheel, batch) as whole:
            found = Damage(problems, [], set())
            model, of_metadata = self._read(whole, scratch, found)
            findings = self._judge(model, wheel, found, of_metadata, batch)
            report = WheelReport(str(path), findings=findings)
            if is_merged(wheel):
                return self._check_builds(whole, report.findings, scratch, prover)
            manifest = model.choices.manifest
            if manifest.companion_of or manifest.companions:
                execution = _PART if prover else None
                binaries = describe(model)
                return replace(report, binaries=binaries, execution=execution)
            return self._check_whole(model, report, scratch, prover)

    def _read(self, wheel: Wheel, scratch: Path, found: Damage) -> tuple[LoadModel, list[Finding]]:
        """The wheel's model, and what PyPI will say of its metadata."""
        of_metadata: list[Finding] = []

        # Rendering the description takes long, so it is done while the binaries are unpacked.
        def judge_metadata(early: LoadModel) -> None:
            if not self._options.private_index:
                of_metadata.extend(metadata.findings(early.wheel))

        model = read_model(
            wheel, self._settings, scratch, self._progress, damage=found, meanwhile=judge_metadata
        )
        # The saved inflaters only help to write edits, and `check` makes none.
        wheel.forget_checkpoints()
        return model, of_metadata

    def _unreadable(
        self, path: Path, error: BadWheelError, problems: list[Problem]
    ) -> tuple[Finding, ...]:
        """Even where another rule gives the reason, waiving that must not pass an unread wheel."""
        message = error.message.removeprefix(f"{path.name}: ")
        unreadable = UNREADABLE_WHEEL.finding(None, message, error.fix)
        others = [
            finding
            for finding in archive.findings(problems, private_index=self._options.private_index)
            if (finding.rule, finding.message) != (unreadable.rule, message)
        ]
        return (*others, unreadable)

    def _judge(
        self,
        model: LoadModel,
        wheel: Wheel,
        found: Damage,
        of_metadata: Sequence[Finding],
        batch: Sequence[Path],
    ) -> tuple[Finding, ...]:
        """What holds of any wheel, also of one part of a split wheel."""
        private_index = self._options.private_index
        findings = list(archive.findings(found.problems, private_index=private_index))
        findings += (damage(model, error) for error in found.errors)
        findings += judge(model, found.unread_modules)
        findings += of_metadata
        is_release = self._options.release
        findings += size_findings(wheel.size, model.options.max_size, is_release=is_release)
        findings += variant_findings(wheel.filename, is_release=is_release)
        findings += missing_companions(wheel, batch)
        for project in sorted(model.choices.manifest.companion_of):
            findings += unclaimed_companion(wheel, project, batch, is_release=is_release)
        return tuple(findings)

    def _check_builds(
        self,
        whole: Wheel,
        own: Sequence[Finding],
        scratch: Path,
        prover: Prover | None,
    ) -> WheelReport:
        """Judges each build of a merged wheel. `own` is what has been found of the wheel itself."""
        try:
            builds = list(builds_of(whole))
        except BadWheelError as error:
            builds = []
            own = [*own, Finding.of_error(error)]
        if any(finding.rule == UNREADABLE_WHEEL.id for finding in own):
            execution = _UNREAD if prover else None
            return WheelReport(str(whole.path), findings=tuple(own), execution=execution)
        reports = {}
        for build in builds:
            # The damage has been reported already, under the stored paths.
            ignored = Damage([], [], set())
            model = read_model(
                build, self._settings, scratch, self._progress, verify=False, damage=ignored
            )
            findings = judge_binaries(model, ignored.unread_modules)
            report = WheelReport("", findings=tuple(findings))
            report = self._check_whole(model, report, scratch, prover and prover.for_build(build))
            reports[build.label] = with_stored_paths(report, build)
        report = one_report(whole, reports)
        findings_of_all = tuple(dict.fromkeys([*own, *report.findings]))
        execution = report.execution or (_PART if prover else None)
        return replace(report, findings=findings_of_all, execution=execution)

    def _check_whole(
        self, model: LoadModel, report: WheelReport, scratch: Path, prover: Prover | None
    ) -> WheelReport:
        """Adds what can be asked only when all of a wheel's files are there."""
        findings = list(report.findings)
        is_readable = all(finding.rule != UNREADABLE_WHEEL.id for finding in findings)
        findings += promises.required_architectures(
            model, gpus_for(model.wheel, self._options.require_arch)
        )
        findings += variants.findings(model)
        findings += promises.unexpected_libraries(model, self._options.only_bundled)
        findings += _unmatched_pattern(model)
        parts = read_parts(model, self._settings, scratch) if is_readable else []
        for part in parts:
            findings += judge_part(part)
        if self.earlier:
            findings += self._compare(model, scratch)
        execution = _UNREAD if prover else None
        if prover and is_readable:
            proof = prover.run(model, scratch)
            execution = proof.execution
            findings += proof.findings
        return replace(
            report,
            binaries=describe(model, *parts),
            findings=tuple(dict.fromkeys(findings)),
            execution=execution,
        )

    def _compare(self, new: LoadModel, scratch: Path) -> list[Finding]:
        wheels = [path for path in self.earlier if not is_sdist(path)]
        previous = [path for path in wheels if _project(path) == _project(new.wheel.path)]
        # A project may have been renamed, but not one of a release's several.
        if not (previous or self._options.release):
            previous = wheels
        path = regressions.counterpart(new.wheel.filename, previous, platform_for)
        if path is None:
            message = (
                f"The wheel was not compared with the last release, because {self._options.against}"
                " has no wheel of this project for this platform."
            )
            fix = "Pass the previous release's wheel for each platform, in one folder."
            is_new_platform = self._options.release and previous
            severity: Severity | None = "note" if is_new_platform else None
            return [NOTHING_TO_COMPARE.finding(None, message, fix, severity=severity)]
        with open_wheel(path) as part, whole_of(part) as whole:
            wheel = counterpart_in(whole, new.wheel)
            if wheel is None:
                return []
            old = read_model(wheel, self._settings, scratch, self._progress, verify=False)
            return list(regressions.findings(old, new, is_release=self._options.release))


def _unmatched_pattern(model: LoadModel) -> Iterator[Finding]:
    """Warns of a --lazy, --eager, --needed or --optional that names no library of the wheel."""
    if not model.platform.format:
        return
    # The options that say where a library comes from may rightly match nothing after a repair.
    options = replace(model.options, vendor=(), exclude=(), provided_by=())
    try:
        list(model.choices._replace(options=options).unmatched(model.graph.links))
    except UsageError as error:
        yield UNUSED_PATTERN.finding(None, error.message, error.fix)


def _merge_findings(repair: WheelReport, check: WheelReport) -> WheelReport:
    """A repair's report with that of its check. Where both speak of one thing, the check does."""

    def is_covered(own: Finding) -> bool:
        for finding in check.findings:
            is_same = (finding.rule, finding.file) == (own.rule, own.file)
            # A note does not stand in for a warning.
            if is_same and (finding.severity != "note" or own.severity == "note"):
                return True
        return False

    only_in_repair = [finding for finding in repair.findings if not is_covered(finding)]
    return replace(repair, findings=(*only_in_repair, *check.findings), error=check.error)


def _earlier_files(options: CheckOptions) -> list[Path]:
    paths = expand(options.against, sdists=options.release) if options.against else []
    allows_sdists = options.release and len(paths) > 1
    for path in paths:
        if path.suffix != ".whl" and not (allows_sdists and is_sdist(path)):
            raise UsageError(
                f"--against {path} is not a wheel.", "Give a wheel, or a folder of them."
            )
    return paths


def _project(wheel: Path) -> str:
    return canonicalize_name(wheel.name.partition("-")[0])
