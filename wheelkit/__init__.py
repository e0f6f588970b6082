"""Repair native wheels so that GPU libraries load on first call.

The names in `__all__` are the public API. Every submodule is private.
"""

from wheelkit.version import __version__

# Each name is imported on first use, so that the command can catch Ctrl-C from its very start.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from wheelkit.api import build, check, doctor, merge, repair, show
    from wheelkit.core.environment_results import (
        Environment,
        EnvironmentSizes,
        LibraryCopy,
        LibraryUse,
        PackageSize,
        Why,
    )
    from wheelkit.core.errors import WheelkitError
    from wheelkit.core.release_results import Release, ReleaseFile
    from wheelkit.core.results import (
        Action,
        BinaryReport,
        Finding,
        ImportReport,
        Report,
        WheelReport,
    )
    from wheelkit.core.run_results import Execution, LazyCall, ModuleRun, PythonDemand
    from wheelkit.core.size_results import Remedy, Sizes, SizeShare
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'wheelkit' has no attribute {name!r}")
        from wheelkit import api
        from wheelkit.core import (
            environment_results,
            errors,
            release_results,
            results,
            run_results,
            size_results,
        )

        modules = (
            errors,
            results,
            run_results,
            size_results,
            release_results,
            environment_results,
            api,
        )
        home = next(module for module in modules if hasattr(module, name))
        return getattr(home, name)

    def __dir__():
        return [*globals(), *__all__]


__all__ = [
    "Action",
    "BinaryReport",
    "Environment",
    "EnvironmentSizes",
    "Execution",
    "Finding",
    "ImportReport",
    "LazyCall",
    "LibraryCopy",
    "LibraryUse",
    "ModuleRun",
    "PackageSize",
    "PythonDemand",
    "Release",
    "ReleaseFile",
    "Remedy",
    "Report",
    "SizeShare",
    "Sizes",
    "WheelReport",
    "WheelkitError",
    "Why",
    "__version__",
    "build",
    "check",
    "doctor",
    "merge",
    "repair",
    "show",
]
