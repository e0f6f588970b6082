"""`check --run`: installs a wheel and executes it with the host's GPU libraries hidden."""

from __future__ import annotations

from pathlib import Path

from wheelkit.archive import Wheel
from wheelkit.catalog import Catalog
from wheelkit.check.execute.rules import NOT_EXECUTED
from wheelkit.graph.model import Graph
from wheelkit.results import Execution, Finding


def execute(
    wheel: Wheel,
    graph: Graph | None,
    catalog: Catalog,
    *,
    code: str | None,
    python: Path | None,
    timeout: float,
    scratch: Path,
) -> tuple[Execution, list[Finding]]:
    """Run `code`, or without it import the top-level packages."""
    reason = "Running a wheel is not implemented yet."
    return Execution(False, reason), [NOT_EXECUTED.finding(None, reason)]
