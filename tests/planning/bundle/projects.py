"""Real projects, built from their sdists against this machine's libraries."""

import os
import platform
import sys
from pathlib import Path

import tomli

from tests.support.cache import FIXTURES, cached_folder, fingerprint
from tests.support.processes import run
from tests.support.wheels import pip


def built_from_sdist(name: str) -> Path:
    pin = tomli.loads((FIXTURES / "sdists.toml").read_text(encoding="utf-8"))[name]

    def fill(folder: Path) -> None:
        folder.mkdir()
        requirement = folder / "requirement.txt"
        requirement.write_text(f"{name}=={pin['version']} --hash=sha256:{pin['sha256']}\n")
        options = ["--no-deps", "--no-cache-dir", "--no-binary", name, "-r", requirement]
        env = {**os.environ, "CFLAGS": "-O0 -g0", "PYYAML_FORCE_LIBYAML": "1"}
        run(pip("wheel", *options, "-w", folder), env=env).succeeded()

    key = fingerprint(pin, sys.version, platform.libc_ver())
    return next(cached_folder(f"built/{name}-{key}", fill).glob("*.whl"))
