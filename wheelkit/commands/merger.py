"""The path that every merge takes: write, prove and deliver, as `pipeline.py` has for repairs."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from wheelkit.archive import WheelName, open_wheel
from wheelkit.archive.wheel.output import deliver, would_overwrite_input
from wheelkit.archive.zip.source import Source
from wheelkit.commands.companions import stale_companions
from wheelkit.commands.merge_draft import Group, MergeDraft
from wheelkit.commands.merged import builds_of, of_all_builds, one_execution
from wheelkit.commands.pipeline import checker_for, prover_for
from wheelkit.commands.waivers import Waivers
from wheelkit.config import Settings
from wheelkit.core.progress import Progress
from wheelkit.core.results import Report, WheelReport, attempt
from wheelkit.core.scratch import scratch_folder
from wheelkit.size.companions import whole_of

if TYPE_CHECKING:
    from wheelkit.commands.proving import Prover


class Merger:
    """Merges one batch. Bad options raise when it is made, before any work is done."""

    def __init__(
        self, settings: Settings, folder: Path, progress: Progress, *, split: bool, checks: bool
    ) -> None:
        self._settings = settings
        self._folder = folder
        self._progress = progress
        self._split = split
        self._waivers = Waivers(settings.check, reports_unused=checks)
        self._checker = checker_for(settings, progress) if checks else None
        self._prover = prover_for(settings) if settings.check.run else None

    def run(self, groups: Sequence[Group], pythons: Sequence[Path | None] = ()) -> Report:
        """`pythons` has the interpreter for each group's `--run`, where the options name none."""
        with scratch_folder() as waiting:
            reports = []
            # The finished wheels of each group that has any, with the main one first.
            finished: dict[int, list[Path]] = {}
            for number, group in enumerate(groups):
                draft = MergeDraft(self._settings, group, self._progress, self._split)
                python = pythons[number] if pythons else None
                finish = partial(self._finish, draft, waiting / str(number), python)
                reports.append(attempt(draft.subject, finish))
                if draft.files and not reports[-1].error:
                    finished[number] = draft.files

            verdict = self._waivers.apply(Report(tuple(reports[number] for number in finished)))
            for (number, files), report in zip(finished.items(), verdict.wheels, strict=True):
                if report.exit_code:
                    reports[number] = replace(report, actions=())
                else:
                    work = partial(self._deliver, report, files, groups[number])
                    reports[number] = attempt(report.path, work)
        return Report(tuple(reports))

    def _finish(self, draft: MergeDraft, folder: Path, python: Path | None) -> WheelReport:
        report = draft.write(folder)
        if not draft.files:
            return report
        findings = list(report.findings)
        main_name = WheelName.parse(draft.files[0].name)
        findings += stale_companions(main_name, draft.files, self._folder)
        report = replace(report, findings=tuple(findings))
        if self._checker:
            for file in draft.files:
                report = self._checker.added_to(report, file, draft.files)
        if self._prover:
            report = self._proved(self._prover, draft, report, python)
        return report

    def _proved(
        self, prover: "Prover", draft: MergeDraft, report: WheelReport, python: Path | None
    ) -> WheelReport:
        """Runs each build of the merged wheel beside the wheel that it came from."""
        findings = {}
        executions = {}
        with (
            open_wheel(draft.files[0]) as main,
            whole_of(main) as whole,
            scratch_folder() as scratch,
        ):
            for build in builds_of(whole):
                proof = prover.for_build(build).compare_with(
                    draft.group[build.label], build, scratch, python
                )
                of_run = proof.findings if self._checker else proof.as_warnings()
                findings[build.label] = [*proof.differences, *of_run]
                executions[build.label] = proof.execution
        return replace(
            report,
            findings=(*report.findings, *of_all_builds(findings)),
            execution=one_execution(executions),
        )

    def _deliver(self, report: WheelReport, files: list[Path], group: Group) -> WheelReport:
        for file in files:
            final = self._folder / file.name
            if final.exists() and any(map(final.samefile, group.values())):
                raise would_overwrite_input(final)
        with closing(Source(next(iter(group.values())))) as original:
            main, *companions = map(str, deliver(files, self._folder, original))
        return replace(report, output=main, companions=tuple(companions))
