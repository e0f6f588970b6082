"""Repair native wheels so that GPU libraries load on first call.

The names in `__all__` are the public API. Every submodule is private.
"""

# Python binds a subpackage's name here when it is first imported. Doing that now, while they
# are empty, lets the functions below keep the same names.
import wheelkit.check as _check_package  # noqa: F401
import wheelkit.repair as _repair_package  # noqa: F401
import wheelkit.show as _show_package  # noqa: F401

# isort: split
from wheelkit.api import build, check, repair, show
from wheelkit.core.errors import WheelkitError
from wheelkit.core.results import (
    Action,
    BinaryReport,
    Execution,
    Finding,
    ImportReport,
    LazyCall,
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
