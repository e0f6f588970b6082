"""Runs a project's build backend through pypa/build."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from wheelkit.backend.environment import BuildPython, Environment
from wheelkit.backend.output import Log, Output
from wheelkit.config.build_options import BuildOptions
from wheelkit.core.errors import UsageError
from wheelkit.core.wording import listed

if TYPE_CHECKING:
    from build import ProjectBuilder


def build_wheel(
    tree: Path,
    name: str,
    python: BuildPython,
    scratch: Path,
    options: BuildOptions,
    log: Log | None,
) -> Path:
    """The environment stays in `scratch`, as a build requirement may ship a library."""
    with _without_current_folder():
        import build

    output, settings = Output(log), dict(options.config_setting)
    try:
        if options.no_isolation:
            builder = build.ProjectBuilder(tree, str(python.executable), output.run)
            if python == BuildPython.own():
                _require_dependencies(builder, name, options)
        else:
            env = Environment(python, scratch / "env", options.installer, output)
            builder = build.ProjectBuilder.from_isolated_env(env, tree, runner=output.run)
            env.install(builder.build_system_requires)
            env.install(builder.get_requires_for_build("wheel", settings))
        return Path(builder.build("wheel", scratch / "built", settings))
    except build.BuildException as error:
        raise UsageError(f"Cannot build {name}: {_clause(error)}.") from None
    except build.BuildBackendException as error:
        # A backend that cannot be imported gives a traceback and no output.
        output.add(getattr(error.exception, "traceback", None))
        raise output.failure(f"Cannot build {name}: {_clause(error)}.") from None
    except subprocess.CalledProcessError:
        raise output.failure(f"Cannot install the build requirements of {name}.") from None
    except (OSError, RuntimeError, ValueError) as error:
        raise UsageError(
            f"Cannot set up the build of {name}: {_clause(error)}.",
            "Check [build-system] in pyproject.toml, and that the folder is writable.",
        ) from None


@contextmanager
def _without_current_folder() -> Iterator[None]:
    """Under `python -m wheelkit`, a project's own build.py would be imported."""
    saved = sys.path[:]
    sys.path[:] = [entry for entry in saved if entry not in ("", str(Path.cwd()))]
    try:
        yield
    finally:
        sys.path[:] = saved


def _require_dependencies(builder: ProjectBuilder, name: str, options: BuildOptions) -> None:
    import build

    # The backend can list its own only once it is installed.
    unmet = {c for each in builder.build_system_requires for c in build.check_dependency(each)}
    if unmet := unmet or builder.check_dependencies("wheel", dict(options.config_setting)):
        raise UsageError(
            f"Building {name} needs {listed(sorted(chain[-1] for chain in unmet))},"
            " which this environment lacks.",
            "Install that, or drop --no-isolation.",
        )


def _clause(error: Exception) -> str:
    return " ".join(str(error).split()).rstrip(".")
