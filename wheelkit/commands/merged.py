"""Reads a merged wheel as the builds that it holds, and puts what is found of each together."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from wheelkit.analysis import LoadModel
from wheelkit.analysis.builds import BuildRecord, BuildsRecord, is_merged, read_builds
from wheelkit.archive import Wheel
from wheelkit.archive.wheel.one_build import OneBuild
from wheelkit.catalog.gpus import vendor_of
from wheelkit.commands.reading import describe, read_model
from wheelkit.config import Settings
from wheelkit.core.names import canonicalize_name
from wheelkit.core.progress import Progress
from wheelkit.core.results import BinaryReport, Finding, WheelReport
from wheelkit.core.run_results import Execution
from wheelkit.core.wording import in_builds, listed
from wheelkit.inspection.gpu_coverage import known_gpus
from wheelkit.requirements.declared import extras_in, parse_requirement
from wheelkit.rules import MERGED_WHEEL, UNREADABLE_WHEEL, UNUSED_PATTERN

# By the first word of what a build needs.
_VENDORS = {"CUDA": "nvidia", "ROCm": "amd"}


def builds_of(whole: Wheel) -> Iterator[OneBuild]:
    """Each build whose files are all at hand."""
    record = read_builds(whole)
    for build in record.builds:
        stored = record.files_of(build, whole.members)
        if whole.members.keys() >= set(stored.values()):
            yield OneBuild(whole, build.label, stored, _requirements_of(whole, record, build))


def _requirements_of(whole: Wheel, record: BuildsRecord, build: BuildRecord) -> tuple[str, ...]:
    """The requirements as they would be if the wheel held only this build."""
    kept = []
    for text in whole.requirements:
        requirement = parse_requirement(text)
        is_companion = requirement and canonicalize_name(requirement.name) == build.companion
        owners = {record.label_of_extra(extra) for extra in extras_in(text)}
        if not is_companion and owners <= {None, build.label}:
            kept.append(text)
    return (*kept, *build.requirements)


def gpus_for(wheel: Wheel, patterns: Sequence[str]) -> list[str]:
    """The GPUs of `--require-arch`, less those that another build of the wheel is there for."""
    if not isinstance(wheel, OneBuild):
        return list(patterns)
    vendors = {
        build.label: _VENDORS.get(build.needs.partition(" ")[0])
        for build in read_builds(wheel.whole).builds
    }
    own = []
    for pattern in patterns:
        vendor = vendor_of(known_gpus([pattern])[0])
        if vendor == vendors[wheel.label] or vendor not in vendors.values():
            own.append(pattern)
    return own


def counterpart_in(earlier: Wheel, new: Wheel) -> Wheel | None:
    """What `--against` compares a wheel with. A wheel of one build matches the preferred build."""
    label = new.label if isinstance(new, OneBuild) else None
    if is_merged(earlier):
        return next((build for build in builds_of(earlier) if label in (None, build.label)), None)
    if isinstance(new, OneBuild) and label != read_builds(new.whole).builds[0].label:
        return None
    return earlier


def record_findings(whole: Wheel) -> Iterator[Finding]:
    """Says which builds the wheel holds, and which of their files it has lost."""
    record = read_builds(whole)
    each = [f"{build.label} ({build.needs or 'no GPU'})" for build in record.builds]
    message = (
        f"The wheel holds the builds {listed(each)}. At import, it uses the first that suits the"
        " machine."
    )
    yield MERGED_WHEEL.finding(None, message)
    expected = set(record.added)
    has_companions = len(whole.files) > 1
    for build in record.builds:
        if has_companions or not build.companion:
            expected.update(build.files.values())
    for member in sorted(expected - whole.members.keys()):
        message = f"The merged wheel will not work, because it has lost {member}."
        yield UNREADABLE_WHEEL.finding(member, message, "Merge the builds again.")


def judge_builds(
    whole: Wheel,
    settings: Settings,
    scratch: Path,
    progress: Progress,
    judge: Callable[[LoadModel], Iterable[Finding]],
) -> WheelReport:
    """The binaries of every build, and what `judge` finds in each, for a command like `show`."""
    reports = {}
    for build in builds_of(whole):
        model = read_model(build, settings, scratch, progress, verify=False)
        report = WheelReport("", binaries=describe(model), findings=tuple(judge(model)))
        reports[build.label] = with_stored_paths(report, build)
    return one_report(whole, reports)


def with_stored_paths(report: WheelReport, build: OneBuild) -> WheelReport:
    """A build's report, naming each file as the merged wheel does."""

    def stored(path: str | None) -> str | None:
        return build.stored.get(path or "", path)

    def of_binary(binary: BinaryReport) -> BinaryReport:
        imports = tuple(replace(each, path=stored(each.path)) for each in binary.imports)
        return replace(binary, path=build.stored[binary.path], imports=imports)

    def of_finding(finding: Finding) -> Finding:
        file = stored(finding.file)
        message = finding.message
        if file and finding.file:
            message = message.replace(finding.file, file)
        chain = tuple(build.stored.get(step, step) for step in finding.chain)
        fix = finding.fix
        if finding.remedy is not None:
            fix += " Do that with the build's own wheel, and merge again."
        return replace(finding, file=file, message=message, chain=chain, fix=fix, remedy=None)

    return replace(
        report,
        binaries=tuple(map(of_binary, report.binaries)),
        findings=tuple(map(of_finding, report.findings)),
    )


def one_report(whole: Wheel, reports: Mapping[str, WheelReport]) -> WheelReport:
    """Joins the reports of the builds, which are given by their labels."""
    binaries = {binary.path: binary for report in reports.values() for binary in report.binaries}
    findings = of_all_builds({label: report.findings for label, report in reports.items()})
    executions = {label: each.execution for label, each in reports.items() if each.execution}
    return WheelReport(
        str(whole.path),
        binaries=tuple(binaries[path] for path in sorted(binaries)),
        findings=(*record_findings(whole), *findings),
        execution=one_execution(executions),
    )


def of_all_builds(by_label: Mapping[str, Sequence[Finding]]) -> list[Finding]:
    """Each finding once. One that holds for only some of the builds names those."""
    labels: dict[Finding, list[str]] = {}
    for label, findings in by_label.items():
        for finding in dict.fromkeys(findings):
            labels.setdefault(finding, []).append(label)
    joined = []
    for finding, found_in in labels.items():
        if len(found_in) < len(by_label):
            if finding.rule == UNUSED_PATTERN.id:
                # The option is meant for another build.
                continue
            finding = replace(finding, message=in_builds(found_in, finding.message))
        joined.append(finding)
    return joined


def one_execution(by_label: Mapping[str, Execution]) -> Execution | None:
    """The first run that did not pass, or else the first, with the output of every build."""
    if not by_label:
        return None
    failed = [execution for execution in by_label.values() if execution.outcome != "passed"]
    shown = (*failed, *by_label.values())[0]
    lines = [
        f"{label}: {line}\n"
        for label, execution in by_label.items()
        for line in execution.output.splitlines()
    ]
    return replace(shown, output="".join(lines))
