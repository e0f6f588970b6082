"""Real CPython for each target, run with a clean environment and GPU libraries hidden."""

import os
import shutil
import sys
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tests.support import wine
from tests.support.cache import CACHE, FIXTURES, cached_folder
from tests.support.processes import Outcome, run, tool
from tests.support.targets import HOST, LINUX, LINUX_ARM, PYTHON_TARGETS, WINDOWS, Target

_CONDA_PLATFORMS = {LINUX: "linux-64", LINUX_ARM: "linux-aarch64", WINDOWS: "win-64"}
_LOADERS = {LINUX: "/lib64/ld-linux-x86-64.so.2", LINUX_ARM: "/lib/ld-linux-aarch64.so.1"}
# The published wheels are pinned for 3.12, whichever Python runs pytest.
_PACKAGES = {version: f"python={version}" for version in ("3.10", "3.12", "3.13")}
_PACKAGES["cpu-torch"] = "python=3.12 pytorch-cpu=2.13.0 numpy"
_PACKAGES["old-conda"] = "python=3.9.7"
_PACKAGES["free-threaded"] = "python-freethreading=3.14"

Value = str | Path | Sequence[Path]


@dataclass(frozen=True)
class Python:
    target: Target
    executable: Path

    @property
    def under_wine(self) -> bool:
        return self.target.is_windows and sys.platform != "win32"

    def path(self, path: Path) -> str:
        """A host path as this interpreter spells it."""
        return wine.windows_path(path) if self.under_wine else str(path)

    def run(
        self,
        code: str,
        *sites: Path,
        env: Mapping[str, Value] | None = None,
        cwd: Path | None = None,
        preload: Sequence[Path] = (),
        hide_gpu_libraries: bool = True,
    ) -> Outcome:
        """Run `code` with `sites` first on `sys.path`. Paths in `env` are translated and joined.

        `preload` loads libraries first, which is how an eager build finds them on any platform.
        The code may import fixtures/python/probe.py.
        Output is unbuffered, so Python's lines and a fixture's own arrive in their true order.
        """
        folders = [self.path(folder) for folder in (*sites, FIXTURES / "python")]
        script = f"import sys; sys.path[:0] = {folders!r}\n"
        for library in preload:
            script += f"import ctypes; ctypes.CDLL({self.path(library)!r})\n"
        command = [self.executable, "-I", "-u", "-X", "utf8", "-"]
        variables = {name: self._spell(value) for name, value in (env or {}).items()}
        if self.under_wine:
            command, variables = wine.command(*command), wine.environment(variables)
        elif self.target.is_windows:
            kept = {name: os.environ[name] for name in ("SYSTEMROOT", "TEMP", "USERPROFILE")}
            variables = {**kept, **variables}
        else:
            # Clearing variables does not hide a toolkit that is listed in ld.so.cache.
            if hide_gpu_libraries:
                command = [_LOADERS[self.target], "--inhibit-cache", *command]
            variables = {"LC_ALL": "C.UTF-8", "HOME": str(CACHE / "home"), **variables}
        stdin = script + textwrap.dedent(code)
        return run(command, env=variables, cwd=cwd or self.executable.parent, stdin=stdin)

    def _spell(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        paths = [value] if isinstance(value, Path) else value
        return self.target.pick(elf=":", pe=";").join(map(self.path, paths))


@cache
def python_for(target: Target, build: str = "3.12") -> Python:
    assert target in PYTHON_TARGETS, f"a {HOST} host cannot run CPython for {target}"
    if target not in _CONDA_PLATFORMS:
        return Python(target, Path(sys._base_executable))
    prefix = cached_folder(
        f"python/{target}-{build}", lambda folder: _create(target, _PACKAGES[build], folder)
    )
    python = Python(target, prefix / target.pick(elf="bin/python", pe="python.exe"))
    if python.under_wine:
        wine.start()
    return python


def _create(target: Target, package: str, prefix: Path) -> None:
    command = [tool("micromamba", "mamba", "conda"), "create", "--quiet", "--yes", "-p", prefix]
    command += ["--override-channels", "-c", "conda-forge", *package.split()]
    variables = {"CONDA_SUBDIR": _CONDA_PLATFORMS[target], "CONDA_OVERRIDE_WIN": "10"}
    run(command, env={**os.environ, **variables}).succeeded()
    if target != HOST:
        # platform.machine() crashes Wine 8 through this module, and falls back without it.
        (prefix / "DLLs" / "_wmi.pyd").unlink(missing_ok=True)
        # On a file system that tells case apart, this would hide Lib.
        shutil.rmtree(prefix / "lib", ignore_errors=True)
