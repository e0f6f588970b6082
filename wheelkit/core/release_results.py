"""What `check` returns for the files of a release, judged together."""

from dataclasses import dataclass
from typing import Literal

from wheelkit.core.results import Finding

Status = Literal["passed", "warned", "failed"]


@dataclass(frozen=True)
class ReleaseFile:
    path: str
    size: int
    # Its place in the release's grid of Pythons and platforms. Both are empty for an sdist.
    python: str
    platforms: tuple[str, ...]
    status: Status = "passed"
    # For each of `platforms`, the oldest system that takes the wheel, such as "glibc 2.28". The
    # text is empty for a platform whose tags have no version, such as Windows.
    oldest_systems: tuple[str, ...] = ()
    # The label of a wheel variant, such as "cu13".
    variant: str | None = None


@dataclass(frozen=True)
class Release:
    """One project's files, judged together. A finding's `file` is the name of one of them."""

    project: str
    version: str
    files: tuple[ReleaseFile, ...]
    findings: tuple[Finding, ...] = ()
    waived: tuple[Finding, ...] = ()

    @property
    def ok(self) -> bool:
        if any(file.status == "failed" for file in self.files):
            return False
        return not any(finding.severity == "error" for finding in self.findings)
