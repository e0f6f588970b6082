"""What `--run` returns."""

from dataclasses import dataclass, field
from typing import ClassVar, Literal

from wheelkit.core.results import NOT_IN_JSON

Outcome = Literal["passed", "raised", "exited", "crashed", "timed-out"]


@dataclass(frozen=True)
class LazyCall:
    """The first call of a function whose library is loaded lazily."""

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
    # Whether its failure counts as that of the whole run.
    is_fatal: bool = field(default=False, metadata=NOT_IN_JSON)


@dataclass(frozen=True)
class Execution:
    """What `check --run` did. Unless `executed`, only `reason` and the interpreter are set."""

    executed: bool
    # Why not, as a sentence.
    reason: str | None = None
    interpreter: str | None = None
    python_version: str | None = None
    under_wine: bool = False
    # How the code, or else the import of the packages, ended.
    own_outcome: Outcome | None = None
    # What the code printed, on both streams; the end of it, if it is long.
    output: str = ""
    # Paths: under site-packages if a wheel ships the library, otherwise absolute.
    gpu_libraries_mapped: tuple[str, ...] = ()
    # Those of the paths that are the host's own, and not in the scratch environment.
    not_hidden: tuple[str, ...] = ()
    lazy_calls: tuple[LazyCall, ...] = ()
    python_demands: tuple[PythonDemand, ...] = ()
    # Spent importing the wheel's packages, and the whole process's memory just afterwards.
    import_seconds: float | None = None
    resident_bytes: int | None = None
    modules: tuple[ModuleRun, ...] = ()

    DERIVED: ClassVar = ("outcome",)

    @property
    def outcome(self) -> Outcome | None:
        """How the run ended, counting each extension module that the package cannot do without."""
        if self.own_outcome == "passed":
            for module in self.modules:
                if module.is_fatal:
                    return module.outcome
        return self.own_outcome
