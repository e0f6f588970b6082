"""A script that installs the wheelkit around it into an environment of its own, once per job.

It runs before wheelkit's requirements exist, so it imports the standard library alone.
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
# The job sets these for its own packages. Its choice of index still applies.
_JOB_SETTINGS = (
    "PYTHONHOME",
    "PYTHONPATH",
    "PIP_PREFIX",
    "PIP_PYTHON",
    "PIP_ROOT",
    "PIP_TARGET",
    "PIP_USER",
    "PIP_BUILD_CONSTRAINT",
    "PIP_CONSTRAINT",
    "PIP_NO_BINARY",
    "PIP_NO_BUILD_ISOLATION",
    "PIP_NO_DEPS",
    "PIP_ONLY_BINARY",
    "PIP_REQUIRE_HASHES",
    "PIP_REQUIREMENT",
)


def install(folder: Path) -> Path:
    """Installs wheelkit in the folder, unless an earlier step has, and returns its Python."""
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    complete = folder / "complete"
    if not complete.exists():
        _run([sys.executable, "-I", "-m", "venv", "--clear", str(folder)])
        pip = [str(python), "-m", "pip", "--disable-pip-version-check"]
        _run([*pip, "install", "--no-compile", "."])
        complete.touch()
    return python


def _run(command: list[str]) -> None:
    environment = {key: value for key, value in os.environ.items() if key not in _JOB_SETTINGS}
    subprocess.run(command, cwd=SOURCE, env=environment, check=True)


def main() -> int:
    # One job may use two refs of the Action, or change its Python between two uses.
    key = hashlib.sha256(ascii((SOURCE, sys.executable)).encode()).hexdigest()[:8]
    try:
        python = install(Path(os.environ["RUNNER_TEMP"], f"wheelkit-{key}"))
    except subprocess.CalledProcessError:
        print(
            "::error title=wheelkit::wheelkit could not be installed; the log has the cause."
            " The job must be able to reach PyPI, or a mirror named by PIP_INDEX_URL."
        )
        return 1
    with Path(os.environ["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as outputs:
        print(f"python={python}", file=outputs)
    return 0


if __name__ == "__main__":
    sys.exit(main())
