"""Runs a project's build backend through pypa/build."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from wheelkit.backend.stopping import stop
from wheelkit.config.build_options import BuildOptions
from wheelkit.core.errors import BuildError, UsageError
from wheelkit.core.wording import listed

if TYPE_CHECKING:
    from build import ProjectBuilder

# Takes each line of the backend's output as it arrives.
Log = Callable[[str], None]


@contextmanager
def built_wheel(
    tree: Path, name: str, folder: Path, options: BuildOptions, log: Log | None
) -> Iterator[Path]:
    """The environment lasts as long as the block: a build requirement may ship a library."""
    with _without_current_folder():
        import build
        import build.env

    output = _Output(log)
    settings = dict(options.config_setting)
    with ExitStack() as stack:
        try:
            if options.no_isolation:
                builder = build.ProjectBuilder(tree, runner=output.run)
                _require_dependencies(builder, name, options)
            else:
                env = stack.enter_context(
                    build.env.DefaultIsolatedEnv(
                        installer="uv" if options.installer == "uv" else "pip"
                    )
                )
                builder = build.ProjectBuilder.from_isolated_env(env, tree, runner=output.run)
                env.install(builder.build_system_requires)
                env.install(builder.get_requires_for_build("wheel", settings))
            wheel = Path(builder.build("wheel", folder, settings))
        except build.BuildException as error:
            raise UsageError(f"Cannot build {name}: {_clause(error)}.") from None
        except build.BuildBackendException as error:
            # A backend that cannot be imported gives a traceback and no output.
            output.add(getattr(error.exception, "traceback", None))
            raise output.failure(f"Cannot build {name}: {_clause(error)}.") from None
        except (build.FailedProcessError, subprocess.CalledProcessError) as error:
            process = error.exception if isinstance(error, build.FailedProcessError) else error
            output.add(process.stdout, process.stderr)
            raise output.failure(f"Cannot install the build requirements of {name}.") from None
        except (OSError, RuntimeError, ValueError) as error:
            raise UsageError(
                f"Cannot set up the build of {name}: {_clause(error)}.",
                "Install uv, or drop --installer."
                if options.installer == "uv" and isinstance(error, RuntimeError)
                else "Check [build-system] in pyproject.toml, and that the folder is writable.",
            ) from None
        yield wheel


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


class _Output:
    def __init__(self, log: Log | None) -> None:
        self._log = log
        self._lines: list[str] = []

    def run(
        self,
        cmd: Sequence[str],
        cwd: str | None = None,
        extra_environ: Mapping[str, str] | None = None,
    ) -> None:
        with subprocess.Popen(
            cmd,
            cwd=cwd,
            env={**os.environ, "PYTHONUNBUFFERED": "1", **(extra_environ or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as process:
            try:
                for line in process.stdout or ():
                    self.add(line)
            except BaseException:
                stop(process)
                raise
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, cmd)

    def add(self, *texts: str | bytes | None) -> None:
        for text in filter(None, texts):
            decoded = text.decode(errors="replace") if isinstance(text, bytes) else text
            for line in decoded.splitlines():
                (self._log or self._lines.append)(line)

    def failure(self, message: str) -> BuildError:
        error = BuildError(message, "The build's output says why.")
        error.output = "\n".join(self._lines)
        return error
