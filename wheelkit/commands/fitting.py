"""`--max-size`, which can judge a wheel only once it has been written."""

import shlex
from dataclasses import replace
from pathlib import Path

from wheelkit.analysis import LoadModel
from wheelkit.archive import open_wheel
from wheelkit.commands.reading import read_model
from wheelkit.commands.splitting import Whole, readied_for_split
from wheelkit.commands.writing import write_planned
from wheelkit.config import Options, Settings
from wheelkit.core.progress import Progress, no_progress
from wheelkit.core.results import Finding, WheelReport
from wheelkit.core.wording import in_megabytes
from wheelkit.planning import records
from wheelkit.planning.plan import Plan, shrunk
from wheelkit.planning.size.remedies import sizes_of
from wheelkit.rules import WHEEL_TOO_LARGE


def fitted(
    model: LoadModel,
    report: WheelReport,
    settings: Settings,
    folder: Path,
    scratch: Path,
    progress: Progress,
) -> Whole:
    """Writes the wheel into a scratch folder, and holds it to the limits on its size."""
    options, path = model.options, folder / str(model.view.filename)
    write_planned(model, folder, progress, dry_run=False)
    limit = options.max_size
    if limit and path.stat().st_size > limit and not (options.strip and options.dedupe):
        # From the written wheel, so that no slow work is done twice.
        lossless = Options(strip=True, dedupe=True, jobs=options.jobs)
        with open_wheel(path) as wheel:
            again = read_model(wheel, settings, scratch, no_progress, options=lossless)
            plan = shrunk(Plan(again), scratch, progress)
            plan = plan.then(records.voided_signatures)
            write_planned(plan.model, folder / "stripped", progress, dry_run=False)
        own, path = plan.report(plan.model), folder / "stripped" / path.name
        actions, findings = (*report.actions, *own.actions), (*report.findings, *own.findings)
        report = replace(report, binaries=own.binaries, actions=actions, findings=findings)
    if options.split:
        return readied_for_split(Whole(report, path), options, settings, scratch)
    if limit and path.stat().st_size > limit:
        finding = _too_large(path, limit, settings, scratch, progress)
        report = replace(report, findings=(*report.findings, finding))
    return Whole(report, path)


def _too_large(
    path: Path, limit: int, settings: Settings, scratch: Path, progress: Progress
) -> Finding:
    with open_wheel(path) as wheel:
        model = read_model(wheel, settings, scratch, no_progress, verify=False)
        sizes = sizes_of(model, scratch, progress, steps=8)
    fitting = [each for each in sizes.remedies if each.size <= limit]
    # The first is the cheapest, and the first that keeps the driver is the alternative.
    others = [each for each in fitting[1:] if "--compress-kernels" not in each.options]
    ways = [
        f"{shlex.join(each.options)} (about {in_megabytes(each.size)}; costs: {each.cost})"
        for each in (*fitting[:1], *others[:1])
    ]
    if sizes.members[0].size < 0.99 * limit:
        ways.append(f"--split {limit / 10**6:g}MB")
    fix = f"It would fit with {', or with '.join(ways)}." if ways else "No option makes it fit."
    message = (
        f"The wheel would have {in_megabytes(sizes.total)} even when stripped, and --max-size is"
        f" {in_megabytes(limit)}. {sizes.members[0].name} takes"
        f" {in_megabytes(sizes.members[0].size)}."
    )
    return WHEEL_TOO_LARGE.finding(
        None, message, f"{fix} See `wheelkit show --sizes`.", severity="error"
    )
