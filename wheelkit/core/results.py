"""What every command returns. `json_fields` says what the JSON output has of each record."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, fields, is_dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from wheelkit.core.errors import WheelkitError

# Each record takes time to define, and a plain repair makes none of these.
if TYPE_CHECKING:
    from wheelkit.core.environment_results import Environment
    from wheelkit.core.release_results import Release
    from wheelkit.core.run_results import Execution
    from wheelkit.core.size_results import Sizes

SCHEMA_VERSION = 1
NOT_IN_JSON = {"in_json": False}

Severity = Literal["error", "warning", "note"]
# Where a needed library comes from.
Where = Literal["system", "wheel", "external", "missing"]
Load = Literal["eager", "lazy"]
# An "eager" library loads with the binary that needs it, and a "lazy" one on first use. An
# "optional" one loads eagerly where it is installed, but the binary also loads without it.
Timing = Literal["eager", "lazy", "optional"]
Role = Literal["module", "library", "plugin", "program"]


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
    # From `doctor`: the line for this machine's shell that mends it, if one is known.
    command: str | None = None

    @classmethod
    def of_error(cls, error: WheelkitError) -> Finding:
        return cls(error.rule, "error", error.file, error.message, error.fix)


@dataclass(frozen=True)
class ImportReport:
    library: str
    where: Where
    timing: Timing = field(metadata=NOT_IN_JSON)
    # Its path in the wheel, when `where` is "wheel".
    path: str | None = None

    DERIVED: ClassVar = ("load", "optional")

    @property
    def load(self) -> Load:
        return "eager" if self.timing == "eager" else "lazy"

    @property
    def optional(self) -> bool:
        return self.timing == "optional"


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
    error: WheelkitError | None = field(default=None, compare=False, metadata=NOT_IN_JSON)
    # None unless `--sizes` was asked for.
    sizes: Sizes | None = None
    # The other wheels that `--split` wrote.
    companions: tuple[str, ...] = ()
    # The wheel as it was built, where `build` could not deliver it.
    kept: str | None = None
    # The bytes of the wheel that a repair read, and of all the wheels that it wrote for that one.
    # The second is None for a dry run that had no need to write them.
    input_size: int | None = None
    output_size: int | None = None
    # What `doctor` examined. `path` is then that of the environment.
    environment: Environment | None = None

    @classmethod
    def of_error(cls, path: str, error: WheelkitError) -> WheelReport:
        return cls(path, findings=(Finding.of_error(error),), error=error)

    @property
    def exit_code(self) -> int:
        if self.error:
            return self.error.exit_code
        return int(any(finding.severity == "error" for finding in self.findings))


@dataclass(frozen=True)
class Report:
    wheels: tuple[WheelReport, ...]
    releases: tuple[Release, ...] = ()

    @property
    def exit_code(self) -> int:
        codes = [wheel.exit_code for wheel in self.wheels]
        if not all(release.ok for release in self.releases):
            codes.append(1)
        return max(codes, default=0)

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    def to_json(self) -> dict[str, Any]:
        return {
            "schema_version": SCHEMA_VERSION,
            "ok": self.ok,
            "wheels": _as_json(self.wheels),
            "releases": _as_json(self.releases),
        }


def json_fields(record: Any) -> list[str]:
    """A record's fields, other than those kept out of JSON, and the properties in its DERIVED."""
    stored = [item.name for item in fields(record) if item.metadata.get("in_json", True)]
    return [*stored, *getattr(record, "DERIVED", ())]


def _as_json(value: object) -> Any:
    if isinstance(value, tuple):
        return [_as_json(item) for item in value]
    if is_dataclass(value):
        return {name: _as_json(getattr(value, name)) for name in json_fields(value)}
    return value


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
            "Make sure that the file is accessible, and that no other program is changing it.",
        )
        return WheelReport.of_error(path, failure)
