"""The order of a repair's stages."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from wheelkit.analysis import LoadModel, Step
from wheelkit.analysis.changes import ForgetIntents
from wheelkit.core.progress import Progress
from wheelkit.inspection.inspector import Inspector
from wheelkit.lazy import demands, needed
from wheelkit.lazy.stages.choosing import choose_lazy
from wheelkit.lazy.stages.gates import add_gates
from wheelkit.lazy.stages.preloads import edit_preloads
from wheelkit.lazy.stages.proxies import add_proxies
from wheelkit.lazy.stages.pyinstaller import add_pyinstaller_hooks
from wheelkit.lazy.stages.status_module import add_status_module
from wheelkit.planning import guards, outlook, records
from wheelkit.planning.bundle.linked import Bundler
from wheelkit.planning.bundle.naming import name_bundled, rename_links
from wheelkit.requirements import providers
from wheelkit.requirements.gpu_extra import move_requirements
from wheelkit.size.shrinking import Shrinker
from wheelkit.size.splitting import NO_SPLIT, Split
from wheelkit.stages.plan import Plan, Stage
from wheelkit.stages.repairer import Repairer

# A phase is a list of stages. If one of them refuses the wheel, no later phase runs.
Phases = Sequence[Sequence[Stage]]


class Fit(NamedTuple):
    """What has to change so that a wheel meets its limits of size."""

    # Whether to strip it and to drop copies, though no option asks for that.
    shrinks: bool = False
    split: Split = NO_SPLIT


class Planner:
    """Plans the repair of one wheel. The slow stages run once, however often it is asked."""

    def __init__(self, model: LoadModel, scratch: Path, progress: Progress) -> None:
        self._input = model
        self._scratch = scratch
        self._bundler = Bundler(model, scratch)
        self._shrinker = Shrinker(model.options, scratch, progress)
        self._repairer = model.platform.part(Repairer)
        self._inspector = model.platform.part(Inspector)

    def plan(self, fit: Fit) -> Plan:
        plan = self._prepared
        if fit.shrinks:
            plan = plan.through([self._shrinker.other_lossless_stages()])
        return plan.through(self._completing_phases(fit.split))

    @cached_property
    def _prepared(self) -> Plan:
        return Plan(self._input).through(self._preparing_phases())

    def _preparing_phases(self) -> Phases:
        """These decide which binaries the wheel will hold, and which of its links turn lazy."""
        bundler = self._bundler
        return [
            [guards.admit, *self._repairer.admit],
            [
                bundler.included,
                bundler.linked,
                bundler.shared,
                bundler.report,
                *self._repairer.tidy,
                self._choose_lazy,
            ],
            # These overwrite copies of the binaries, so they come before every other edit.
            self._shrinker.asked_stages(),
        ]

    def _completing_phases(self, split: Split) -> Phases:
        """These give the files their final names, link them, and record what was done."""
        return [
            [
                name_bundled,
                split.rename_libraries,
                *self._linking_stages(),
                self._bundler.left_to_users,
                *self._lazy_stages(),
                split.require_companions,
                _forget_intents,
                *self._repairer.finish,
            ],
            [guards.hold_to_model],
            [needed.objections, demands.objections, providers.objections, self._still_fails],
            records.STAGES,
        ]

    def plan_lazy_loading(self) -> Plan:
        """Plans one platform's binaries in a wheel tagged `any`, with no bundling or new tag.

        It writes no manifest, since the wheel's platforms would each need another.
        """
        plan = Plan(self._input).then(_choose_lazy_without_host)
        if plan.is_refused or not plan.model.view.intents.deferred:
            return plan
        return plan.then(
            *self._linking_stages(),
            *self._lazy_stages(),
            _forget_intents,
            needed.objections,
            records.voided_signatures,
        )

    def _linking_stages(self) -> list[Stage]:
        return [rename_links, self._inspector.obstacles, *self._repairer.reach]

    def _lazy_stages(self) -> list[Stage]:
        return [
            self._add_proxies,
            add_gates,
            edit_preloads,
            add_pyinstaller_hooks,
            move_requirements,
            outlook.suggest_gpu_extra,
            add_status_module,
        ]

    # --- The stages that need more than the model

    def _choose_lazy(self, model: LoadModel) -> Step:
        return choose_lazy(model, self._bundler.references(model))

    def _add_proxies(self, model: LoadModel) -> Step:
        return add_proxies(model, self._scratch)

    def _still_fails(self, model: LoadModel) -> Step:
        return outlook.still_fails(model, asked=self._input.options)


def _choose_lazy_without_host(model: LoadModel) -> Step:
    return choose_lazy(model, lambda link: None)


def _forget_intents(model: LoadModel) -> Step:
    return [ForgetIntents()]
