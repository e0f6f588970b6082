"""Published wheels, pinned in fixtures/wheels.toml and downloaded on first use."""

import hashlib
import tempfile
from functools import cache
from pathlib import Path

import tomli

from tests.support.cache import CACHE, FIXTURES, cached_folder, locked
from tests.support.processes import run
from tests.support.targets import Target
from tests.support.wheels import pip, pip_platform, unpack


@cache
def _pins() -> dict[str, dict[str, dict[str, str]]]:
    return tomli.loads((FIXTURES / "wheels.toml").read_text(encoding="utf-8"))


def published_wheel(name: str, target: Target | str) -> Path:
    """The pinned wheel of a distribution. `target` may be any platform key of the pin file."""
    platforms = _pins()[name]
    pin = platforms.get("any") or platforms[str(target)]
    wheel = CACHE / "wheels" / pin["file"]
    with locked(wheel.name):
        if not wheel.exists():
            _download(wheel, pin["sha256"])
    return wheel


def published_site(name: str, target: Target | str) -> Path:
    """A folder for `sys.path` with just that wheel in it. It is shared: do not change it."""
    wheel = published_wheel(name, target)
    return cached_folder(f"sites/{wheel.stem}", lambda folder: unpack(wheel, folder))


def _download(wheel: Path, sha256: str) -> None:
    wheel.parent.mkdir(parents=True, exist_ok=True)
    name, version = wheel.name.split("-")[:2]
    with tempfile.TemporaryDirectory(dir=wheel.parent) as scratch:
        options = ["--no-deps", "--no-cache-dir", *pip_platform(wheel.name), "--dest", scratch]
        run(pip("download", *options, f"{name}=={version}")).succeeded()
        (fetched,) = Path(scratch).iterdir()
        actual = hashlib.sha256(fetched.read_bytes()).hexdigest()
        assert actual == sha256, f"{fetched.name} has the hash {actual}, not the pinned {sha256}"
        fetched.replace(wheel)
