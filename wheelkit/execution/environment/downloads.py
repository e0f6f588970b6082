"""Gets wheels for an interpreter through pip, so that pip's configuration applies."""

import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from wheelkit.archive import WheelName
from wheelkit.execution.environment.interpreter import Interpreter
from wheelkit.execution.process import capture, last_line

# pip has its own limit on a stalled connection; this one is for a build that never ends.
_PIP_SECONDS = 3600


class InstallError(Exception):
    """Its text is a clause that says what could not be installed, and why."""


def download(requirements: Sequence[str], interpreter: Interpreter, scratch: Path) -> list[Path]:
    """A wheel for each requirement, without what those require in turn."""
    folder = Path(tempfile.mkdtemp(prefix="download-", dir=scratch))
    _pip(
        *("download", "--no-deps", "--prefer-binary", f"--dest={folder}", "--implementation=cp"),
        *(f"--python-version={interpreter.full_version}", f"--abi={interpreter.abi}"),
        *(f"--platform={tag}" for tag in interpreter.platform_tags),
        *("--", *requirements),
    )
    return [
        file if file.suffix == ".whl" else build(str(file), interpreter, scratch)
        for file in sorted(folder.iterdir())
    ]


def build(source: str, interpreter: Interpreter, scratch: Path) -> Path:
    """The host builds what is pure or its own kind; a native interpreter may build the rest."""
    builders = [()] if interpreter.under_wine else [(), (f"--python={interpreter.executable}",)]
    for builder in builders:
        folder = Path(tempfile.mkdtemp(prefix="build-", dir=scratch))
        options = ("--no-deps", "--ignore-requires-python", f"--wheel-dir={folder}")
        _pip(*builder, "wheel", *options, "--", source)
        for wheel in folder.glob("*.whl"):
            if interpreter.accepts(WheelName.parse(wheel.name)):
                return wheel
    raise InstallError(f"{Path(source).name} gives no wheel for {interpreter}")


def _pip(*arguments: str) -> None:
    command = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--no-input"]
    # Nothing is installed where pip runs, so a guard against that has nothing to guard.
    variables = {**os.environ, "PIP_REQUIRE_VIRTUALENV": "0", "PYTHONIOENCODING": "utf-8"}
    succeeded, output = capture(
        [*command, "--no-color", *arguments], variables=variables, folder=None, timeout=_PIP_SECONDS
    )
    if not succeeded:
        lines = [line.strip() for line in output.splitlines()]
        retries = [line.partition("after ")[2] for line in lines if "Retrying (" in line]
        errors = [line[6:].strip() for line in lines if line.lower().startswith("error:")]
        said = "; ".join(dict.fromkeys([*errors[-1:], *retries[-1:]])) or last_line(output)
        raise InstallError(f"pip says: {said.rstrip('.')}")
