"""Plans the builds for one merged wheel, and writes that wheel to scratch space.

Each build is planned as `repair` would plan it. No repaired build is ever written by itself.
"""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from wheelkit.analysis.builds import is_merged
from wheelkit.archive import Wheel, open_wheel
from wheelkit.archive.wheel.metadata import field_values
from wheelkit.commands.merge_reading import read_models
from wheelkit.commands.merged import of_all_builds
from wheelkit.config import Options, Settings
from wheelkit.core.errors import RefusedError, UsageError
from wheelkit.core.memory import return_free_memory
from wheelkit.core.names import canonicalize_name
from wheelkit.core.progress import Progress, stage
from wheelkit.core.results import Finding, WheelReport
from wheelkit.core.scratch import scratch_folder
from wheelkit.core.wording import in_megabytes, listed
from wheelkit.planning.merge.agreement import disagreements
from wheelkit.planning.merge.build import Build
from wheelkit.planning.plan import Fit, Planner
from wheelkit.platforms import platform_for
from wheelkit.proxy.hook import has_hook
from wheelkit.rules import GPU_REQUIREMENTS, OVER_MAX_SIZE

# The wheels that make one merged wheel, by their labels, with the most preferred first.
Group = Mapping[str, Path]


class MergeDraft:
    """The builds for one merged wheel, on their way to being written."""

    def __init__(self, settings: Settings, group: Group, progress: Progress, split: bool) -> None:
        self.group = group
        self.subject = listed(f"{label}={path}" for label, path in group.items())
        # What has been written, with the main wheel first. It stays empty after a refusal.
        self.files: list[Path] = []
        self._settings = settings
        self._progress = progress
        self._split = split

    def write(self, folder: Path) -> WheelReport:
        with ExitStack() as open_files, scratch_folder() as scratch:
            wheels = {
                label: open_files.enter_context(open_wheel(path))
                for label, path in self.group.items()
            }
            if findings := self._refusals(wheels):
                return WheelReport(self.subject, findings=tuple(findings))
            name = self._name_for(wheels)
            old_names = {label: _project_of(wheel) for label, wheel in wheels.items()}
            models = read_models(wheels, name, self._settings, scratch, self._progress)
            planners = {
                label: Planner(model, scratch / label, self._progress)
                for label, model in models.items()
            }
            write = partial(self._write, planners, old_names, name)
            report = write(Fit(), folder / "whole")
            if self._oversize(wheels):
                report = write(Fit(shrinks=True), folder / "shrunk")
            return replace(report, findings=(*report.findings, *self._oversize(wheels)))

    def _refusals(self, wheels: Mapping[str, Wheel]) -> list[Finding]:
        platforms = {label: platform_for(wheel.filename) for label, wheel in wheels.items()}
        for label, wheel in wheels.items():
            if is_merged(wheel):
                raise RefusedError(
                    f"{wheel.path.name} is a merged wheel already, and cannot be merged again.",
                    "Give all the original builds to one `wheelkit merge`.",
                )
            platform = platforms[label]
            if not has_hook(platform.system, platform.arch):
                raise RefusedError(
                    f"{wheel.path.name} cannot be merged, because wheelkit can choose among builds"
                    " only on Windows, and on Linux for x86_64 and aarch64.",
                    "Publish one build for this platform, repaired with `wheelkit repair`.",
                )
        titles = {label: f"{each.system} {each.arch}" for label, each in platforms.items()}
        return list(disagreements(wheels, titles))

    def _name_for(self, wheels: Mapping[str, Wheel]) -> str:
        if self._settings.build.name:
            return self._settings.build.name
        names = list(dict.fromkeys(map(_project_of, wheels.values())))
        if len(names) > 1:
            cause = f"The merged wheel needs a name, because its builds are called {listed(names)}."
            raise UsageError(cause, "Give the name with --name.")
        first = next(iter(wheels.values()))
        return (*field_values(first.metadata, "Name"), *names)[0]

    def _options_for(self, wheels: Mapping[str, Wheel]) -> Options:
        platform = platform_for(next(iter(wheels.values())).filename)
        return self._settings.options_for(platform.name)

    def _write(
        self,
        planners: Mapping[str, Planner],
        old_names: Mapping[str, str],
        name: str,
        fit: Fit,
        folder: Path,
    ) -> WheelReport:
        # These were imported while the builds were unpacked.
        from wheelkit.planning.merge.plan import plan_merge
        from wheelkit.planning.merge.writing import write_merged

        self.files = []
        plans = {label: planner.plan(fit) for label, planner in planners.items()}
        reports = {label: plan.report() for label, plan in plans.items()}
        findings = of_all_builds({label: _of_repair(label, reports[label]) for label in reports})
        if any(report.exit_code for report in reports.values()):
            return WheelReport(self.subject, findings=tuple(findings))

        builds = [Build(label, old_names[label], plan) for label, plan in plans.items()]
        options = self._settings.options_for(builds[0].model.platform.name)
        merge = plan_merge(builds, name, split=self._split or bool(options.split))
        findings += merge.findings
        if merge.wheels is None:
            return WheelReport(self.subject, findings=tuple(findings))
        if not (options.max_size or options.split):
            # No second plan is expected, and writing needs the room.
            for build in merge.wheels.builds:
                build.model.free_python_files()
                build.delete_unedited_copies()
            return_free_memory()
        with stage(f"Writing {merge.wheels.filename}"):
            self.files = write_merged(merge.wheels, folder, options)
        actions = [action for report in reports.values() for action in report.actions]
        return WheelReport(
            self.subject,
            findings=tuple(findings),
            actions=(*merge.actions, *dict.fromkeys(actions)),
            input_size=sum(path.stat().st_size for path in self.group.values()),
            output_size=sum(file.stat().st_size for file in self.files),
        )

    def _oversize(self, wheels: Mapping[str, Wheel]) -> list[Finding]:
        """A finding for each written wheel that is over `--max-size`, or the config's `split`."""
        options = self._options_for(wheels)
        limit = min(filter(None, [options.max_size, options.split]), default=None)
        findings = []
        for file in self.files:
            size = file.stat().st_size
            if limit and size > limit:
                message = (
                    f"{file.name} would have {in_megabytes(size)}, which is over the limit of"
                    f" {in_megabytes(limit)}."
                )
                fix = "To see what would shrink a build, give it to `wheelkit show` with --sizes."
                if len(self.files) == 1:
                    fix = f"Pass --split to give each GPU build a wheel of its own. {fix}"
                findings.append(OVER_MAX_SIZE.finding(None, message, fix))
        return findings


def _project_of(wheel: Wheel) -> str:
    return canonicalize_name(wheel.filename.distribution)


def _of_repair(label: str, report: WheelReport) -> list[Finding]:
    """A build's label names an extra in any case, so it is no fault if nothing goes into that."""
    empty_extra = f"The wheel gets no extra '{label}'"
    return [
        finding
        for finding in report.findings
        if not (finding.rule == GPU_REQUIREMENTS.id and finding.message.startswith(empty_extra))
    ]
