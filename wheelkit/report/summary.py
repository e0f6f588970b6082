"""The sentences that the formats for people share."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from wheelkit.core.results import Execution, WheelReport
from wheelkit.core.wording import counted, listed, sized

_OUTCOMES = {"timed-out": "timed out"}


def inspection(wheel: WheelReport) -> str:
    if not wheel.binaries:
        return "the archive"
    modules = sum(binary.role == "module" for binary in wheel.binaries)
    binaries = counted(len(wheel.binaries), "binary", "binaries")
    return f"the archive and {binaries} ({counted(modules, 'extension module')})"


def gpu_code(names: Iterable[str]) -> str:
    kinds = {"sm": "SASS", "compute": "PTX", "lto": "LTO"}
    by_kind = defaultdict(list)
    for name in dict.fromkeys(names):
        by_kind[kinds.get(name.partition("_")[0], "AMD")].append(name)
    return "; ".join(f"{kind} {', '.join(each)}" for kind, each in by_kind.items())


def execution_facts(execution: Execution) -> Iterator[tuple[str, str]]:
    """Labels and values. The first says whether anything ran."""
    if not execution.executed:
        yield "Not executed", execution.reason or "no reason was recorded"
        return
    outcome = _OUTCOMES.get(execution.outcome or "", execution.outcome)
    wine = " under Wine" if execution.under_wine else ""
    yield "Executed", f"{outcome} on Python {execution.python_version}{wine}"
    costs = []
    if execution.import_seconds is not None:
        costs.append(f"{execution.import_seconds:.2f} s")
    if execution.resident_bytes is not None:
        costs.append(f"{sized(execution.resident_bytes)} resident")
    if costs:
        yield "Import", ", ".join(costs)
    if modules := execution.modules:
        passed = sum(each.outcome == "passed" for each in modules)
        yield "Extension modules that import", f"{passed} of {len(modules)}"
    yield "GPU libraries mapped", listed(execution.gpu_libraries_mapped, 20) or "none"
    if execution.not_hidden:
        yield "Could not hide", listed(execution.not_hidden, 20)
    for call in execution.lazy_calls:
        when = "during import" if call.during_import else "after import"
        purpose = ", to register kernels" if call.registration else ""
        result = "loaded" if call.loaded else "not found"
        if call.symbol == "import":
            yield "At import", f"{call.library} was {result}"
        else:
            yield "Lazy call", f"{call.symbol} {when}{purpose}; {call.library} was {result}"
    for demand in execution.python_demands:
        verb = "loads" if demand.kind == "load" else "looks for"
        yield "Python code", f"{demand.file}:{demand.line} {verb} {demand.subject}"


def output_tail(execution: Execution, most: int = 20) -> list[str]:
    return execution.output.splitlines()[-most:]
