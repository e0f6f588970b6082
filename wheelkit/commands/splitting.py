"""`--split`, which gives every wheel of a batch the same companions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from wheelkit.archive import WheelName, open_wheel
from wheelkit.archive.wheel.output import deliver
from wheelkit.commands.companions import write_parts
from wheelkit.commands.reading import read_model
from wheelkit.commands.writing import write_planned
from wheelkit.config import Options, Settings
from wheelkit.core.errors import RefusedError
from wheelkit.core.progress import no_progress
from wheelkit.core.results import Action, WheelReport, attempt
from wheelkit.core.wording import in_megabytes, listed
from wheelkit.planning import records
from wheelkit.planning.size.splitting import packed, plan_split
from wheelkit.rules import SPLIT_WHEEL


class Whole(NamedTuple):
    """A repaired wheel in a scratch folder, with the members of each companion that it needs."""

    report: WheelReport
    path: Path
    limit: int | None = None
    parts: Sequence[Sequence[str]] = ()


def readied_for_split(whole: Whole, options: Options, settings: Settings, scratch: Path) -> Whole:
    limit = min(filter(None, (options.split, options.max_size)))
    if whole.path.stat().st_size <= limit:
        return whole._replace(limit=limit)
    with open_wheel(whole.path) as wheel:
        model = read_model(wheel, settings, scratch, no_progress, options=options)
        plan, leaving = plan_split(model, limit)
        plan = plan.then(records.voided_signatures)
        own, path = plan.report(plan.model), whole.path.parent / "renamed" / whole.path.name
        write_planned(plan.model, path.parent, no_progress, dry_run=False)
    with open_wheel(path) as wheel:
        parts = packed(wheel, leaving, limit)
    findings = (*whole.report.findings, *own.findings)
    report = replace(whole.report, binaries=own.binaries, findings=findings)
    return Whole(report, path, limit, parts)


def split_all(wholes: Sequence[Whole], folder: Path, dry_run: bool) -> Iterator[WheelReport]:
    """Installers read the requirements of only one of a release's wheels, so all get the same."""

    def release(whole: Whole) -> tuple[str, str]:
        name = WheelName.parse(whole.path.name)
        return name.distribution.lower(), name.version

    most: dict[tuple[str, str], int] = defaultdict(int)
    for whole in (each for each in wholes if not each.report.exit_code):
        most[release(whole)] = max(most[release(whole)], len(whole.parts))
    for whole in wholes:
        if whole.report.exit_code:
            yield whole.report
        else:
            work = partial(_split, whole, most[release(whole)], folder, dry_run)
            yield attempt(whole.report.path, work)


def _split(whole: Whole, count: int, folder: Path, dry_run: bool) -> WheelReport:
    report, paths = whole.report, [whole.path]
    if count:
        parts = [*whole.parts, *[()] * (count - len(whole.parts))]
        with open_wheel(whole.path) as wheel:
            paths = write_parts(wheel, parts, whole.path.parent / "parts")
        names = [path.name.partition("-")[0].replace("_", "-") for path in paths[1:]]
        moves = (
            Action("split", m, f"to {n}") for n, its in zip(names, parts, strict=True) for m in its
        )
        note = SPLIT_WHEEL.finding(
            None,
            f"The wheel now requires {listed(names)} at its own version.",
            "Secure those names on the index, and upload them first.",
        )
        report = replace(
            report, actions=(*report.actions, *moves), findings=(*report.findings, note)
        )
    for path in (each for each in paths if whole.limit and each.stat().st_size > whole.limit):
        cause = f"{path.name} would have {in_megabytes(path.stat().st_size)}, which is too much."
        raise RefusedError(cause, "Raise --split a little.")
    if dry_run:
        return report
    with open_wheel(Path(report.path)) as stock:
        # The main wheel may be refused its place, and is of no use without the others.
        main, *others = (str(deliver(path, folder, stock.source)) for path in paths)
    return replace(report, output=main, companions=tuple(others))
