"""The sentences that the formats for people share."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Literal

from wheelkit.core.results import BinaryReport, WheelReport
from wheelkit.core.wording import counted, listed, sized
from wheelkit.rules import UNSUPPORTED_PLATFORM

if TYPE_CHECKING:
    from wheelkit.core.run_results import Execution, LazyCall

Verdict = Literal["Passed", "Failed", "Not inspected"]
_OUTCOMES = {"timed-out": "timed out"}


def is_uninspected(wheel: WheelReport) -> bool:
    """Whether the wheel's binaries could not be read. Waiving the warning does not change that."""
    findings = (*wheel.findings, *wheel.waived)
    return any(finding.rule == UNSUPPORTED_PLATFORM.id for finding in findings)


def verdict(ok: bool, wheels: Sequence[WheelReport] = ()) -> Verdict:
    """The verdict on these wheels. It is never "Passed" if none of them was inspected."""
    if not ok:
        return "Failed"
    return "Not inspected" if wheels and all(map(is_uninspected, wheels)) else "Passed"


def inspection(wheel: WheelReport) -> str:
    """Says what was inspected, as in "the archive and 2 binaries (1 extension module)"."""
    if is_uninspected(wheel):
        return "the archive, but not the binaries"
    if not wheel.binaries:
        return "the archive"
    modules = sum(binary.role == "module" for binary in wheel.binaries)
    binaries = counted(len(wheel.binaries), "binary", "binaries")
    return f"the archive and {binaries} ({counted(modules, 'extension module')})"


def imported_paths(binaries: Iterable[BinaryReport]) -> set[str]:
    """Returns the path of each file in the wheel that one of these binaries imports."""
    paths: set[str] = set()
    for binary in binaries:
        paths.update(imported.path for imported in binary.imports if imported.path)
    return paths


def gpu_code(names: Iterable[str]) -> str:
    """Lists GPU architectures by kind, as in "SASS sm_80, sm_90; PTX compute_90"."""
    kinds = {"sm": "SASS", "compute": "PTX", "lto": "LTO"}
    by_kind = defaultdict(list)
    for name in dict.fromkeys(names):
        by_kind[kinds.get(name.partition("_")[0], "AMD")].append(name)
    return "; ".join(f"{kind} {', '.join(of_kind)}" for kind, of_kind in by_kind.items())


def execution_facts(execution: Execution) -> Iterator[tuple[str, str]]:
    """Yields a label and a value for each fact of a run. The first says whether anything ran."""
    if not execution.executed:
        yield "Not executed", execution.reason or "no reason was recorded"
        return
    outcome = _OUTCOMES.get(execution.outcome or "", execution.outcome)
    wine = " under Wine" if execution.under_wine else ""
    yield "Executed", f"{outcome} on Python {execution.python_version}{wine}"
    if cost := _import_cost(execution):
        yield "Import", cost
    if modules := execution.modules:
        passed = sum(module.outcome == "passed" for module in modules)
        yield "Extension modules that import", f"{passed} of {len(modules)}"
    yield "GPU libraries loaded", listed(execution.gpu_libraries_mapped, 20) or "none"
    if execution.not_hidden:
        yield "Could not hide", listed(execution.not_hidden, 20)
    # The calls that register kernels all give the same fact.
    yield from dict.fromkeys(map(_lazy_call_fact, execution.lazy_calls))
    for demand in execution.python_demands:
        verb = "loads" if demand.kind == "load" else "looks for"
        yield "Python code", f"{demand.file}:{demand.line} {verb} {demand.subject}"


def _import_cost(execution: Execution) -> str:
    costs = []
    if execution.import_seconds is not None:
        costs.append(f"{execution.import_seconds:.2f} s")
    if execution.resident_bytes is not None:
        costs.append(f"{sized(execution.resident_bytes)} resident")
    return ", ".join(costs)


def _lazy_call_fact(call: LazyCall) -> tuple[str, str]:
    result = "loaded" if call.loaded else "not found"
    if call.symbol == "import" or call.registration:
        if call.loaded:
            return "At import", f"{call.library} was loaded"
        return "At import", f"{call.library} was looked for, and is not installed"
    when = "during import" if call.during_import else "after import"
    return "Lazy call", f"{call.symbol} {when}; {call.library} was {result}"


def output_tail(execution: Execution, most: int = 20) -> list[str]:
    return execution.output.splitlines()[-most:]
