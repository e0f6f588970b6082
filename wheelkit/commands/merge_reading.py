"""Reads the builds of a merge side by side, each under the merged wheel's name."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

from wheelkit.analysis import LoadModel
from wheelkit.archive import Wheel
from wheelkit.archive.wheel.unpack import unpacking_workers
from wheelkit.commands.planners import is_part
from wheelkit.commands.reading import read_model
from wheelkit.config import Options, Settings
from wheelkit.config.variables import with_variables
from wheelkit.core.errors import RefusedError
from wheelkit.core.names import canonicalize_name
from wheelkit.core.progress import Advance, Progress
from wheelkit.platforms import platform_for
from wheelkit.requirements.cuda_major import cuda_major_in


def read_models(
    wheels: Mapping[str, Wheel], name: str, settings: Settings, scratch: Path, progress: Progress
) -> dict[str, LoadModel]:
    """The model of each build, by its label and in the order of `wheels`."""
    # One thread has to unpack each large library, so the largest wheel gets the earliest start.
    largest_first = sorted(wheels, key=lambda label: -wheels[label].size)
    total = sum(wheel.size for wheel in wheels.values())
    platform = platform_for(wheels[largest_first[0]].filename)
    jobs = settings.options_for(platform.name).jobs
    with progress("Reading the builds", total) as advance, unpacking_workers(jobs) as workers:
        for wheel in wheels.values():
            wheel.shared_workers = workers
        reader = _Reader(wheels, name, settings, scratch, advance)
        reader.read(largest_first, sibling=None)
    for wheel in wheels.values():
        wheel.shared_workers = None
    return {label: reader.models[label] for label in wheels}


class _Reader:
    def __init__(
        self,
        wheels: Mapping[str, Wheel],
        name: str,
        settings: Settings,
        scratch: Path,
        advance: Advance | None,
    ) -> None:
        self.models: dict[str, LoadModel] = {}
        self._wheels = wheels
        self._distribution = canonicalize_name(name).replace("-", "_")
        self._settings = settings
        self._scratch = scratch
        self._advance = advance
        self._bytes_read = dict.fromkeys(wheels, 0)

    def read(self, labels: Sequence[str], sibling: LoadModel | None) -> None:
        """Reads the first of the builds, and the others while threads unpack its large members.

        So the calls nest: this method is called again, for the others, from inside `read_model`.
        """
        label, *others = labels
        wheel = self._wheels[label]
        options = self._options_for(label, wheel)
        # The repair names its folder, its modules and its advice after the wheel.
        wheel.filename = replace(wheel.filename, distribution=self._distribution)
        model = read_model(
            wheel,
            self._settings,
            self._scratch / label,
            partial(self._progress_of, label),
            options=options,
            sibling=sibling,
            meanwhile=partial(self._work_ahead, others),
        )
        self.models[label] = _as_one_of_several(model)

    def _work_ahead(self, unread: Sequence[str], model: LoadModel) -> None:
        # Planning will search the Python files for paths, and will need merge's own modules.
        model.code.build_index()
        import_module("wheelkit.planning.merge.writing")
        if unread:
            self.read(unread, sibling=model)

    def _options_for(self, label: str, wheel: Wheel) -> Options:
        platform = platform_for(wheel.filename)
        options = with_variables(self._settings.options_for(platform.name), platform.variables)
        return replace(
            options,
            split=None,
            gpu_extra=label if options.gpu_extra else None,
            cuda_major=options.cuda_major or cuda_major_in(wheel.filename.distribution),
        )

    def _progress_of(self, label: str, title: str, total: int) -> AbstractContextManager[Advance]:
        """Adds one build's progress to that of all."""

        def advance(amount: int) -> None:
            self._bytes_read[label] = amount
            if self._advance:
                self._advance(sum(self._bytes_read.values()))

        return nullcontext(advance)


def _as_one_of_several(model: LoadModel) -> LoadModel:
    if is_part(model):
        cause = f"{model.wheel.path.name} is part of a split wheel, which cannot be merged."
        raise RefusedError(cause, "Merge the wheel from before --split.")
    options = model.options
    if options.keep_arch or options.drop_arch:
        from wheelkit.size.inventory import kernels_of

        if not kernels_of(model):
            # Those options are meant for the builds that have GPU code.
            options = replace(options, keep_arch=(), drop_arch=())
    choices = model.choices._replace(options=options, is_one_of_several=True)
    return LoadModel(model.view, model.platform, choices, model)
