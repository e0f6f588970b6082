"""The order of the stages. No output is written here."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from wheelkit.analysis import LoadModel, Move, Objection, Step, demands, needed, providers
from wheelkit.analysis.changes import Intents
from wheelkit.analysis.grading import graded
from wheelkit.core.errors import RefusedError
from wheelkit.core.progress import Progress
from wheelkit.core.results import Action, Finding, WheelReport
from wheelkit.planning import guards, records
from wheelkit.planning.bundle.linked import Bundler
from wheelkit.planning.bundle.naming import name_bundled, rename_links
from wheelkit.planning.lazy.choosing import choose_lazy
from wheelkit.planning.outlook import still_fails

Stage = Callable[[LoadModel], Step]
# docs/archives.md states this limit.
_DEEPEST_CHAIN = 100


class Plan(NamedTuple):
    # The wheel as it will be.
    model: LoadModel
    actions: tuple[Action, ...] = ()
    objections: tuple[Objection, ...] = ()

    def then(self, *stages: Stage) -> Plan:
        """Each stage sees the wheel as those before it leave it."""
        model, actions, objections = self
        for stage in stages:
            step = tuple(stage(model))
            moved = {each.node.member: each.member for each in step if isinstance(each, Move)}
            actions = tuple(replace(a, subject=moved.get(a.subject, a.subject)) for a in actions)
            actions += tuple(each for each in step if isinstance(each, Action))
            objections += tuple(each for each in step if isinstance(each, Objection))
            model = model.after(step)
        return Plan(model, actions, objections)

    def until_settled(self, stage: Stage) -> Plan:
        """For bundling, where each round goes one link deeper."""
        plan = self
        for _ in range(_DEEPEST_CHAIN + 1):
            graph, plan = plan.model.graph, plan.then(stage)
            if plan.model.graph is graph:
                return plan
        raise RefusedError(
            f"{self.model.wheel.path.name} needs a chain of over {_DEEPEST_CHAIN} libraries that"
            " link each other in turn.",
            "Leave the deeper ones out with --exclude.",
        )

    @property
    def is_refused(self) -> bool:
        return any(each.is_error for each in self.objections)

    def report(self, model: LoadModel) -> WheelReport:
        """With the files as they are in `model`: later stages may have given them other names."""

        def finding(objection: Objection) -> Finding:
            if (then := objection.node) and (now := model.graph.by_key.get(then.key)):
                message = objection.message.replace(then.member, now.member)
                objection = objection._replace(node=now, message=message)
            return graded(model, objection)

        binaries, findings = model.graph.describe(gpu_code=False), map(finding, self.objections)
        actions = () if self.is_refused else self.actions
        return WheelReport(str(model.wheel.path), None, binaries, tuple(findings), actions)


def plan_repair(
    model: LoadModel, scratch: Path, progress: Progress
) -> tuple[LoadModel, WheelReport]:
    """The wheel as it will be, unless the report has an error."""
    platform, bundler = model.platform, Bundler(model, scratch)
    plan = Plan(model).then(guards.admit, platform.admit)
    if plan.is_refused:
        return model, plan.report(model)

    plan = plan.then(bundler.included).until_settled(bundler.linked)
    bundled = plan.then(bundler.shared, bundler.report, platform.tidy)
    plan = bundled.then(lambda now: choose_lazy(now, bundler.references(now)))
    if plan.is_refused:
        return model, plan.report(bundled.model)

    plan = shrunk(plan, scratch, progress)
    if plan.is_refused:
        return model, plan.report(bundled.model)
    plan = plan.then(name_bundled, rename_links, platform.obstacles, platform.reach)
    plan = _lazy_stages(plan.then(bundler.left_to_users), scratch)
    # From here on, only what the edits bring about counts.
    plan = plan._replace(model=plan.model.of(plan.model.view._replace(intents=Intents())))
    plan = plan.then(platform.finish)
    if not plan.is_refused:
        plan = plan.then(partial(guards.hold_to_model, plan.objections))
    if not plan.is_refused:
        plan = plan.then(needed.objections, demands.objections, providers.objections)
        plan = plan.then(partial(still_fails, model.options, plan.objections))
        plan = plan.then(records.provenance, records.manifest, records.voided_signatures)
    return plan.model, plan.report(plan.model)


def plan_lazy_loading(model: LoadModel, scratch: Path) -> Plan:
    """Without bundling or a new tag, for one platform's binaries in a wheel tagged `any`."""
    plan = Plan(model).then(lambda now: choose_lazy(now, lambda link: None))
    if plan.is_refused or not plan.model.view.intents.deferred:
        return plan
    plan = plan.then(rename_links, model.platform.obstacles, model.platform.reach)
    plan = _lazy_stages(plan, scratch)
    plan = plan._replace(model=plan.model.of(plan.model.view._replace(intents=Intents())))
    return plan.then(needed.objections, records.voided_signatures)


def shrunk(plan: Plan, scratch: Path, progress: Progress) -> Plan:
    """These overwrite copies of the binaries, so they come before every other edit."""
    options = plan.model.options
    if options.dedupe or options.strip:
        from wheelkit.planning.size import duplicates, stripping

        plan = plan.then(duplicates.drop_copies, partial(stripping.strip_binaries, scratch=scratch))
    if any(
        (
            options.compress_kernels,
            options.kernel_compression_level,
            options.drop_arch,
            options.keep_arch,
        )
    ):
        from wheelkit.planning.size.kernels import edit_kernels

        plan = plan.then(partial(edit_kernels, scratch=scratch, progress=progress))
    return plan


def _lazy_stages(plan: Plan, scratch: Path) -> Plan:
    """A wheel with nothing lazy is spared the time to import them."""
    options, links = plan.model.options, plan.model.graph.links
    is_asked = options.gpu_extra or options.status_module or options.add_gpu_requirements
    has_preloads = options.defer_preloads or demands.find_demands(plan.model)
    if not (is_asked or has_preloads or any(link.is_proxied for link in links)):
        return plan
    from wheelkit.planning.lazy import (
        gates,
        gpu_extra,
        preloads,
        proxies,
        pyinstaller,
        status_module,
    )

    add_proxies = partial(proxies.add_proxies, scratch=scratch)
    plan = plan.then(
        add_proxies, gates.add_gates, preloads.edit_preloads, pyinstaller.add_pyinstaller_hooks
    )
    return plan.then(gpu_extra.move_requirements, status_module.add_status_module)
