"""Repair native wheels so that GPU libraries load on first call.

The names in `__all__` are the public API. Every submodule is private.
"""

from wheelkit.api import build, check, repair, show
from wheelkit.core.errors import WheelkitError
from wheelkit.core.results import (
    Action,
    BinaryReport,
    Execution,
    Finding,
    ImportReport,
    LazyCall,
    ModuleRun,
    PythonDemand,
    Report,
    WheelReport,
)
from wheelkit.version import __version__

__all__ = [
    "Action",
    "BinaryReport",
    "Execution",
    "Finding",
    "ImportReport",
    "LazyCall",
    "ModuleRun",
    "PythonDemand",
    "Report",
    "WheelReport",
    "WheelkitError",
    "__version__",
    "build",
    "check",
    "repair",
    "show",
]
