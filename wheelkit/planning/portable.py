"""Gives lazy loading to a wheel that is tagged `any`, and holds binaries all the same."""

from collections.abc import Iterable
from pathlib import Path

from wheelkit.analysis import LoadModel
from wheelkit.core.results import Action, Finding, WheelReport
from wheelkit.planning.plan import plan_lazy_loading
from wheelkit.rules import STAYS_EAGER


def plan_parts(
    model: LoadModel, parts: Iterable[LoadModel], scratch: Path
) -> tuple[LoadModel, WheelReport]:
    """Each part has one platform's binaries. They are planned apart, and then put together."""
    view, actions, findings = model.view, list[Action](), list[Finding]()
    for part in parts:
        plan = plan_lazy_loading(part, scratch)
        planned, report = plan.model.view, plan.report(plan.model)
        written = planned.written.items()
        if clash := next((name for name, new in written if view.written.get(name, new) != new), ""):
            message = (
                f"The binaries for {part.platform.title} on {part.platform.arch} stay as they"
                f" are, since they and another platform's would each need their own {clash}."
            )
            findings.append(STAYS_EAGER.finding(None, message, "Build a wheel for each platform."))
            continue
        actions += report.actions
        findings += report.findings
        if report.actions:
            nodes = (*view.nodes, *planned.nodes)
            view = view._replace(nodes=nodes, written={**view.written, **planned.written})
    report = WheelReport(str(model.wheel.path), findings=tuple(findings), actions=tuple(actions))
    return model.of(view), report
