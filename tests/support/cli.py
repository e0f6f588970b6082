"""Run the real command line, for the tests that are about it."""

import sys
import tempfile
from pathlib import Path

from tests.support.processes import Outcome, run


def wheelkit(*arguments: object, cwd: Path | None = None) -> Outcome:
    """Without `cwd` it runs in an empty folder, so that no pyproject.toml configures it."""
    with tempfile.TemporaryDirectory() as empty:
        return run([sys.executable, "-m", "wheelkit", *arguments], cwd=cwd or Path(empty))
