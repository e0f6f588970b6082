"""What a run did with GPU libraries, as records and findings."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from wheelkit import rules
from wheelkit.core.results import Finding, LazyCall, PythonDemand
from wheelkit.core.wording import listed
from wheelkit.execution.environment.interpreter import Interpreter
from wheelkit.execution.observing.installation import Installation
from wheelkit.execution.observing.observations import Demand, Frame, Observations


def mapped_libraries(installation: Installation, seen: Observations) -> tuple[str, ...]:
    return tuple(
        sorted(p for p in seen.loaded if installation.gpu.includes(re.split(r"[\\/]", p)[-1]))
    )


def python_demands(installation: Installation, seen: Observations) -> tuple[PythonDemand, ...]:
    records = (
        PythonDemand(frame.file, frame.line, demand.kind, demand.subject)
        for frame, demand in _placed(installation, seen.demands)
    )
    return tuple(dict.fromkeys(records))


def demand_findings(installation: Installation, seen: Observations) -> Iterator[Finding]:
    subjects = defaultdict(list)
    raising = {installation.culprit(error.stack) for error in seen.errors}
    for frame, demand in _placed(installation, seen.demands):
        # A line that raised has a finding already.
        if demand.during_import and not demand.is_forgiven and frame not in raising:
            subjects[frame, demand.kind].append(demand.subject)
    for (frame, kind), names in subjects.items():
        member = installation.member_at(frame)
        yield rules.DEMANDS_GPU.finding(
            member,
            f"{frame} {'opens' if kind == 'load' else 'looks for'} {listed(names)} during import.",
            "Do that where the GPU is first used." if member else "",
            severity="warning" if member and kind == "load" else "note",
        )


def call_findings(installation: Installation, calls: Sequence[LazyCall]) -> Iterator[Finding]:
    symbols = defaultdict(list)
    for call in calls:
        # The hook gives "import" for a library that it was told to bind or look for at import.
        if call.during_import and not call.registration and call.symbol != "import":
            symbols[call.library].append(call.symbol)
    graph = installation.model.graph
    for library, names in symbols.items():
        links = [k for k in graph.links if k.proxy and k.name == library]
        # The trace does not tell which of several importers made the call.
        importer = links[0].importer if len(links) == 1 else None
        yield rules.CALL_DURING_IMPORT.finding(
            importer.member if importer else None,
            f"Import calls {listed(names)} in {library}, so it uses that library wherever it is"
            " installed.",
            "Move the call out of static initialisers and module-level code.",
            [*(step.member for step in graph.path_to(importer)), library] if importer else (),
        )


def not_hidden_finding(paths: Sequence[str], interpreter: Interpreter) -> Finding:
    cause = interpreter.target.hiding_limit
    return rules.LIBRARY_NOT_HIDDEN.finding(
        None,
        f"The run loaded this host's {listed(paths)}, which a user may not have. {cause}.",
        "Repeat the check on a host or in a container without it.",
    )


def _placed(
    installation: Installation, demands: Iterable[Demand]
) -> Iterator[tuple[Frame, Demand]]:
    """Without those that the user's own code made."""
    for demand in demands:
        frame = installation.culprit(demand.stack)
        if frame and frame.installed:
            yield frame, demand
