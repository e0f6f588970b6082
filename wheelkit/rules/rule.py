"""The form of a rule."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from wheelkit.core.results import Finding, Severity


class Rule(NamedTuple):
    id: str
    # The worst that it reports.
    severity: Severity
    # One line of plain text, without a full stop.
    summary: str
    # Markdown for the rules page: why it matters, when it is milder, what to do.
    explanation: str
    # Skipped with --private-index.
    pypi_only: bool = False

    @property
    def docs_link(self) -> str:
        return f"docs/rules.md#{self.id}"

    @property
    def severity_label(self) -> str:
        return f"{self.severity}, PyPI only" if self.pypi_only else self.severity

    def finding(
        self,
        file: str | None,
        message: str,
        fix: str = "",
        chain: Iterable[str] = (),
        *,
        severity: Severity | None = None,
    ) -> Finding:
        return Finding(self.id, severity or self.severity, file, message, fix, tuple(chain))
