"""A repair as far as it has been planned. Nothing is written here."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from wheelkit.analysis import LoadModel, Move, Objection, Step
from wheelkit.analysis.grading import graded
from wheelkit.core.results import Action, Finding, WheelReport

Stage = Callable[[LoadModel], Step]


class Plan(NamedTuple):
    # The wheel as it will be.
    model: LoadModel
    actions: tuple[Action, ...] = ()
    # Findings that come from outside this model's stages, such as the warning that the wheel is
    # only copied. Unlike the model's objections, they have their final severity.
    findings: tuple[Finding, ...] = ()

    def then(self, *stages: Stage) -> Plan:
        """Runs the stages. Each sees the wheel as those before it leave it."""
        model, actions, findings = self
        for stage in stages:
            step = tuple(stage(model))
            actions = _with_new_paths(actions, step)
            actions += tuple(item for item in step if isinstance(item, Action))
            model = model.after(step)
        return Plan(model, actions, findings)

    def through(self, phases: Iterable[Iterable[Stage]]) -> Plan:
        """Runs the stages of each phase in turn, until a phase ends in a refusal."""
        plan = self
        for phase in phases:
            if plan.is_refused:
                break
            plan = plan.then(*phase)
        return plan

    @property
    def is_refused(self) -> bool:
        errors = (objection for objection in self.model.view.objections if objection.is_error)
        findings = (*self.findings, *map(self._finding, errors))
        return any(finding.severity == "error" for finding in findings)

    def report(self) -> WheelReport:
        return WheelReport(
            str(self.model.wheel.path),
            binaries=self.model.graph.describe(gpu_code=False),
            findings=(*self.findings, *map(self._finding, self.model.view.objections)),
            actions=() if self.is_refused else self.actions,
        )

    def _finding(self, objection: Objection) -> Finding:
        """Grades an objection, under the path that later stages have given its file."""
        earlier = objection.node
        current = self.model.graph.by_key.get(earlier.key) if earlier else None
        if earlier and current:
            message = objection.message.replace(earlier.member, current.member)
            objection = objection._replace(node=current, message=message)
        return graded(self.model, objection)


def _with_new_paths(actions: Iterable[Action], step: Step) -> tuple[Action, ...]:
    """The actions, with the new path of each file that the step moves."""
    new_paths = {item.node.member: item.member for item in step if isinstance(item, Move)}
    return tuple(
        replace(action, subject=new_paths.get(action.subject, action.subject)) for action in actions
    )
