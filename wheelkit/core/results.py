"""What every command returns. The JSON output is these records, field for field."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from wheelkit.core.errors import WheelkitError

SCHEMA_VERSION = 1

Severity = Literal["error", "warning", "note"]
Where = Literal["system", "wheel", "external", "missing"]
Load = Literal["eager", "lazy"]
Role = Literal["module", "library", "plugin", "program"]
Status = Literal["passed", "warned", "failed"]
Outcome = Literal["passed", "raised", "exited", "crashed", "timed-out"]


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    # A path in the wheel, or None when it is about the whole wheel.
    file: str | None
    message: str
    fix: str = ""
    # From the file that Python loads to the library at fault.
    chain: tuple[str, ...] = ()
    # The options that cure it when they are added to `wheelkit repair`. It is empty if a plain
    # repair does, and None if no repair does. A word in capitals, such as DIR, is yours to replace.
    remedy: tuple[str, ...] | None = None

    @classmethod
    def of_error(cls, error: WheelkitError) -> Finding:
        return cls(error.rule, "error", error.file, error.message, error.fix)


@dataclass(frozen=True)
class ImportReport:
    library: str
    where: Where
    load: Load
    # Its path in the wheel, when `where` is "wheel".
    path: str | None = None
    # It is lazy, but loads with its importer if it is there.
    optional: bool = False


@dataclass(frozen=True)
class BinaryReport:
    path: str
    format: str
    arch: str
    role: Role
    imports: tuple[ImportReport, ...]
    # From its CUDA fat binaries, as nvcc spells them: "sm_90" is SASS, "compute_90" is PTX.
    gpu_architectures: tuple[str, ...] = ()


@dataclass(frozen=True)
class Action:
    """One thing that repair did, or would do."""

    kind: str
    # A library's file name, or a path in the wheel.
    subject: str
    detail: str


@dataclass(frozen=True)
class LazyCall:
    """The call that first sent a lazy import looking for its library."""

    library: str
    symbol: str
    during_import: bool
    # Whether it only registers kernels, which works without the library.
    registration: bool
    loaded: bool


@dataclass(frozen=True)
class PythonDemand:
    """A line of Python that loads a GPU library, or looks for one or for its distribution."""

    # A path under site-packages.
    file: str
    line: int
    kind: Literal["load", "lookup"]
    # A library's file name, a distribution, a module or a folder.
    subject: str


@dataclass(frozen=True)
class ModuleRun:
    """The import of one extension module, in a process of its own."""

    name: str
    outcome: Outcome


@dataclass(frozen=True)
class Execution:
    """What `check --run` did. Unless `executed`, only `reason` and the interpreter are set."""

    executed: bool
    # Why not, as a sentence.
    reason: str | None = None
    interpreter: str | None = None
    python_version: str | None = None
    under_wine: bool = False
    outcome: Outcome | None = None
    # What the code printed, on both streams; the end of it, if it is long.
    output: str = ""
    # Paths: under site-packages if a wheel ships the library, otherwise absolute.
    gpu_libraries_mapped: tuple[str, ...] = ()
    not_hidden: tuple[str, ...] = ()
    lazy_calls: tuple[LazyCall, ...] = ()
    python_demands: tuple[PythonDemand, ...] = ()
    # Spent importing the wheel's packages, and the whole process's memory just afterwards.
    import_seconds: float | None = None
    resident_bytes: int | None = None
    modules: tuple[ModuleRun, ...] = ()
    # Of the code or the packages alone, where `outcome` counts the modules too.
    own_outcome: Outcome | None = None


@dataclass(frozen=True)
class SizeShare:
    name: str
    # Compressed, as in the download.
    size: int


@dataclass(frozen=True)
class Remedy:
    """Options of `repair` that would make the wheel smaller."""

    options: tuple[str, ...]
    saving: int
    size: int
    cost: str


@dataclass(frozen=True)
class Sizes:
    total: int
    members: tuple[SizeShare, ...]
    gpu_architectures: tuple[SizeShare, ...]
    kinds: tuple[SizeShare, ...]
    remedies: tuple[Remedy, ...]


@dataclass(frozen=True)
class WheelReport:
    path: str
    output: str | None = None
    binaries: tuple[BinaryReport, ...] = ()
    findings: tuple[Finding, ...] = ()
    actions: tuple[Action, ...] = ()
    # None unless `--run` was asked for.
    execution: Execution | None = None
    # The findings that `ignore` took out of `findings`.
    waived: tuple[Finding, ...] = ()
    # What stopped the work on this wheel, if anything did. JSON has it as the one finding.
    error: WheelkitError | None = field(default=None, compare=False)
    # None unless `--sizes` was asked for.
    sizes: Sizes | None = None
    # The other wheels that `--split` wrote.
    companions: tuple[str, ...] = ()
    # The wheel as it was built, where `build` could not deliver it.
    kept: str | None = None

    @classmethod
    def of_error(cls, path: str, error: WheelkitError) -> WheelReport:
        return cls(path, findings=(Finding.of_error(error),), error=error)

    @property
    def exit_code(self) -> int:
        if self.error:
            return self.error.exit_code
        return int(any(finding.severity == "error" for finding in self.findings))


@dataclass(frozen=True)
class ReleaseFile:
    path: str
    size: int
    # Where it stands in the grid. Both are empty for an sdist.
    python: str
    platforms: tuple[str, ...]
    status: Status = "passed"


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
        failed = (each.status == "failed" for each in self.files)
        return not (any(failed) or any(each.severity == "error" for each in self.findings))


@dataclass(frozen=True)
class Report:
    wheels: tuple[WheelReport, ...]
    releases: tuple[Release, ...] = ()

    @property
    def exit_code(self) -> int:
        codes = (*(w.exit_code for w in self.wheels), *(int(not r.ok) for r in self.releases))
        return max(codes, default=0)

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    def to_json(self) -> dict[str, Any]:
        wheels, releases = (
            [asdict(each, dict_factory=_json_object) for each in records]
            for records in (self.wheels, self.releases)
        )
        head = {"schema_version": SCHEMA_VERSION, "ok": self.ok}
        return {**head, "wheels": wheels, "releases": releases}


def _json_object(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in fields
        if name != "error"
    }


def attempt(path: str, work: Callable[[], WheelReport]) -> WheelReport:
    """The work's report, or that of its failure, so that a batch can go on."""
    try:
        return work()
    except WheelkitError as error:
        return WheelReport.of_error(path, error)
    except OSError as error:
        if error.filename is None:  # such as a closed stdout, which ends the whole command
            raise
        failure = WheelkitError(
            f"Cannot use {error.filename} for {path}: {error.strerror}.",
            "Make sure that it is accessible and that nothing else is changing it.",
        )
        return WheelReport.of_error(path, failure)
