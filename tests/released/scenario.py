"""The commands that are recorded for a release, and run again by every later one."""

import importlib.resources
import json
import shutil
from pathlib import Path

from tests.support.cache import FIXTURES
from tests.support.cli import wheelkit
from tests.support.targets import LINUX, WINDOWS

RELEASES = FIXTURES / "released"
TARGETS = (LINUX, WINDOWS)
_REPORTS = {
    "check-stock": "check stock",
    "repair": "repair stock -w repaired",
    "check-repaired": "check repaired",
    "show": "show repaired",
}


def schema() -> dict:
    return json.loads((importlib.resources.files("wheelkit.report") / "schema.json").read_text())


def reports(release: Path, folder: Path) -> dict[str, dict]:
    """Each command's JSON, without the folder's own path. The wheels are left in `repaired`."""
    for name in ("stock", "host"):
        shutil.copytree(release / name, folder / name)
    shutil.copy(release / "config.toml", folder)
    documents = {}
    for name, command in _REPORTS.items():
        options = ["--config", "config.toml", "--format", "json"]
        text = wheelkit(*command.split(), *options, cwd=folder).stdout.replace("\\\\", "/")
        documents[name] = json.loads(text.replace(folder.resolve().as_posix(), "."))
    return documents
