"""The commands that are recorded for a release, and run again by every later one."""

import json
import shlex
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
_STATUSES = (
    "show stock",
    "show config.toml",
    "check stock",
    "check stock --eager gpu --exclude '*dep*' --exclude '*acme*'",
    "check stock --ignore no-such-rule",
    "check nowhere",
    "repair stock -w out",
    "repair stock -w out --dry-run --config config.toml",
    "repair stock -w out --config config.toml --lazy libnothing",
    "repair stock -w out --config config.toml --vendor gpu",
    "build stock",
)


def _with_inputs(release: Path, folder: Path) -> Path:
    for name in ("stock", "host"):
        shutil.copytree(release / name, folder / name)
    shutil.copy(release / "config.toml", folder)
    return folder


def reports(release: Path, folder: Path) -> dict[str, dict]:
    """Each command's JSON, without the folder's own path. The wheels are left in `repaired`."""
    _with_inputs(release, folder)
    documents = {}
    for name, command in _REPORTS.items():
        options = ["--config", "config.toml", "--format", "json"]
        text = wheelkit(*command.split(), *options, cwd=folder).stdout.replace("\\\\", "/")
        documents[name] = json.loads(text.replace(folder.resolve().as_posix(), "."))
    return documents


def exit_statuses(release: Path, folder: Path) -> dict[str, int]:
    _with_inputs(release, folder)
    return {each: wheelkit(*shlex.split(each), cwd=folder).status for each in _STATUSES}
