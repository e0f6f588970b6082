"""Plans the wheels that get no full repair: those tagged `any`, and those for other platforms."""

from collections.abc import Iterable
from pathlib import Path

from wheelkit.analysis import LoadModel
from wheelkit.core.progress import no_progress
from wheelkit.core.results import Finding
from wheelkit.planning import records
from wheelkit.planning.plan import Fit, Planner
from wheelkit.rules import STAYS_EAGER
from wheelkit.stages.plan import Plan


class CopyPlanner:
    """Plans a copy of the wheel. The binaries of one that is tagged `any` get lazy loading."""

    def __init__(self, model: LoadModel, findings: Iterable[Finding] = ()) -> None:
        self._plan = Plan(model, findings=tuple(findings))

    def add_part(self, part: LoadModel, scratch: Path) -> None:
        """Plans the lazy loading of one platform's binaries, and adds that to the whole."""
        planned = Planner(part, scratch, no_progress).plan_lazy_loading()
        whole = self._plan.model.view
        for member, content in planned.model.view.written.items():
            if whole.written.get(member, content) != content:
                findings = (*self._plan.findings, _stays_eager(part, member))
                self._plan = self._plan._replace(findings=findings)
                return
        report = planned.report()
        if report.actions:
            whole = whole._replace(
                nodes=(*whole.nodes, *planned.model.view.nodes),
                written={**whole.written, **planned.model.view.written},
            )
        self._plan = Plan(
            self._plan.model.with_view(whole),
            (*self._plan.actions, *report.actions),
            (*self._plan.findings, *report.findings),
        )

    def plan(self, fit: Fit) -> Plan:
        """Such a wheel is never shrunk or split, but must require its release's companions."""
        if not fit.split.companions:
            return self._plan
        return self._plan.then(fit.split.require_companions, records.manifest)


def _stays_eager(part: LoadModel, clash: str) -> Finding:
    message = (
        f"The binaries for {part.platform.title} on {part.platform.arch} stay as they"
        f" are, since they and another platform's would each need their own {clash}."
    )
    return STAYS_EAGER.finding(None, message, "Build a wheel for each platform.")
