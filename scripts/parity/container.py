"""A stand-in for Docker's container: this machine, with the container's folders mapped."""

import os
import shlex
import shutil
import subprocess
import sys
import venv
from collections.abc import Mapping
from pathlib import Path
from subprocess import CompletedProcess

from scripts.parity.recorder import Recorder

# For each project, its last build's command and wheel. Many cases build the same one in a row.
_last_builds: dict[str, tuple[object, Path]] = {}


class Container:
    id = "this machine"

    def __init__(self, recorder: Recorder, io: Path, *, builds: bool) -> None:
        self._recorder, self._io, self._builds = recorder, io, builds
        self._prefix = io.with_name("python")
        self._folders = {"/auditwheel_src": Path.cwd(), "/io": io, "/usr/local": self._prefix}
        if not builds:
            venv.create(self._prefix, symlinks=True)

    def exec_run(
        self, command: str | list[str], workdir: str | None, environment: Mapping[str, str] | None
    ) -> tuple[int, bytes]:
        words = shlex.split(command) if isinstance(command, str) else command
        words = [self._mapped(word) for word in words]
        variables = {**os.environ, **(environment or {})}
        variables.pop("COVERAGE_PROCESS_START", None)
        if words[0] in ("apt-get", "yum", "dnf", "apk"):
            # A suite does not get to change this machine. One case needs GSL installed.
            return 0, b""
        if words[0] == "bash" and " repair " in words[2]:
            done = self._repair(shlex.split(words[2]), variables)
        elif words[0] == "bash" and workdir:
            done = self._build(words, self._mapped(workdir), variables)
        elif words[0] == "auditwheel":
            # The suite uses `show` to judge a repaired wheel, so the real one judges wheelkit's.
            done = _run([sys.executable, "-m", *words], variables)
        elif self._builds:
            done = _run([sys.executable, "-m", *words] if words[0] == "pip" else words, variables)
        else:
            done = self._use(words)
        output = (done.stdout + done.stderr).replace(str(self._prefix), "/usr/local")
        return done.returncode, output.encode()

    def _mapped(self, text: str) -> str:
        for inside, outside in self._folders.items():
            for before in (" ", "=", ":"):
                text = f" {text}".replace(f"{before}{inside}", f"{before}{outside}")[1:]
        return text

    def _repair(self, words: list[str], variables: dict[str, str]) -> CompletedProcess[str]:
        start = words.index("auditwheel")
        for assignment in words[:start]:
            name, _, value = assignment.partition("=")
            variables[name] = value.replace(f"${name}", variables.get(name, ""))
        return self._recorder.run(words[start + 1 :], variables)

    def _build(
        self, words: list[str], project: str, variables: dict[str, str]
    ) -> CompletedProcess[str]:
        added = sorted(variables.items() - os.environ.items())
        key = (words[2].replace(str(self._io), ""), added)
        last_key, wheel = _last_builds.get(project, (None, Path()))
        if key == last_key:
            shutil.copy(wheel, self._io)
            return CompletedProcess(words, 0, "", "")
        done = _run(words, variables, project)
        for wheel in self._io.glob("*.whl"):
            _last_builds[project] = (key, Path(shutil.copy(wheel, self._io.parent)))
        return done

    def _use(self, words: list[str]) -> CompletedProcess[str]:
        """In the clean Python, which sees none of the build's variables."""
        python = self._prefix / "bin" / "python"
        if words[0] == "pip":
            pip = [sys.executable, "-m", "pip", "--python", str(python)]
            return _run([*pip, *words[1:], "--no-index", "--no-compile"], os.environ)
        return _run(words, {"PATH": f"{python.parent}:{os.defpath}"}, self._prefix)


def _run(
    words: list[str], env: Mapping[str, str], cwd: str | Path | None = None
) -> CompletedProcess[str]:
    return subprocess.run(words, env=env, cwd=cwd, capture_output=True, text=True, errors="replace")
