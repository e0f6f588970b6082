"""One wheel's repair while it is in scratch space: planned, written, and fitted to its limits."""

from pathlib import Path

from wheelkit.archive import Change, Wheel, WheelName, check_changes, open_wheel, write_wheel
from wheelkit.commands.planners import is_part, planner_for
from wheelkit.commands.reading import read_model
from wheelkit.config import Options, Settings
from wheelkit.core.memory import return_free_memory
from wheelkit.core.progress import Progress, no_progress
from wheelkit.core.results import Finding, WheelReport
from wheelkit.core.wording import in_megabytes
from wheelkit.planning.plan import Fit
from wheelkit.size.splitting import NO_SPLIT, CannotSplitError, Split, choose_split
from wheelkit.stages.output import changes_for, verify
from wheelkit.stages.plan import Plan


class Draft:
    """A repaired wheel that has not been delivered yet.

    A written wheel is never edited. If it is too large, it is planned and written again from the
    input. A plan adds the manifest and the SBOM last, so those always describe the final files.
    """

    def __init__(self, wheel: Wheel, settings: Settings, scratch: Path, progress: Progress) -> None:
        self.scratch = scratch
        self._wheel = wheel
        self._settings = settings
        self._progress = progress
        self._planner = planner_for(wheel, settings, scratch, progress)
        self._fit = Fit()
        self._plan, self.report, self._changes = self._make_plan()
        self.options = self._plan.model.options
        if _has_limit(self.options):
            wheel.keep_deflated()
        # Whether the input is part of a split wheel, which is never split further.
        self.is_part = is_part(self._plan.model)
        # What has been written so far. The main wheel comes first.
        self.files: list[Path] = []
        # The companions that the wheel needs, once `fit` has measured it.
        self.split = NO_SPLIT
        # The finding that it is over `--max-size`. It is no refusal, so a waiver can lift it.
        self.oversize: Finding | None = None

    @property
    def filename(self) -> WheelName:
        """The name of the repaired wheel, whose tags may differ from the input's."""
        return self._plan.model.view.filename

    @property
    def name(self) -> str:
        return str(self.filename)

    def check_destination(self, folder: Path) -> None:
        """Raises now what a delivery to the folder would raise after all the work."""
        check_changes(self._wheel, self._changes, folder / self.name)

    def verify(self) -> None:
        """Has independent readers confirm each edit."""
        verify(self._plan.model.view, self._changes)

    def write(self, folder: Path) -> None:
        for outdated in self.files:
            outdated.unlink()
        self.files = []
        with self._progress(f"Writing {self.name}", self._wheel.size) as advance:
            written = write_wheel(
                self._wheel,
                self._changes,
                folder,
                self.filename,
                jobs=self.options.jobs,
                level=self.options.zip_compression_level,
                progress=advance,
                meanwhile=self.verify,
            )
        self.files = [written]

    def fit(self) -> None:
        """Shrinks the written wheel if it is over `--max-size`, and works out its `--split`."""
        options = self.options
        is_shrunk = options.strip and options.dedupe
        if self._is_over(options.max_size) and not is_shrunk:
            self._plan_again(self._fit._replace(shrinks=True))
        if self.report.exit_code:
            return
        if options.split:
            self._choose_split(self._limit_of_parts(options.split))
        elif options.max_size and self._is_over(options.max_size):
            self.oversize = self._too_large(options.max_size)

    def _choose_split(self, limit: int) -> None:
        if self._is_over(limit):
            with open_wheel(self.files[0]) as written:
                self.split = choose_split(self._plan.model, written, limit)

    def split_into(self, split: Split) -> None:
        """Writes the wheel again, as a main wheel and its companions."""
        from wheelkit.size.companions import write_parts

        self._plan_again(self._fit._replace(split=split))
        if self.report.exit_code:
            return
        (whole,) = self.files
        companions = split.members_by_companion(self._plan.model)
        with open_wheel(whole) as wheel:
            self.files = write_parts(wheel, companions, whole.parent / "parts")
        whole.unlink()
        if self.options.split:
            self._require_parts_to_fit(self._limit_of_parts(self.options.split))

    def _require_parts_to_fit(self, limit: int) -> None:
        for file in self.files:
            size = file.stat().st_size
            if size > limit:
                raise CannotSplitError(
                    f"After the split, {file.name} would still have {in_megabytes(size)},"
                    f" which is over the limit of {in_megabytes(limit)}.",
                    f"Raise the limit to more than {in_megabytes(size)}.",
                )

    def _limit_of_parts(self, split: int) -> int:
        """Each part of a split wheel has to meet `--max-size` too."""
        return min(split, self.options.max_size or split)

    def _is_over(self, limit: int | None) -> bool:
        return limit is not None and self.files[0].stat().st_size > limit

    def _make_plan(self) -> tuple[Plan, WheelReport, dict[str, Change]]:
        plan = self._planner.plan(self._fit)
        report = plan.report()
        if not _has_limit(plan.model.options):
            # No second plan is expected, and writing needs the room.
            plan.model.free_python_files()
            return_free_memory()
        changes = {} if report.exit_code else changes_for(plan.model.view)
        # Working out the edits has left much free memory behind, too.
        return_free_memory()
        return plan, report, changes

    def _plan_again(self, fit: Fit) -> None:
        earlier_actions = self.report.actions
        self._fit = fit
        self._plan, self.report, self._changes = self._make_plan()
        # There may have been nothing to strip or to drop.
        is_same = fit.split is NO_SPLIT and self.report.actions == earlier_actions
        if not (self.report.exit_code or is_same):
            self.write(self.files[0].parent)

    def _too_large(self, limit: int) -> Finding:
        # Few repairs come here, so the others do not import the code that works out remedies.
        from wheelkit.size.limits import too_large

        with open_wheel(self.files[0]) as wheel:
            model = read_model(wheel, self._settings, self.scratch, no_progress, verify=False)
            return too_large(model, limit, self.scratch, self._progress)


def _has_limit(options: Options) -> bool:
    """Whether the wheel may have to be planned and written a second time."""
    return bool(options.max_size or options.split)
