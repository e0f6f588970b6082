"""What a run did with GPU libraries, as records and findings.

A "demand" is Python code's attempt to open a GPU library, or to find a package that ships one. A
"lazy call" goes to a library that a repair has made load on first use. The "hook" is the native
code that then loads it, and it prints a trace of such calls.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from wheelkit import rules
from wheelkit.analysis import LoadModel, Platform
from wheelkit.core.results import Finding
from wheelkit.core.run_results import LazyCall, PythonDemand
from wheelkit.core.wording import listed
from wheelkit.execution.observing.installation import Installation
from wheelkit.execution.observing.observations import Demand, Frame, Observations, file_name


def mapped_libraries(installation: Installation, seen: Observations) -> tuple[str, ...]:
    """Return the paths of the GPU libraries that were in the process."""
    paths = [path for path in seen.loaded if installation.gpu.includes(file_name(path))]
    return tuple(sorted(paths))


def python_demands(installation: Installation, seen: Observations) -> tuple[PythonDemand, ...]:
    records = (
        PythonDemand(frame.file, frame.line, demand.kind, demand.subject)
        for frame, demand in _with_culprits(installation, seen.demands)
    )
    return tuple(dict.fromkeys(records))


def demand_findings(installation: Installation, seen: Observations) -> Iterator[Finding]:
    """Report each line that opened or looked for a GPU library during import, without raising."""
    subjects = defaultdict(list)
    raising_lines = {installation.culprit(error.stack) for error in seen.errors}
    for frame, demand in _with_culprits(installation, seen.demands):
        # A line that raised has a finding already.
        if demand.during_import and not demand.is_forgiven and frame not in raising_lines:
            subjects[frame, demand.kind].append(demand.subject)
    for (frame, kind), names in subjects.items():
        member = installation.member_at(frame)
        verb = "opens" if kind == "load" else "looks for"
        yield rules.DEMANDS_GPU.finding(
            member,
            f"The Python code at {frame} {verb} {listed(names)} during import.",
            "Move that code to where the GPU is first used." if member else "",
            severity="warning" if member and kind == "load" else "note",
        )


def call_findings(installation: Installation, calls: Sequence[LazyCall]) -> Iterator[Finding]:
    """Report each lazy library whose functions were called during import."""
    symbols = defaultdict(list)
    for call in calls:
        # The trace has "import" in place of a function's name if the hook was told to load or look
        # for the library at import, which is no call.
        if call.during_import and not call.registration and call.symbol != "import":
            symbols[call.library].append(call.symbol)
    for library, names in symbols.items():
        yield _call_finding(installation.model, library, names)


def _call_finding(model: LoadModel, library: str, symbols: Sequence[str]) -> Finding:
    links = [link for link in model.graph.links if link.proxy and link.name == library]
    member = None
    chain = []
    # The trace does not tell which of several importers made the call.
    if len(links) == 1:
        importer = links[0].importer
        member = importer.member
        chain = [node.member for node in model.graph.path_to(importer)]
        chain.append(library)
    return rules.CALL_DURING_IMPORT.finding(
        member,
        f"Every import will load {library} wherever it is installed, because the package calls"
        f" {listed(symbols)} while it is being imported.",
        "Move the call out of static initialisers and module-level code.",
        chain,
    )


def not_hidden_finding(paths: Sequence[str], platform: Platform) -> Finding:
    cause = platform.hiding_limit
    return rules.LIBRARY_NOT_HIDDEN.finding(
        None,
        f"A user may fail where this run did not, because the run loaded {listed(paths)} from"
        f" this machine. {cause}.",
        "Repeat the check on a machine or in a container that has no GPU libraries.",
    )


def _with_culprits(
    installation: Installation, demands: Iterable[Demand]
) -> Iterator[tuple[Frame, Demand]]:
    """Yield each demand that an installed package made, with the line that made it."""
    for demand in demands:
        frame = installation.culprit(demand.stack)
        if frame and frame.installed:
            yield frame, demand
