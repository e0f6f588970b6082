"""Checks the current wheels of popular packages, and fails on an error not known to be true."""

from __future__ import annotations

import argparse
import subprocess
import sys
from collections import Counter
from pathlib import Path

import tomli
from packaging.utils import canonicalize_name, parse_wheel_filename

import wheelkit

_LIST = Path(__file__).parents[1] / "fixtures" / "popular.toml"
_LEAST_PACKAGES = 40


def _manylinux(arch: str) -> list[str]:
    return [*(f"manylinux_2_{minor}_{arch}" for minor in range(39, 4, -1)), f"manylinux2014_{arch}"]


_PLATFORMS = {
    "linux": _manylinux("x86_64"),
    "linux-arm": _manylinux("aarch64"),
    "windows": ["win_amd64"],
    "windows-arm": ["win_arm64"],
    "macos": ["macosx_15_0_x86_64"],
    "macos-arm": ["macosx_15_0_arm64"],
}


def _download(package: str, tags: list[str], folder: Path) -> None:
    """Failure is usual, as not every package has a wheel for every platform."""
    command = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
    command += ["--python-version=3.12", *(f"--platform={tag}" for tag in tags)]
    subprocess.run([*command, f"--dest={folder}", package], capture_output=True, check=False)


def _newest(package: str, folder: Path) -> Path | None:
    names = {path: parse_wheel_filename(path.name) for path in folder.glob("*.whl")}
    own = [path for path in names if names[path][0] == canonicalize_name(package)]
    return max(own, key=lambda path: names[path][1], default=None)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to keep the wheels, about 5 GB")
    parser.add_argument("--offline", action="store_true", help="check the wheels that are there")
    parser.add_argument("--only", default="", metavar="TEXT", help="platforms whose name has this")
    arguments = parser.parse_args()
    listing = tomli.loads(_LIST.read_text(encoding="utf-8"))
    failed = False
    for platform, tags in _PLATFORMS.items():
        if arguments.only not in platform:
            continue
        folder, counts, absent = arguments.folder / platform, Counter[str](), []
        for package in listing["packages"]:
            if not arguments.offline:
                _download(package, tags, folder)
            if (wheel := _newest(package, folder)) is None:
                absent.append(package)
                continue
            for finding in wheelkit.check(wheel).wheels[0].findings:
                counts[finding.severity] += 1
                is_true = any(
                    (known["package"], known["rule"]) == (package, finding.rule)
                    and known["text"] in finding.message
                    for known in listing["true-findings"]
                )
                if finding.severity == "error":
                    failed |= not is_true
                    verdict = "true" if is_true else "UNEXPLAINED"
                    print(f"{verdict}: {wheel.name}: [{finding.rule}] {finding.message}")
        checked = len(listing["packages"]) - len(absent)
        failed |= checked < _LEAST_PACKAGES
        print(f"{platform}: {checked} wheels, {dict(counts)}; no wheel of: {' '.join(absent)}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
